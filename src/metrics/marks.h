// The words that mark a line of ordinary output as training, validation or test.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/line_kind.h"

namespace winnow::metrics {

/// Nothing for a word that is no mark. Letter case makes no difference.
std::optional<LineKind> kind_of_word(std::string_view word);

/// If this is false, no word of the line is a mark. It is quick, and most lines have none.
bool may_have_mark(std::string_view line);

/// Whether the name says itself what it is of, as `val_loss` does.
bool has_mark(std::string_view name);

/// Whether the mark names an activity, which can be done on any split: "Train set evaluation".
bool is_activity(std::string_view mark);

/// Whether the text before a name makes it another quantity, as in "best loss" or "std of loss".
bool changes_quantity(std::string_view before);

/// Returns whether the word changes what the name after it means, as "val" and "best" do.
bool is_qualifier(std::string_view word);

/// The kind of a value, from the text before its name and the text after that. The nearest mark
/// before it decides, or else a label after it such as `(val)` or `split=test`. Nothing for a value
/// that belongs to no series, such as that of "initial val loss". If `follows_loss`, a name such as
/// `val_loss` before it is a mark too.
std::optional<LineKind> kind_between(std::string_view before, std::string_view after,
                                     bool follows_loss = false);

/// Removes a mark that stands between a name and its value, as in "loss (val): 1" and "loss on the
/// test set: 1", from the front of the text after the name.
std::optional<LineKind> take_label(std::string_view& after);

/// Returns the pieces between gaps, none of which is empty.
std::vector<std::string_view> split_words(std::string_view text, bool (*is_gap)(char));

/// Whether it has no letter or digit, as a line of dashes or underscores has not.
bool is_blank_or_rule(std::string_view line);

}  // namespace winnow::metrics
