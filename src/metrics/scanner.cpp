#include "metrics/scanner.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "metrics/tagged_line.h"
#include "metrics/value_after.h"

namespace winnow::metrics {
namespace {

std::size_t pair_at(std::string_view text, std::size_t at) {
  return (std::size_t{static_cast<unsigned char>(text[at])} << 8U) |
         static_cast<unsigned char>(text[at + 1]);
}

// Outside ASCII, three bytes from E2 are punctuation and drawing; the rest count as letters.
bool is_letter_before(std::string_view line, std::size_t at) {
  if (at == 0) return false;
  if (static_cast<unsigned char>(line[at - 1]) < 0x80) return is_word_char(line[at - 1]);
  const std::string_view before = line.substr(0, at);
  const bool is_symbol = (at >= 3 && line[at - 3] == '\xE2') || (at >= 4 && line[at - 4] == '\xF0');
  return !is_symbol && !before.ends_with("\xEF\xBB\xBF") && !before.ends_with("\u00A0");
}

// Whether the name that starts here is only the end of a longer one, of a path or of a flag.
bool is_continuation(std::string_view line, std::size_t at) {
  if (at == 0) return false;
  const char before = line[at - 1];
  if (before == '.') return is_letter_before(line, at - 1);
  return before == '/' || before == '-' || before == '@' || is_letter_before(line, at);
}

std::string_view word_before(std::string_view line, std::size_t at) {
  if (at < 2 || line[at - 1] != ' ') return {};
  std::size_t start = at - 1;
  while (start > 0 && is_word_char(line[start - 1])) --start;
  const bool is_word = !is_digit(line[start]) && !is_continuation(line, start);
  return is_word ? line.substr(start, at - 1 - start) : "";
}

// "val loss" is another metric than "loss", where "final loss" need not be.
bool is_qualifier(std::string_view word) {
  constexpr auto kQualifiers = std::to_array<std::string_view>(
      {"train", "training", "val", "valid", "validation", "dev", "test", "eval", "best"});
  return !word.empty() && std::ranges::count(kQualifiers, lowercase(word)) > 0;
}

void keep(std::vector<Match>& matches, const Match& match) {
  const auto earlier = std::ranges::find(matches, match.name, &Match::name);
  if (earlier == matches.end()) {
    matches.push_back(match);
  } else if (match.alone || !earlier->alone) {
    *earlier = match;
  }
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
  constexpr int kMostMatches = 100;  // each may take a pass over the rest of the line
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

Scanner::Scanner(const protocol::MetricRules& rules)
    : names_(rules.names),
      counter_(static_cast<std::size_t>(std::ranges::find(names_, rules.step) - names_.begin())) {
  if (!rules.step.empty() && counter_ == names_.size()) names_.push_back(rules.step);
  const auto& patterns = rules.patterns;
  for (std::size_t index = 0; index < names_.size(); ++index) {
    const std::string& name = names_[index];
    if (const auto own = std::ranges::find(patterns, name, &protocol::Pattern::name);
        own != patterns.end()) {
      patterns_.emplace_back(index, compile(own->regex));
      continue;
    }
    general_.push_back(index);
    for (const char next : std::string_view(":= \t'\"\\")) starts_.set(pair_at(name + next, 0));
  }
  std::ranges::stable_sort(general_, std::greater(),
                           [&](std::size_t i) { return names_[i].size(); });
}

void Scanner::scan(std::string_view line, std::vector<Match>& matches) const {
  matches.clear();
  for (std::size_t at = 0; !general_.empty() && at + 1 < line.size(); ++at) {
    if (starts_[pair_at(line, at)]) [[unlikely]] {
      at += match_at(line, at, matches);
    }
  }
  for (const auto& [name, pattern] : patterns_) {
    if (const auto text = last_capture(*pattern, line))
      matches.push_back({name, whole_number(*text)});
  }
}

std::size_t Scanner::match_at(std::string_view line, std::size_t at,
                              std::vector<Match>& matches) const {
  if (is_continuation(line, at)) return 0;
  const std::string_view rest = line.substr(at);
  for (const std::size_t index : general_) {
    const std::string& name = names_[index];
    if (name[0] != rest[0] || !rest.starts_with(name)) continue;
    const auto found = value_after(rest.substr(name.size()));
    if (!found) continue;
    const std::string_view word = word_before(line, at);
    if (is_qualifier(word) && index != counter_) continue;
    keep(matches,
         {index, found->doubtful ? std::nullopt : std::optional(found->value), word.empty()});
    return name.size();
  }
  return 0;
}

std::vector<std::string> names_in(std::string_view output) {
  const std::string plain = strip_escapes(output);
  const std::string_view text = plain;
  const auto is_inner = [&](std::size_t at) {
    return at < text.size() && (is_letter_before(text, at + 1) ||
                                std::string_view("-/.@").find(text[at]) != std::string_view::npos);
  };
  std::vector<std::string> assigned;
  std::vector<std::string> others;
  std::set<std::string> seen;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_word_char(text[at]) || is_digit(text[at]) || is_continuation(text, at)) continue;
    std::size_t start = at;
    while (is_inner(at)) ++at;
    const auto found = value_after(text.substr(at));
    if (const auto word = word_before(text, start); is_qualifier(word)) start -= word.size() + 1;
    const std::string name(text.substr(start, at - start));
    if (found && is_fit_name(name) && seen.insert(name).second) {
      (found->assigned ? assigned : others).push_back(name);
    }
  }
  assigned.insert(assigned.end(), others.begin(), others.end());
  return assigned;
}

}  // namespace winnow::metrics
