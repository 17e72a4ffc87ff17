#include "metrics/marks.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/text.h"
#include "metrics/simd_block.h"

namespace winnow::metrics {
namespace {

constexpr std::size_t kReach = 300;

bool is_one_of(char c, std::string_view set) {
  return std::ranges::count(set, c) > 0;
}

// Returns the "val" of "val_loss" and of "valLoss".
std::string_view without_loss(std::string_view word) {
  if (!word.ends_with("loss") && !word.ends_with("Loss")) return word;
  word.remove_suffix(4);
  return word.substr(0, word.size() - (word.ends_with('_') ? 1 : 0));
}

// Returns whether the word at this position is a mark, or the name of a loss with a mark.
bool is_in_mark(std::string_view line, std::size_t at) {
  std::size_t end = at;
  while (at > 0 && is_word_char(line[at - 1])) --at;
  while (end < line.size() && is_word_char(line[end])) ++end;
  return kind_of_word(without_loss(line.substr(at, end - at))).has_value();
}

// Removes the word that the text ends in, if any, and returns it.
std::string_view take_last_word(std::string_view& text) {
  std::size_t start = text.size();
  while (start > 0 && is_word_char(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  text = text.substr(0, start);
  return word;
}

bool names_other_quantity(std::string_view word) {
  return is_among(word, {"best", "baseline", "std", "stdev", "stddev", "deviation"});
}

// Locates a word within a text.
struct Word {
  std::string_view text;
  std::size_t start = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view letters() const { return text.substr(start, end - start); }
  [[nodiscard]] char before() const { return start > 0 ? text[start - 1] : ' '; }
  [[nodiscard]] char after(std::size_t ahead = 0) const {
    return end + ahead < text.size() ? text[end + ahead] : ' ';
  }

  [[nodiscard]] std::string_view previous() const {
    std::string_view rest = text.substr(0, start > 0 ? start - 1 : 0);
    return take_last_word(rest);
  }

  [[nodiscard]] std::string_view next() const {
    std::size_t length = 0;
    while (after() == ' ' && is_word_char(after(length + 1))) ++length;
    return length > 0 ? text.substr(end + 1, length) : "";
  }

  // Returns false for part of a path, flag, setting or longer name, a logger's name, or a device.
  [[nodiscard]] bool stands_alone() const {
    if (before() == ':' && after() == ':') return false;
    if (is_among(letters(), {"dev"}) && is_digit(after(1))) return false;
    const bool is_dotted = before() == '.' && !previous().empty();
    return !is_dotted && !is_one_of(before(), "/@") && !(before() == '-' && !previous().empty()) &&
           !text.substr(0, start).ends_with("--") && !is_one_of(after(), "/=@") &&
           !(is_one_of(after(), ".-") && is_word_char(after(1)));
  }
};

// Calls `visit` for each mark that stands alone, in order.
template <class Visit>
void for_each_mark(std::string_view text, bool with_loss_names, Visit visit) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char first = static_cast<char>(text[at] | ' ');
    if ((first != 't' && first != 'v' && first != 'e' && first != 'd') ||
        (at > 0 && is_word_char(text[at - 1])))
      continue;
    Word word{text, at, at};
    while (is_word_char(word.after())) ++word.end;
    const std::string_view letters =
        with_loss_names ? without_loss(word.letters()) : word.letters();
    const bool is_loss_name = letters.size() < word.letters().size();
    if (const auto kind = kind_of_word(letters); kind && (is_loss_name || word.stands_alone()))
      visit(word, *kind);
    at = word.end;
  }
}

// Returns whether the activity is done on the split, as in "Train set evaluation". In "INFO train
// Eval", the first word is only a logger's name.
bool is_done_on(const Word& activity, const Word& split) {
  const std::string_view between = trim(split.text.substr(split.end, activity.start - split.end));
  const bool starts_sentence = split.letters()[0] >= 'a' && activity.letters()[0] < 'a';
  return is_activity(activity.letters()) && !starts_sentence &&
         (between.empty() || is_among(between, {"set", "data", "dataset", "split"}));
}

// Returns whether only the value and "on" or "on the" come before the mark.
bool follows_on(const Word& word) {
  std::string_view before = word.text.substr(0, word.start);
  if (before.ends_with(" the ")) before.remove_suffix(4);
  if (!before.ends_with(" on ")) return false;
  before.remove_suffix(4);
  before.remove_prefix(std::min(before.find_first_not_of(" :="), before.size()));
  return trim(before).find(' ') == std::string_view::npos;
}

}  // namespace

std::optional<LineKind> kind_of_word(std::string_view word) {
  if (word.size() < 3) return std::nullopt;
  if ((word[0] | ' ') == 't') {
    if (is_among(word, {"train", "training"})) return LineKind::kTraining;
    if (is_among(word, {"test", "testing"})) return LineKind::kTest;
  } else if (is_among(word, {"val", "valid", "validate", "validating", "validation", "dev", "eval",
                             "evaluate", "evaluating", "evaluation"})) {
    return LineKind::kValidation;
  }
  return std::nullopt;
}

// Every mark has "tra", "tes", "val" or "dev" in it. Sixteen places are tested at once.
bool may_have_mark(std::string_view line) {
  constexpr std::size_t kWindow = sizeof(Block) + 2;
  std::array<char, kWindow> padded{};
  if (line.size() < kWindow) {
    line.copy(padded.data(), line.size());
    line = {padded.data(), padded.size()};
  }
  bool is_found = false;
  for (std::size_t next = 0; !is_found && next + 2 < line.size(); next += sizeof(Block)) {
    const std::size_t start = std::min(next, line.size() - kWindow);
    const Block a = load_block(line[start]) | ' ';
    const Block b = load_block(line[start + 1]) | ' ';
    const Block c = load_block(line[start + 2]) | ' ';
    const Block hits =
        ((a == 't') & (b == 'r') & (c == 'a')) | ((a == 't') & (b == 'e') & (c == 's')) |
        ((a == 'v') & (b == 'a') & (c == 'l')) | ((a == 'd') & (b == 'e') & (c == 'v'));
    for_each_hit(
        hits, [&](std::size_t offset) { is_found = is_found || is_in_mark(line, start + offset); });
  }
  return is_found;
}

bool has_mark(std::string_view name) {
  return std::ranges::any_of(split_words(name, [](char c) { return c == '_' || !is_word_char(c); }),
                             [](std::string_view word) { return kind_of_word(word).has_value(); });
}

bool is_activity(std::string_view mark) {
  return is_among(
      mark, {"eval", "evaluate", "evaluating", "evaluation", "testing", "validate", "validating"});
}

bool changes_quantity(std::string_view before) {
  while (before.ends_with(' ')) {
    before.remove_suffix(before.ends_with(". ") ? 2 : 1);
    const std::string_view word = take_last_word(before);
    if (word.size() < 2 || is_digit(word.back())) return false;
    if (names_other_quantity(word)) return true;
    if (!is_among(word, {"of", "the"}) && !kind_of_word(word)) return false;
  }
  return false;
}

bool is_qualifier(std::string_view word) {
  if (word.starts_with('[')) word.remove_prefix(1);
  if (word.ends_with(']') || word.ends_with('.')) word.remove_suffix(1);
  return kind_of_word(word) || names_other_quantity(take_last_word(word));
}

std::optional<LineKind> kind_between(std::string_view before, std::string_view after,
                                     bool follows_loss) {
  std::optional<LineKind> kind = LineKind::kUnmarked;
  std::optional<Word> last;
  before.remove_prefix(before.size() - std::min(before.size(), kReach));
  for_each_mark(before, follows_loss, [&](const Word& word, LineKind marked) {
    if (is_among(word.next(), {"finished", "complete", "completed", "done", "ended", "time"}) ||
        is_among(word.previous(), {"after", "finished", "done"}) ||
        (last && is_done_on(word, *last)))
      return;
    last = word;
    kind = marked;
    if (is_among(word.previous(), {"best", "initial", "baseline", "previous"})) kind.reset();
  });
  if (kind != LineKind::kUnmarked) return kind;
  for_each_mark(after.substr(0, kReach), false, [&](const Word& word, LineKind marked) {
    const bool is_key = is_one_of(word.after(), "'\"") && word.after(1) == ':';
    const bool is_label = is_one_of(word.before(), "(['\"") && is_one_of(word.after(), ")]'\"");
    const bool marks_next_name = word.before() == '[' && is_word_char(word.after(2));
    if (kind == LineKind::kUnmarked &&
        (word.before() == '=' || follows_on(word) || (is_label && !is_key && !marks_next_name)))
      kind = marked;
  });
  return kind;
}

std::optional<LineKind> take_label(std::string_view& after) {
  static const RE2 kLabel(
      R"((?: ?\(| on (?:the )?(?:\d+ )?)(\w+)(?: (?:set|dataset|data|split|images))?\)?)",
      RE2::Latin1);
  re2::StringPiece rest(after.data(), after.size());
  std::string word;
  const auto kind = RE2::Consume(&rest, kLabel, &word) ? kind_of_word(word) : std::nullopt;
  if (kind) after.remove_prefix(after.size() - rest.size());
  return kind;
}

std::vector<std::string_view> split_words(std::string_view text, bool (*is_gap)(char)) {
  std::vector<std::string_view> words;
  for (const char* at = text.begin();
       (at = std::find_if_not(at, text.end(), is_gap)) != text.end();)
    at = words.emplace_back(at, std::find_if(at, text.end(), is_gap)).end();
  return words;
}

bool is_blank_or_rule(std::string_view line) {
  return std::ranges::none_of(line, [](char c) { return c != '_' && is_word_char(c); });
}

}  // namespace winnow::metrics
