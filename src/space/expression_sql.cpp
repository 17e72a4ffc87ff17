#include "space/expression_sql.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::space {
namespace {

constexpr std::size_t kLongest = 10'000;

// Each of these lists has a space before and after every word.
constexpr std::string_view kSeparators = " and or when then else case ";
constexpr std::string_view kComparisons = " in is like glob between ";
constexpr std::string_view kOtherKeywords =
    " not null true false end escape cast as integer real text isnull notnull ";
constexpr std::string_view kFunctions =
    " abs acos asin atan atan2 ceil ceiling coalesce cos cosh exp floor format ifnull iif instr"
    " json_array_length json_extract length ln log10 log2 lower ltrim max min mod nullif pi pow"
    " power printf replace round rtrim sign sin sinh sqrt substr tan tanh trim trunc typeof upper ";

constexpr std::string_view kNullAware =
    " is isnull notnull null case coalesce ifnull iif nullif typeof format printf ";

struct Hint {
  std::string_view found;
  std::string_view text;
};

constexpr auto kOperatorHints = std::to_array<Hint>({
    {"||", "write 'or'; to join text, write format('%s%s', a, b)"},
    {"&&", "write 'and'"},
    {"**", "write pow(a, b)"},
    {"^", "write pow(a, b)"},
    {"//", "write floor(a / b)"},
    {"&", "write 'and'"},
    {"|", "write 'or'"},
    {"!", "write 'not'"},
    {"[", "write a list in parentheses: x in (1, 2)"},
});
constexpr auto kFunctionHints = std::to_array<Hint>({
    {"log", "write ln() or log10()"},
    {"random", "a condition must give the same answer each time"},
    {"len", "write length(), or json_array_length() for a list"},
    {"int", "write cast(x as integer)"},
    {"float", "write cast(x as real)"},
    {"str", "write cast(x as text)"},
});
constexpr auto kWordHints = std::to_array<Hint>({
    {"none", "write 'x is null' or 'x is not null'"},
    {"if", "write iif(condition, a, b)"},
});

bool has_word(std::string_view words, std::string_view word) {
  return words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_name_char(char c) {
  return is_word_char(c) || static_cast<unsigned char>(c) >= 0x80;
}

class Translator {
 public:
  Translator(std::string_view text, std::span<const std::string> names, bool takes_any_name)
      : text_(text), rest_(text), names_(names), takes_any_name_(takes_any_name) {}

  Translation run() {
    if (text_.size() > kLongest) {
      throw InputError("an expression may have " + count_of(kLongest, "byte") + " at most");
    }
    while (!(rest_ = trim(rest_)).empty()) next_token();
    if (compared_.size() > 1) fail("a '(' is never closed");
    result_.text = text_;
    if (has_alternatives_) {
      result_.conjuncts.clear();
      conjunct_start_ = 0;
    }
    result_.conjuncts.emplace_back(trim(text_.substr(conjunct_start_)));
    result_.is_condition =
        result_.is_condition || (is_parenthesized_ && inner_condition_) || ends_in_a_boolean();
    if (outermost_conditions_ != 1) result_.inequality.reset();
    return std::move(result_);
  }

 private:
  // Recognizes expressions such as "false" and "iif(a > 2, true, false)".
  [[nodiscard]] bool ends_in_a_boolean() const {
    std::string_view sql = trim(result_.sql);
    if (sql.starts_with("iif ") || sql.starts_with("case ")) {
      sql = trim(sql.substr(0, sql.size() - last_.size()));
      sql.remove_prefix(sql.rfind(' ') + 1);
    }
    return sql == "true" || sql == "false";
  }
  void next_token() {
    const char first = rest_[0];
    if (compared_.size() == 1 && !last_.empty()) is_parenthesized_ = false;
    if (first == '\'' || first == '"') {
      emit("'" + replace_all(take_quoted(), "'", "''") + "'");
    } else if (first == '`') {
      refer_to(take_quoted());
    } else if (const std::size_t length = declared_name_length()) {
      refer_to(std::string(take(length)));
    } else if (is_digit(first) || first == '.') {
      read_number();
    } else if (is_name_char(first)) {
      read_word();
    } else {
      read_symbol();
    }
  }

  // Measures the longest declared name here that does not start a longer word, a number or a call.
  [[nodiscard]] std::size_t declared_name_length() const {
    std::size_t longest = 0;
    if (!is_name_char(rest_[0])) return 0;
    for (const std::string& name : names_) {
      if (!rest_.starts_with(name) || std::ranges::all_of(name, is_digit)) continue;
      const std::string_view after = rest_.substr(name.size());
      if (!after.empty() && (is_name_char(after[0]) || after[0] == '.')) continue;
      if (!trim(after).starts_with('(')) longest = std::max(longest, name.size());
    }
    return longest;
  }

  void refer_to(const std::string& name) {
    const auto declared = std::ranges::find(names_, name);
    if (declared == names_.end() && !takes_any_name_) fail_unknown_name(name);
    const auto known = std::ranges::find(result_.uses, name);
    emit(fmt::format(":name{}", known - result_.uses.begin()));
    if (known != result_.uses.end()) return;
    result_.uses.push_back(name);
    result_.positions.push_back(static_cast<std::size_t>(declared - names_.begin()));
  }

  void read_number() {
    double real = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), real);
    const std::string_view digits = take(static_cast<std::size_t>(end - rest_.begin()));
    if (digits.empty() || (!rest_.empty() && is_name_char(rest_[0]))) {
      fail(quote(std::string(digits) + std::string(take_word())) + " is not a number");
    }
    if (error != std::errc() || std::ranges::all_of(digits, is_digit)) {
      emit(digits);
    } else {
      if (last_ == "%" && !exact_integer(real)) fail("'%' is for whole numbers; write mod(a, b)");
      emit(fmt::format(":real{}", result_.reals.size()));
      result_.reals.push_back(real);
    }
  }

