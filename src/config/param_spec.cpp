#include "config/param_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "config/hydra_grammar.h"

namespace winnow::config {
namespace {

using Kind = Term::Kind;

constexpr std::int64_t kMaxListed = 100'000;

bool is_digits(std::string_view text) {
  return std::ranges::all_of(text, is_digit);
}

// An underscore divides thousands in 10_000, but in 64_64 it is part of a name.
bool has_thousands(std::string_view digits) {
  const auto groups = split(digits, '_');
  return groups.back() == "000" && !groups[0].empty() && groups[0].size() <= 3 &&
         std::all_of(groups.begin() + 1, groups.end(), [](auto one) { return one.size() == 3; });
}

// Text with a leading zero, such as 007, is no number.
std::optional<Value> read_number(std::string_view text, bool is_ours = true) {
  const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+'));
  if (digits.size() > 1 && digits[0] == '0' && digits[1] != '.' && lowercase(digits)[1] != 'e')
    return std::nullopt;
  if (digits.find('_') != std::string_view::npos &&
      !(is_ours ? has_thousands(digits) : is_digit(digits[0]) && is_digit(digits.back())))
    return std::nullopt;
  const std::string plain = replace_all(text, "_", "");
  if (is_digits(replace_all(digits, "_", ""))) {
    const auto integer = parse_integer(plain.substr(plain.starts_with('+')));
    return integer ? std::optional<Value>(*integer) : std::nullopt;
  }
  const auto real = parse_float(plain);
  const bool is_named = lowercase(digits) == "inf" || lowercase(digits) == "nan";
  return real && (std::isfinite(*real) || is_named) ? std::optional<Value>(*real) : std::nullopt;
}

// Returns whether the terms are versions, in which 3.10 is not 3.1: two differ only in their zeros,
// or one ends in .10 after a number above 0, and they are not round hundredths as in 1.05,1.10.
bool are_versions(std::span<const Term> terms) {
  std::set<std::string> texts;
  std::set<double> numbers;
  bool has_tenth = false;
  bool are_round = true;
  for (const Term& term : terms) {
    const auto parts = split(term.text, '.');
    if (term.kind != Kind::kBare || parts.size() != 2 || !std::ranges::all_of(parts, is_digits))
      continue;
    const double number = parse_float(term.text).value_or(0);
    texts.insert(term.text);
    numbers.insert(number);
    has_tenth = has_tenth || (parts[1] == "10" && number > 1);
    are_round = are_round && parts[1].size() == 2 && (parts[1][1] == '0' || parts[1][1] == '5');
  }
  return texts.size() > numbers.size() || (has_tenth && !(are_round && texts.size() > 1));
}

// Rounds away the error of binary arithmetic on decimals of about this size.
double round_decimal(double value, double scale) {
  const int places = std::clamp(13 - static_cast<int>(std::floor(std::log10(scale))), 0, 300);
  return parse_float(fmt::format("{:.{}f}", value, places)).value_or(value) + 0.0;
}

class SpecReader {
 public:
  SpecReader(const std::string& origin, Dialect dialect)
      : place_{.origin = origin}, dialect_(dialect) {}

  [[nodiscard]] DocumentNode read(std::string_view spec) const {
    if (auto range = is_ours() ? read_dotted_range(spec) : std::nullopt) return std::move(*range);
    const std::vector<Term> terms = place_.with_origin([&] { return parse_terms(spec); });
    return terms.size() == 1 ? sweep(terms[0]) : values(terms);
  }

 private:
  [[nodiscard]] bool is_ours() const { return dialect_ == Dialect::kOurs; }

  [[nodiscard]] DocumentNode scalar(Value value) const {
    return scalar_node(std::move(value), place_.origin);
  }

  [[nodiscard]] DocumentNode table(const Table& entries) const {
    DocumentNode node{.kind = DocumentNode::Kind::kInline, .origin = place_.origin};
    for (const auto& [key, value] : entries) node.set({key}, scalar(value));
    return node;
  }

