// The words that mark a line of ordinary output as training, validation or test.
#pragma once

#include <optional>
#include <string_view>

#include "base/line_kind.h"

namespace winnow::metrics {

/// Nothing for a word that is no mark. Letter case makes no difference.
std::optional<LineKind> kind_of_word(std::string_view word);

/// Whether the name says itself what it is of, as `val_loss` does.
bool has_mark(std::string_view name);

/// The kind of a value, from the text before its name and the text after that. The nearest mark
/// before it decides, or else a label after it such as `(val)` or `split=test`. Nothing for a value
/// that belongs to no series, such as that of "best val loss".
std::optional<LineKind> kind_between(std::string_view before, std::string_view after);

}  // namespace winnow::metrics
