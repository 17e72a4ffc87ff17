#include "metrics/heading.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/marks.h"
#include "metrics/running_mean.h"

namespace winnow::metrics {
namespace {

// Removes the word that the text ends in, and returns it.
std::string_view take_last_word(std::string_view& text) {
  std::size_t start = text.size();
  while (start > 0 && is_word_char(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  text = text.substr(0, start);
  return word;
}

std::string_view without_last(std::string_view text, std::string_view characters) {
  while (!text.empty() && std::ranges::count(characters, text.back()) > 0) text.remove_suffix(1);
  return text;
}

// Whether a mark after this text starts a phrase, as it does after a logger's prefix or an epoch.
// A bare mark after a colon is the value of a setting, as in "split: test".
bool starts_phrase(std::string_view before, bool is_bare) {
  if (std::ranges::none_of(before, is_word_char)) return true;
  std::string_view rest = without_last(before, " ");
  if (std::string_view(":,=").find(rest.back()) != std::string_view::npos) return !is_bare;
  if (rest.size() == before.size()) return rest.ends_with('[');
  const std::string_view word = take_last_word(rest);
  return word.empty() || is_digit(word.back()) || is_among(word, {"final", "info", "debug"});
}

// A sentence such as "Loading validation set:" or "Testing..." is no heading.
std::optional<LineKind> kind_of_heading(std::string_view line) {
  if (line.empty() || is_digit(line.back())) return std::nullopt;
  std::string_view rest = without_last(line, " :=-*#]>");
  std::string_view word = take_last_word(rest);
  if (word.size() < 3) return std::nullopt;
  if (is_among(word, {"results", "result", "set", "metrics", "error", "scores", "phase", "summary",
                      "performance", "stats"})) {
    rest = without_last(rest, " ");
    word = take_last_word(rest);
  }
  const auto kind = kind_of_word(word);
  const bool is_bare = rest.size() + word.size() == without_last(line, " ").size();
  return kind && starts_phrase(rest, is_bare) ? kind : std::nullopt;
}

// The first line under a heading may say which epoch the results are of.
bool counts_progress(std::string_view line, bool is_first) {
  const std::string lower = lowercase(line);
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  return (!is_first && has("epoch")) || has("step") || has("batch") || has("iter") ||
         find_batch_count(line);
}

}  // namespace

void HeadingTracker::read(std::string_view line) {
  if (const auto kind = kind_of_heading(line)) {
    // "Training" often opens the whole output, results included.
    kind_ = *kind == LineKind::kTraining ? LineKind::kUnmarked : *kind;
    ++count_;
    is_indented_.reset();
    return;
  }
  const bool is_first = !is_indented_;
  if (kind_ == LineKind::kUnmarked || (is_first && std::ranges::none_of(line, is_word_char)))
    return;
  const bool is_indented = line.starts_with(' ') || line.starts_with('\t');
  const bool has_number =
      std::ranges::any_of(line, is_digit) || line.ends_with("nan") || line.ends_with("inf");
  if (!has_number || (is_indented_ == true && !is_indented) || counts_progress(line, is_first) ||
      kind_between(line, "") == LineKind::kTraining)
    kind_ = LineKind::kUnmarked;
  if (is_first) is_indented_ = is_indented;
}

}  // namespace winnow::metrics
