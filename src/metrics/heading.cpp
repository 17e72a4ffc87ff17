#include "metrics/heading.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/marks.h"
#include "metrics/running_mean.h"

namespace winnow::metrics {
namespace {

constexpr int kMostWords = 10;

std::string_view without_last(std::string_view text, std::string_view characters) {
  while (!text.empty() && std::ranges::count(characters, text.back()) > 0) text.remove_suffix(1);
  return text;
}

std::string_view without_decoration(std::string_view word) {
  constexpr std::string_view kDecoration = "()[]<>\"'*#=-";
  while (!word.empty() && !is_word_char(word[0]) && std::ranges::count(kDecoration, word[0]) > 0)
    word.remove_prefix(1);
  return without_last(word, kDecoration);
}

bool is_usual_in_heading(std::string_view word) {
  return std::ranges::all_of(word, [](char c) { return is_digit(c) || c == '/'; }) ||
         is_among(word, {"results",     "result", "set",    "data",  "dataset", "split",
                         "metrics",     "error",  "scores", "score", "phase",   "summary",
                         "performance", "stats",  "model",  "final", "epoch",   "running",
                         "on",          "for",    "of",     "the"});
}

// Reads the words that a line ends in, from the last to the first.
class Phrase {
 public:
  explicit Phrase(bool is_decorated) : is_decorated_(is_decorated) {}

  // Returns whether the phrase may go on before this word.
  bool add(std::string_view token) {
    const auto colon =
        std::find_if(token.rbegin(), token.rend(), [](char c) { return c == ':' || c == ','; });
    const bool has_colon = colon != token.rend();
    const std::string_view word = without_decoration({colon.base(), token.end()});
    if (const auto kind = kind_of_word(word)) {
      add_mark(*kind, is_activity(word));
    } else if (word.empty() || is_among(word, {"info", "debug"})) {
      if (kind_ && !has_colon && token != "=") return false;
    } else if (!is_usual_in_heading(word) && !has_colon) {
      // A model's name may stand in a heading. "Loading validation set:" is a sentence.
      const bool is_name = is_decorated_ && std::ranges::all_of(word, is_word_char) &&
                           !word.ends_with("ing") && !word.ends_with("ed");
      is_rejected_ = is_rejected_ || !is_name;
    }
    words_ += word.empty() ? 0 : 1;
    // One word after a colon is the value of a setting, as in "split: test".
    const bool is_end = has_colon || token == "=";
    is_rejected_ = is_rejected_ || (is_end && words_ == 1 && !is_decorated_);
    return !is_end && !is_rejected_ && words_ < kMostWords;
  }

  [[nodiscard]] std::optional<LineKind> kind() const { return is_rejected_ ? std::nullopt : kind_; }

 private:
  void add_mark(LineKind kind, bool is_of_activity) {
    if (is_of_activity && kind_) return;
    is_rejected_ = is_rejected_ || (has_split_ && kind_ != kind);
    has_split_ = !is_of_activity;
    kind_ = kind;
  }

  bool is_decorated_;
  bool is_rejected_ = false;
  bool has_split_ = false;
  int words_ = 0;
  std::optional<LineKind> kind_;
};

std::optional<LineKind> kind_of_heading(std::string_view line) {
  line = without_last(line, " .");
  if (line.empty() ||
      (is_digit(line.back()) && !without_last(line, "0123456789/ ").ends_with("poch")))
    return std::nullopt;
  std::string_view rest = without_last(line, " :=-*#]>{");
  Phrase phrase(rest.size() < line.size());
  for (std::size_t space = 0; space != std::string_view::npos; rest = rest.substr(0, space)) {
    space = rest.rfind(' ');
    if (!phrase.add(rest.substr(space + 1))) break;
  }
  return phrase.kind();
}

// The first line under a heading may say which epoch the results are of.
bool counts_progress(std::string_view line, bool may_name_epoch) {
  const std::string lower = lowercase(line);
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  return (!may_name_epoch && has("epoch")) || has("step") || has("batch") || has("iter") ||
         find_batch_count(line);
}

}  // namespace

void HeadingTracker::read(std::string_view line) {
  if (const auto kind = kind_of_heading(line)) {
    // "Training" often opens the whole output, results included.
    kind_ = *kind == LineKind::kTraining ? LineKind::kUnmarked : *kind;
    ++count_;
    is_indented_.reset();
    is_announcement_ = without_last(line, " ").ends_with('.');
    return;
  }
  const bool is_first = !is_indented_;
  if (kind_ == LineKind::kUnmarked || (is_first && is_blank_or_rule(line))) return;
  const bool is_indented = line.starts_with(' ') || line.starts_with('\t');
  const bool has_number =
      std::ranges::any_of(line, is_digit) || line.ends_with("nan") || line.ends_with("inf");
  if (!has_number || (is_indented_ == true && !is_indented) ||
      counts_progress(line, is_first && !is_announcement_) ||
      kind_between(line, "") != LineKind::kUnmarked)
    kind_ = LineKind::kUnmarked;
  if (is_first) is_indented_ = is_indented;
}

}  // namespace winnow::metrics