  // Reads "1..8", "0..1:0.1", "1e-5..1e-1:log" or "16..256:log:5". Text such as "../data" is no
  // range.
  [[nodiscard]] std::optional<DocumentNode> read_dotted_range(std::string_view spec) const {
    const auto parts = split(spec, ':');
    const std::size_t dots = parts[0].find("..");
    if (dots == std::string_view::npos || spec.find(',') != std::string_view::npos ||
        !read_number(parts[0].substr(0, dots))) {
      return std::nullopt;
    }
    const auto number = [&](std::string_view text) {
      const auto value = read_number(text);
      if (!value) {
        place_.fail(quote(text) +
                    " is not a number; write a range as 1..8, 0..1:0.1 or 1e-5..1e-1:log");
      }
      return value.value_or(Value());
    };
    Table range{{"min", number(parts[0].substr(0, dots))},
                {"max", number(parts[0].substr(dots + 2))}};
    if (parts.size() == 3 && lowercase(parts[1]) == "log")
      return log_points(range[0].second, range[1].second, number(parts[2]));
    for (const std::string_view option : std::span(parts).subspan(1)) {
      const bool is_log = lowercase(option) == "log";
      if (find(range, is_log ? "log" : "step") != nullptr)
        place_.fail("a range is MIN..MAX, with :STEP, :log or :log:POINTS after it");
      range.emplace_back(is_log ? "log" : "step", is_log ? Value(true) : number(option));
    }
    return table(range);
  }

  [[nodiscard]] DocumentNode log_points(const Value& min, const Value& max,
                                        const Value& points) const {
    const double low = min.number().value_or(0);
    const double high = max.number().value_or(0);
    const std::int64_t count = points.or_empty<std::int64_t>();
    if (count < 2 || count > kMaxListed) {
      place_.fail(
          "after :log comes the number of points, from 2 to 100,000; for a step, write "
          "MIN..MAX:STEP:log");
    }
    if (!(low > 0 && high > low && std::isfinite(high)))
      place_.fail("a log scale needs ends above 0, the lower one first");
    const bool whole = min.get<double>() == nullptr && max.get<double>() == nullptr;
    DocumentNode list = array_node(place_.origin);
    list.children.push_back(scalar(whole ? min : Value(low)));
    for (std::int64_t i = 1; i < count; ++i) {
      const double share = static_cast<double>(i) / static_cast<double>(count - 1);
      const double point = std::exp(std::lerp(std::log(low), std::log(high), share));
      Value value = whole ? Value(std::llround(point)) : Value(round_decimal(point, point * 100));
      if (i == count - 1) value = whole ? max : Value(high);
      if (value == list.children.back().scalar) {
        place_.fail(
            fmt::format("{} whole numbers do not fit on that scale; for fractions, write "
                        "{}.0..{}.0",
                        count, to_text(min), to_text(max)));
      }
      list.children.push_back(scalar(value));
    }
    return list;
  }

  [[nodiscard]] DocumentNode values(std::span<const Term> terms) const {
    DocumentNode list = array_node(place_.origin);
    const bool versions = is_ours() && are_versions(terms);
    for (const Term& term : terms) {
      const bool is_version = versions && term.kind == Kind::kBare && is_digit(term.text[0]);
      list.children.push_back(is_version ? scalar(term.text) : value(term));
    }
    return list;
  }

  [[nodiscard]] DocumentNode value(const Term& term) const {
    if (term.kind == Kind::kQuoted || term.kind == Kind::kBare) {
      DocumentNode node = term.kind == Kind::kQuoted ? scalar(term.text) : bare_value(term.text);
      // In Hydra's grammar this is an interpolation, which {@hydra} must not escape.
      if (term.text.find("${") != std::string::npos) node.as_written = term.text;
      return node;
    }
    if (term.kind == Kind::kList) return values(term.parts);
    if (term.kind == Kind::kDict) {
      DocumentNode dict = table({});
      for (const Term& entry : term.parts) dict.set({entry.key}, value(entry));
      return dict;
    }
    if (term.parts.size() == 1 && term.parts[0].kind != Kind::kCall) {
      if (DocumentNode one = call(term); one.children.size() == 1 && !one.is_table())
        return one.children[0];
    }
    std::ignore = call(term);
    place_.fail(
        fmt::format("{}(...) is a sweep, so it cannot be one of several values", term.text));
  }

  [[nodiscard]] DocumentNode bare_value(const std::string& text) const {
    const std::string lower = lowercase(text);
    if (lower == "null") return scalar({});
    const bool is_boolean = lower == "true" || lower == "false";
    DocumentNode node =
        scalar(is_boolean ? Value(lower == "true") : read_number(text, is_ours()).value_or(text));
    const bool is_decimal = node.scalar.get<double>() != nullptr &&
                            text.find_first_not_of("-.0123456789") == std::string::npos;
    if ((is_boolean || is_decimal) && text != to_text(node.scalar)) node.as_written = text;
    return node;
  }

