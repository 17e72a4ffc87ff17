#include "metrics/scanner.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "metrics/marked_values.h"
#include "metrics/marks.h"
#include "metrics/tagged_line.h"
#include "metrics/value_after.h"

namespace winnow::metrics {
namespace {

// Outside ASCII, three bytes from E2 are punctuation and drawing; the rest count as letters.
bool is_letter_before(std::string_view line, std::size_t at) {
  if (at == 0) return false;
  if (static_cast<unsigned char>(line[at - 1]) < 0x80) return is_word_char(line[at - 1]);
  const std::string_view before = line.substr(0, at);
  const bool is_symbol = (at >= 3 && line[at - 3] == '\xE2') || (at >= 4 && line[at - 4] == '\xF0');
  return !is_symbol && !before.ends_with("\xEF\xBB\xBF") && !before.ends_with("\u00A0");
}

// Returns whether the name at `at` is only the end of a longer name, a path or a flag.
bool is_continuation(std::string_view line, std::size_t at) {
  if (at == 0) return false;
  const char before = line[at - 1];
  if (before == '.') return is_letter_before(line, at - 1);
  return before == '/' || before == '-' || before == '@' || is_letter_before(line, at);
}

// Returns the word before a name. "[val]" and "Val." count, but a number or a log level does not.
std::string_view word_before(std::string_view line, std::size_t at) {
  constexpr std::size_t kLongest = 40;
  if (at < 2 || line[at - 1] != ' ') return {};
  const std::size_t end = at - 1;
  const bool marked = line[end - 1] == ']' || line[end - 1] == '.';
  std::size_t start = marked ? end - 1 : end;
  while (start > 0 && end - start < kLongest &&
         (is_word_char(line[start - 1]) || line[start - 1] == '-'))
    --start;
  if (marked && start > 0 && line[start - 1] == '[') --start;
  const std::string_view word = line.substr(start, end - start);
  if (marked) return is_qualifier(word) ? word : "";
  const bool is_word =
      is_word_char(line[start]) && !is_digit(line[start]) && !is_continuation(line, start);
  return is_word && !is_among(word, {"info", "debug", "warn", "warning", "error"}) ? word : "";
}

// Recognizes a logger's prefix such as "module:accuracy:57 - ".
bool is_source_location(std::string_view line, std::size_t at, std::string_view rest) {
  if (at == 0 || line[at - 1] != ':' || !rest.starts_with(':')) return false;
  const std::size_t end = rest.find_first_not_of("0123456789", 1);
  return end > 1 && end != std::string_view::npos && rest.substr(end).starts_with(" - ");
}

// Sets the kind of the match whose name starts at `at`. Returns false if it belongs to no series.
bool mark(Match& match, std::string_view line, std::size_t at, const std::vector<Match>& matches) {
  // A mark reaches as far as the next value of the name, and no further.
  const auto earlier = std::ranges::find(matches, match.name, &Match::name);
  const std::size_t from = earlier != matches.end() ? earlier->end : 0;
  const std::string_view after = line.substr(match.end);
  const bool is_loss = line.substr(at, match.end - at).ends_with("oss");
  const auto kind = kind_between(line.substr(from, at - from), after, !is_loss);
  if (!kind) return false;
  match.kind = *kind;
  if (const auto highest = highest_of_several(line.substr(0, at), after)) {
    match.kind = highest->kind;
    match.value = highest->value;
  }
  return true;
}

std::shared_ptr<RE2> compile(const std::string& regex) {
  auto compiled = std::make_shared<RE2>(regex, RE2::Quiet);
  if (!compiled->ok()) {
    throw InputError(fmt::format("{} is not a regular expression in RE2's syntax: {}", quote(regex),
                                 printable(compiled->error())));
  }
  if (compiled->NumberOfCapturingGroups() != 1) {
    throw InputError(
        quote(regex) +
        " must have one group in parentheses, around the number; write (?:...) for any other");
  }
  return compiled;
}

std::optional<std::string_view> last_capture(const RE2& pattern, std::string_view line) {
  constexpr int kMostMatches = 100;  // Each match may take a pass over the rest of the line.
  const re2::StringPiece text(line.data(), line.size());
  std::optional<std::string_view> capture;
  std::array<re2::StringPiece, 2> found;
  std::size_t from = 0;
  for (int count = 0; count < kMostMatches && from < line.size() &&
                      pattern.Match(text, from, line.size(), RE2::UNANCHORED, found.data(), 2);
       ++count) {
    if (!found[1].empty()) capture = {found[1].data(), found[1].size()};
    from = std::max(static_cast<std::size_t>(found[0].end() - text.begin()), from + 1);
  }
  return capture;
}

}  // namespace

void add_match(std::vector<Match>& matches, const Match& match) {
  const auto earlier = std::ranges::find(matches, match.name, &Match::name);
  if (earlier == matches.end()) {
    matches.push_back(match);
  } else if (match.kind != earlier->kind ? match.kind > earlier->kind
                                         : match.word.empty() || !earlier->word.empty()) {
    *earlier = match;
  }
}

Scanner::Scanner(const protocol::MetricRules& rules)
    : names_(rules.names),
      step_index_(
          static_cast<std::size_t>(std::ranges::find(names_, rules.step) - names_.begin())) {
  if (!rules.step.empty() && step_index_ == names_.size()) names_.push_back(rules.step);
  const auto& patterns = rules.patterns;
  for (std::size_t index = 0; index < names_.size(); ++index) {
    const std::string& name = names_[index];
    const auto own = std::ranges::find(patterns, name, &protocol::Pattern::name);
    takes_marks_.push_back(own == patterns.end() && index != step_index_ && !has_mark(name));
    looks_for_marks_ = looks_for_marks_ || takes_marks_.back();
    if (own != patterns.end()) {
      patterns_.emplace_back(index, compile(own->regex));
      continue;
    }
    general_.push_back(index);
    const std::size_t apart = std::min(name.size(), sizeof(Block)) - 1;
    probes_.push_back({Block{} + name[0], Block{} + name[apart], apart});
  }
  std::ranges::stable_sort(general_, std::greater(),
                           [&](std::size_t i) { return names_[i].size(); });
}

void Scanner::scan_generally(std::string_view line, std::vector<Match>& matches) {
  if (padded_.size() < line.size() + (2 * sizeof(Block)))
    padded_.resize(line.size() + (2 * sizeof(Block)));
  line.copy(padded_.data(), line.size());
  const auto load = [this](std::size_t at) { return load_block(padded_[at]); };
  std::size_t taken = 0;  // The last name found ends here.
  for (std::size_t start = 0; start < line.size(); start += sizeof(Block)) {
    Block hits{};
    for (const Probe& probe : probes_)
      hits |= (load(start) == probe.first) & (load(start + probe.apart) == probe.later);
    for_each_hit(hits, [&](std::size_t offset) {
      const std::size_t at = start + offset;
      if (at >= taken && at < line.size()) taken = at + match_at(line, at, matches);
    });
  }
}

bool Scanner::scan(std::string_view line, std::vector<Match>& matches) {
  matches.clear();
  saw_name_alone_ = false;
  saw_mark_ = looks_for_marks_ && may_have_mark(line);
  if (!probes_.empty()) scan_generally(line, matches);
  for (const auto& [name, pattern] : patterns_) {
    if (const auto text = last_capture(*pattern, line))
      matches.push_back({name, leading_number(*text)});
  }
  return saw_name_alone_;
}

std::size_t Scanner::match_at(std::string_view line, std::size_t at, std::vector<Match>& matches) {
  if (is_continuation(line, at)) return 0;
  const std::string_view rest = line.substr(at);
  for (const std::size_t index : general_) {
    const std::string& name = names_[index];
    if (name[0] == rest[0] && rest.starts_with(name) && match_name(index, line, at, matches))
      return name.size();
  }
  return 0;
}

bool Scanner::match_name(std::size_t name, std::string_view line, std::size_t at,
                         std::vector<Match>& matches) {
  const std::size_t end = at + names_[name].size();
  std::string_view after = line.substr(end);
  auto found = name == step_index_ ? count_after(after) : value_after(after);
  const bool may_be_marked = saw_mark_ && takes_marks_[name];
  const auto label = !found && may_be_marked ? take_label(after) : std::nullopt;
  if (label) found = value_after(after);
  saw_name_alone_ = saw_name_alone_ || !found;
  if (!found || is_source_location(line, at, after)) return false;
  const std::string_view word = word_before(line, at);
  if (!word.empty() && changes_quantity(line.substr(0, at))) return false;
  if (name == step_index_ && is_among(word, {"per"})) return false;
  Match match{.name = name,
              .value = found->is_ambiguous ? std::nullopt : std::optional(found->value),
              .word = word,
              .kind = label.value_or(LineKind::kUnmarked),
              .bracketed = found->bracketed,
              .end = end};
  if (may_be_marked && !label && !mark(match, line, at, matches)) return false;
  add_match(matches, match);
  return true;
}

std::vector<std::string> names_in(std::string_view output) {
  const std::string plain = strip_escapes(output);
  const std::string_view text = plain;
  const auto is_inner = [&](std::size_t at) {
    return at < text.size() && (is_letter_before(text, at + 1) ||
                                std::string_view("-/.@").find(text[at]) != std::string_view::npos);
  };
  std::vector<std::pair<std::string, bool>> all;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_word_char(text[at]) || is_digit(text[at]) || is_continuation(text, at)) continue;
    std::size_t start = at;
    while (is_inner(at)) ++at;
    const auto found = value_after(text.substr(at));
    if (const auto word = word_before(text, start); is_qualifier(word)) start -= word.size() + 1;
    const std::string name(text.substr(start, at - start));
    if (found && is_valid_name(name)) all.emplace_back(name, found->assigned);
  }
  std::ranges::reverse(all);
  std::ranges::stable_partition(all, &std::pair<std::string, bool>::second);
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& entry : all) {
    if (seen.insert(entry.first).second) names.push_back(entry.first);
  }
  return names;
}

}  // namespace winnow::metrics
