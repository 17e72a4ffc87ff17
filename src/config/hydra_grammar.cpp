#include "config/hydra_grammar.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace winnow::config {
namespace {

using Kind = Term::Kind;

constexpr int kMaxDepth = 32;
constexpr char kEnd = '\0';

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  // Reads terms up to and including `closer`. With `separator`, a term may have a key before that.
  std::vector<Term> terms(char closer, char separator, int depth) {
    if (depth > kMaxDepth) throw InputError("values may be nested 32 deep at most");
    std::vector<Term> all;
    if (closer != kEnd && take(closer)) return all;
    do {
      std::string name = separator != kEnd ? key(separator) : "";
      if (separator == ':' && name.empty()) throw InputError("write a dict as {key:value,...}");
      all.push_back(term(closer, depth));
      all.back().key = std::move(name);
    } while (take(','));
    if (closer == kEnd ? rest_.empty() : take(closer)) return all;
    throw InputError(rest_.empty()
                         ? fmt::format("a '{}' is missing", closer)
                         : fmt::format("a comma is missing before {}; to pass it all as text, put "
                                       "it in quotes",
                                       quote(rest_)));
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : kEnd;
  }

  void skip_spaces() {
    while (peek() == ' ' || peek() == '\t') rest_.remove_prefix(1);
  }

  bool take(char wanted) {
    skip_spaces();
    if (peek() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Takes a word and the mark after it, or nothing.
  std::string word_before(char mark, std::string_view also_allowed) {
    skip_spaces();
    const std::string_view before = rest_;
    std::size_t length = 0;
    while (is_word_char(peek(length)) || is_one_of(peek(length), also_allowed)) ++length;
    rest_.remove_prefix(length);
    if (length > 0 && (mark != '(' || peek() == '(') && take(mark))
      return std::string(before.substr(0, length));
    rest_ = before;
    return "";
  }

  std::string key(char separator) { return word_before(separator, "-./+@"); }

  Term term(char closer, int depth) {
    if (take('[')) return {.kind = Kind::kList, .parts = terms(']', kEnd, depth + 1)};
    if (take('{')) return {.kind = Kind::kDict, .parts = terms('}', ':', depth + 1)};
    if (peek() == '\'' || peek() == '"') return {Kind::kQuoted, quoted()};
    std::string function = word_before('(', "");
    if (function.empty()) return {Kind::kBare, bare(closer)};
    return {Kind::kCall, std::move(function), "", terms(')', '=', depth + 1)};
  }

  // Backslashes are special only in a run that ends at the quote.
  std::string quoted() {
    const char mark = peek();
    rest_.remove_prefix(1);
    std::string text;
    while (!rest_.empty()) {
      const std::size_t run = std::min(rest_.find_first_not_of('\\'), rest_.size() - 1);
      const char next = rest_[run];
      rest_.remove_prefix(run + 1);
      text.append(next == mark ? run / 2 : run, '\\');
      if (next == mark && run % 2 == 0) return text;
      text += next;
    }
    throw InputError(fmt::format("a closing {} is missing", mark));
  }

  // Brackets inside it, as in ${oc.env:A,b}, keep their commas.
  std::string bare(char closer) {
    std::string text;
    std::size_t kept = 0;
    for (int open = 0; !rest_.empty() && (open > 0 || (peek() != ',' && peek() != closer));) {
      const bool escaped = peek() == '\\' && is_one_of(peek(1), "\\()[]{}:=, \t");
      if (escaped) rest_.remove_prefix(1);
      if (!escaped && is_one_of(peek(), "([{")) ++open;
      if (!escaped && open > 0 && is_one_of(peek(), ")]}")) --open;
      text += peek();
      if (escaped || !is_one_of(peek(), " \t")) kept = text.size();
      rest_.remove_prefix(1);
    }
    if (kept == 0) throw InputError("a value is empty; for empty text, write ''");
    return text.substr(0, kept);
  }

  std::string_view rest_;
};

}  // namespace

std::vector<Term> parse_terms(std::string_view text) {
  return Parser(text).terms(kEnd, kEnd, 0);
}

}  // namespace winnow::config