  void read_word() {
    const std::string_view written = take_word();
    const std::string lower = lowercase(written);
    if (has_word(kNullAware, lower)) result_.sees_nulls = true;
    open_cases_ += (lower == "case" ? 1 : 0) - (lower == "end" ? 1 : 0);
    if (has_word(" and or not isnull notnull ", lower)) note_condition();
    if (compared_.size() == 1 && open_cases_ == 0) note_outermost(lower);
    if (has_word(kSeparators, lower)) {
      compared_.back() = false;
    } else if (has_word(kComparisons, lower)) {
      compare();
    } else if (lower == "null" &&
               (last_ == "=" || last_ == "==" || last_ == "!=" || last_ == "<>")) {
      fail("a comparison with null is never true; write 'is null' or 'is not null'");
    } else if (!has_word(kOtherKeywords, lower)) {
      if (!check_function(written, lower)) return refer_to(std::string(written));
    }
    emit(lower);
  }

  // Returns false for a word that is a name.
  bool check_function(std::string_view written, const std::string& lower) {
    for (const Hint& hint : kWordHints) {
      if (hint.found == lower) fail_with_hint(written, hint);
    }
    if (!trim(rest_).starts_with('(')) return false;
    for (const Hint& hint : kFunctionHints) {
      if (hint.found == lower) fail_with_hint(lower + "()", hint);
    }
    if (has_word(kFunctions, lower)) return true;
    const auto parts = split(trim(kFunctions), ' ');
    fail("unknown function " + quote(written) +
         suggest(split(written, '.').back(), std::vector<std::string>(parts.begin(), parts.end())));
  }

  void read_symbol() {
    for (const std::string_view comparison : {"<=", ">=", "==", "!=", "<>", "<", ">", "="}) {
      if (!rest_.starts_with(comparison)) continue;
      compare();
      emit(take(comparison.size()));
      if (compared_.size() == 1 && open_cases_ == 0) note_sides(comparison);
      return;
    }
    for (const Hint& hint : kOperatorHints) {
      if (rest_.starts_with(hint.found)) fail_with_hint(hint.found, hint);
    }
    const std::string_view token = take(1);
    if (token == "(") {
      compared_.push_back(false);

    } else if (token == ")") {
      compared_.pop_back();
      if (compared_.empty()) fail("a ')' closes nothing");
    } else if (token == ",") {
      compared_.back() = false;
    } else if (token.find_first_of("+-*/%") == std::string_view::npos) {
      fail(quote(token) + " has no meaning here");
    }
    emit(token == "/" ? "* 1.0 /" : token);
  }