  [[nodiscard]] DocumentNode sweep(const Term& term) const {
    return term.kind == Kind::kCall ? call(term) : values({&term, 1});
  }

  [[nodiscard]] DocumentNode call(const Term& term) const {
    const std::string& name = term.text;
    if (name == "choice") return values(arguments(term, {}));
    if (name == "range") return range(term);
    if (name == "interval") return interval(term);
    if (name == "tag") return tag(term);
    if (name == "sort") return sort(term);
    for (const char* type : {"int", "float", "str", "bool", "json_str"}) {
      if (name == type) return cast(term);
    }
    if (name == "glob")
      place_.fail("glob(...) needs Hydra's search path to be expanded; list the options instead");
    if (name == "shuffle") place_.fail("in place of shuffle(...), pass --set search.shuffle=true");
    place_.fail(fmt::format(
        "{}(...) cannot be expanded; the functions are choice, range, interval, tag, sort, int, "
        "float, str, bool and json_str. To pass it as text, put it in quotes",
        name));
  }

  // Returns a call's arguments except those named `option`. Any other name must be in `allowed`.
  [[nodiscard]] std::vector<Term> arguments(const Term& term,
                                            std::initializer_list<std::string_view> allowed,
                                            std::string_view option = "?") const {
    std::vector<Term> parts = term.parts;
    std::erase_if(parts, [&](const Term& part) { return part.key == option; });
    for (const Term& part : parts) {
      if (!part.key.empty() && std::ranges::count(allowed, part.key) == 0)
        place_.fail(fmt::format("{}(...) has no argument {}", term.text, quote(part.key)));
    }
    if (parts.empty()) place_.fail(term.text + "(...) is empty, so there is nothing to try");
    return parts;
  }

  // Returns a call's arguments in the order of `names`, with null for those that are left out.
  [[nodiscard]] List numbers(const Term& term,
                             std::initializer_list<std::string_view> names) const {
    List all(names.size());
    for (std::size_t next = 0; const Term& part : arguments(term, names)) {
      const auto named = std::ranges::find(names, part.key) - names.begin();
      const std::size_t at = part.key.empty() ? next++ : static_cast<std::size_t>(named);
      if (at >= all.size() || !all[at].is_null())
        place_.fail(term.text + "(...) has too many arguments");
      all[at] = value(part).scalar;
      if (!std::isfinite(all[at].number().value_or(NAN)))
        place_.fail(fmt::format("{}(...) takes numbers, not {}", term.text, quote(part.text)));
    }
    return all;
  }

  // A range leaves out its stop, as Python's does.
  [[nodiscard]] DocumentNode range(const Term& term) const {
    List given = numbers(term, {"start", "stop", "step"});
    if (given[1].is_null() && term.parts[0].key.empty()) given[1] = std::exchange(given[0], 0);
    if (given[1].is_null()) place_.fail("range(...) needs a stop");
    if (given[0].is_null()) given[0] = 0;
    if (given[2].is_null()) given[2] = 1;
    const bool whole =
        std::ranges::all_of(given, [](const Value& one) { return one.get<double>() == nullptr; });
    const double start = given[0].number().value_or(0);
    const double stop = given[1].number().value_or(0);
    const double step = given[2].number().value_or(0);
    const double steps = (stop - start) / step;
    if (!(steps > 0 && std::isfinite(steps))) place_.fail("the range is empty");
    if (steps < 1 - 1e-9 && is_ours()) place_.fail("the step is wider than the range");
    const double scale = std::max(std::abs(start), std::abs(stop));
    if (whole && scale > 0x1p53) place_.fail("for numbers this large, write MIN..MAX:STEP");
    const double slack = whole ? 0 : 1e-9;
    const double count = dialect_ == Dialect::kHydraOptuna ? std::floor(steps + slack) + 1
                                                           : std::ceil(steps - slack);
    const auto at = [&](double index) {
      const double point = start + (index * step);
      return whole ? Value(std::llround(point)) : Value(round_decimal(point, scale));
    };
    if (step > 0 && count > 1)
      return table({{"min", at(0)}, {"max", at(count - 1)}, {"step", given[2]}});
    if (count > kMaxListed) place_.fail("a falling range may have 100,000 values at most");
    DocumentNode list = array_node(place_.origin);
    while (std::ssize(list.children) < std::llround(count))
      list.children.push_back(scalar(at(static_cast<double>(list.children.size()))));
    return list;
  }

