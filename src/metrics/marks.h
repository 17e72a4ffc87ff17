// Recognizes marks: the words that label a line of output as training, validation or test.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/line_kind.h"

namespace winnow::metrics {

/// Returns nothing for a word that is not a mark. Letter case makes no difference.
std::optional<LineKind> kind_of_word(std::string_view word);

/// Returns false only if no word of the line is a mark. The test is quick, and most lines fail it.
bool may_have_mark(std::string_view line);

/// Returns whether a metric's name has a mark in it, as `val_loss` does.
bool has_mark(std::string_view name);

/// Returns whether the mark names an activity that can be done on any split, as "evaluation" does.
bool is_activity(std::string_view mark);

/// Returns whether the text before a name makes it another quantity: "best loss", "std of loss".
bool changes_quantity(std::string_view before);

/// Returns whether the word changes what the name after it means, as "val" and "best" do.
bool is_qualifier(std::string_view word);

/// Returns the kind of a value, from the text before its name and the text after that. The nearest
/// mark before it decides, or else a label after it such as `(val)` or `split=test`. Returns
/// nothing for a value that belongs to no series, such as that of "initial val loss". If
/// `follows_loss`, a name such as `val_loss` before it is a mark too.
std::optional<LineKind> kind_between(std::string_view before, std::string_view after,
                                     bool follows_loss = false);

/// Removes a mark that stands between a name and its value, as in "loss (val): 1" and "loss on the
/// test set: 1", from the front of the text after the name.
std::optional<LineKind> take_label(std::string_view& after);

/// Returns the pieces between gaps, none of which is empty.
std::vector<std::string_view> split_words(std::string_view text, bool (*is_gap)(char));

/// Returns whether the line has no letter or digit, like a line of dashes or underscores.
bool is_blank_or_rule(std::string_view line);

}  // namespace winnow::metrics