  void compare() {
    if (compared_.back()) fail("comparisons do not chain; write 'a < x and x < b'");
    compared_.back() = true;
    note_condition();
  }

  void note_sides(std::string_view comparison) {
    const std::string left(text_.substr(0, static_cast<std::size_t>(last_taken_ - text_.data())));
    if (comparison == "<" || comparison == "<=") result_.inequality = {left, std::string(rest_)};
    if (comparison == ">" || comparison == ">=") result_.inequality = {std::string(rest_), left};
  }

  void note_outermost(const std::string& keyword) {
    has_alternatives_ = has_alternatives_ || keyword == "or";
    if (keyword == "between") in_between_ = true;
    if (keyword != "and" || std::exchange(in_between_, false)) return;
    const std::size_t after = static_cast<std::size_t>(rest_.data() - text_.data());
    result_.conjuncts.emplace_back(
        trim(text_.substr(conjunct_start_, after - keyword.size() - conjunct_start_)));
    conjunct_start_ = after;
  }

  void note_condition() {
    if (compared_.size() == 2 && open_cases_ == 0) inner_condition_ = true;
    if (compared_.size() != 1 || open_cases_ != 0) return;
    result_.is_condition = true;
    ++outermost_conditions_;
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    last_taken_ = taken.data();
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_word() {
    const auto* end =
        std::ranges::find_if(rest_, [](char c) { return !is_name_char(c) && c != '.'; });
    return take(static_cast<std::size_t>(end - rest_.begin()));
  }

  // As in SQL, a doubled quote stands for itself.
  std::string take_quoted() {
    const char mark = take(1)[0];
    std::string content;
    while (true) {
      const std::size_t end = rest_.find(mark);
      if (end == std::string_view::npos) fail(fmt::format("a {} is never closed", mark));
      content += take(end);
      take(1);
      if (!rest_.starts_with(mark)) return content;
      content += take(1);
    }
  }

  // Spaces keep two tokens from becoming one, such as the "--" of a comment.
  void emit(std::string_view token) {
    result_.sql.append(token).append(" ");
    last_ = token;
  }

  [[noreturn]] void fail_unknown_name(const std::string& name) const {
    if (text_.find("\u00A0") != std::string_view::npos) fail("it has a no-break space");
    if (name.starts_with("‘") || name.starts_with("“")) fail("it has curly quotes; write 'text'");
    // Of a misspelt "batch-sise", only "batch" has been read so far.
    const std::string_view tail = rest_.starts_with('-') ? split(rest_, ' ')[0] : "";
    std::string hint = suggest(name + std::string(tail), names_);
    if (hint.empty()) hint = "; text needs quotes, as in 'text'";
    fail("unknown name " + quote(name) + hint);
  }

  [[noreturn]] void fail_with_hint(std::string_view found, const Hint& hint) const {
    fail(fmt::format("{} cannot be used; {}", quote(found), hint.text));
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("in {}: {}", quote(text_), problem));
  }

  std::string_view text_;
  std::string_view rest_;
  std::span<const std::string> names_;
  bool takes_any_name_;
  const char* last_taken_ = nullptr;
  int outermost_conditions_ = 0;
  Translation result_;
  std::string last_;
  int open_cases_ = 0;
  bool is_parenthesized_ = true;  // Nothing has followed an outermost ")".
  bool inner_condition_ = false;
  std::size_t conjunct_start_ = 0;
  bool has_alternatives_ = false;
  bool in_between_ = false;
  // Each open parenthesis has an entry, set if its current operand already has a comparison.
  std::vector<bool> compared_{false};
};

}  // namespace

Translation translate(std::string_view text, std::span<const std::string> names) {
  return Translator(text, names, false).run();
}

std::vector<std::string> find_names(std::string_view text, std::span<const std::string> known) {
  return Translator(text, known, true).run().uses;
}

}  // namespace winnow::space