  [[nodiscard]] DocumentNode interval(const Term& term) const {
    const List ends = numbers(term, {"start", "end"});
    if (ends[0].is_null() || ends[1].is_null()) place_.fail("interval(...) needs both its ends");
    return table({{"min", ends[0].number()}, {"max", ends[1].number()}});
  }

  [[nodiscard]] DocumentNode tag(const Term& term) const {
    const std::vector<Term> parts = arguments(term, {"sweep"});
    DocumentNode tagged = sweep(parts.back());
    for (const Term& label : std::span(parts).first(parts.size() - 1)) {
      if (lowercase(label.text) != "log")
        place_.fail("the only tag with a meaning is log, not " + quote(label.text));
      if (!tagged.is_table()) place_.fail("tag(log, ...) is for an interval or a rising range");
      tagged.set({"log"}, scalar(true));
    }
    return tagged;
  }

  [[nodiscard]] DocumentNode as_list(DocumentNode swept, const std::string& function) const {
    if (!swept.is_table()) return swept;
    const Value range = swept.plain();
    const double start = range["min"].number().value_or(0);
    const double last = range["max"].number().value_or(0);
    const double count = std::round((last - start) / range["step"].number().value_or(0)) + 1;
    if (!(count <= kMaxListed))
      place_.fail(function + "(...) takes up to 100,000 values, and no interval");
    DocumentNode list = array_node(place_.origin);
    for (std::int64_t i = 0; i < std::llround(count); ++i) {
      const double point = std::lerp(start, last, static_cast<double>(i) / (count - 1));
      list.children.push_back(
          scalar(range["min"].get<double>() == nullptr
                     ? Value(std::llround(point))
                     : Value(round_decimal(point, std::max(std::abs(start), std::abs(last))))));
    }
    return list;
  }

  [[nodiscard]] DocumentNode sort(const Term& term) const {
    const std::vector<Term> parts = arguments(term, {"sweep", "list"}, "reverse");
    DocumentNode sorted = parts.size() == 1 ? as_list(sweep(parts[0]), term.text) : values(parts);
    const bool is_one_list = parts.size() == 1 && parts[0].kind == Kind::kList;
    std::vector<DocumentNode>& items = (is_one_list ? sorted.children[0] : sorted).children;
    std::ranges::stable_sort(items, {}, [](const DocumentNode& item) {
      return std::pair(item.scalar.number(), item.scalar.or_empty<std::string>());
    });
    const auto reverse = std::ranges::find(term.parts, "reverse", &Term::key);
    if (reverse != term.parts.end() && value(*reverse).scalar == true) std::ranges::reverse(items);
    return sorted;
  }

  [[nodiscard]] DocumentNode cast(const Term& term) const {
    const std::vector<Term> parts = arguments(term, {"value"});
    DocumentNode swept = parts.size() == 1 ? sweep(parts[0]) : values(parts);
    const bool is_interval = swept.is_table() && swept.find("step") == nullptr;
    if (is_interval && (term.text == "int" || term.text == "float")) {
      for (DocumentNode& entry : swept.children) {
        if (entry.key != "log") convert(entry, term.text);
      }
      swept.set({"type"}, scalar(term.text));
      return swept;
    }
    swept = as_list(std::move(swept), term.text);
    for (DocumentNode& item : swept.children) convert(item, term.text);
    return swept;
  }

  void convert(DocumentNode& node, const std::string& type) const {
    if (type == "json_str") node = scalar(to_json(node.plain()));
    for (DocumentNode& inner : node.children) convert(inner, type);
    if (!node.is_scalar() || type == "json_str") return;
    const std::string text = node.as_written.empty() ? to_text(node.scalar) : node.as_written;
    node.as_written.clear();
    const Value plain = bare_value(text).scalar;
    const bool is_flag = plain.get<bool>() != nullptr;
    const auto number = is_flag ? std::optional(plain == true ? 1.0 : 0.0) : parse_float(text);
    if (type == "str") {
      node.scalar = text;
    } else if (number && type != "int") {
      node.scalar = type == "bool" ? Value(*number != 0) : Value(*number);
    } else if (const auto whole = exact_integer(std::trunc(number.value_or(NAN)))) {
      node.scalar = parse_integer(text).value_or(*whole);
    } else {
      place_.fail(fmt::format("{}(...) cannot convert {}", type, quote(text)));
    }
  }

  DocumentNode place_;
  Dialect dialect_;
};

}  // namespace

DocumentNode read_param_spec(std::string_view spec, const std::string& origin, Dialect dialect) {
  return SpecReader(origin, dialect).read(spec);
}

}  // namespace winnow::config
