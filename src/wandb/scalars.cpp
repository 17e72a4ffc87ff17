#include "wandb/scalars.h"

#include <re2/re2.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::wandb {
namespace {

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

// YAML 1.1 reads 1:30 as 90.
double in_base_60(std::string_view text) {
  double sum = 0;
  for (const std::string_view part : split(without_sign(text), ':'))
    sum = (sum * 60) + parse_float(part).value_or(0);
  return text.starts_with('-') ? -sum : sum;
}

std::optional<bool> as_boolean(const std::string& text) {
  static const RE2 yes("yes|Yes|YES|true|True|TRUE|on|On|ON");
  static const RE2 no("no|No|NO|false|False|FALSE|off|Off|OFF");
  if (RE2::FullMatch(text, yes)) return true;
  return RE2::FullMatch(text, no) ? std::optional(false) : std::nullopt;
}

std::optional<std::int64_t> as_integer(const std::string& text) {
  static const RE2 form("[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)");
  if (!RE2::FullMatch(text, form)) return std::nullopt;
  std::string digits = replace_all(without_sign(text), "_", "");
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0b") || digits.starts_with("0x")) {
    base = digits[1] == 'b' ? 2 : 16;
    digits.erase(0, 2);
  }
  if (text.starts_with('-')) digits.insert(0, "-");
  std::optional<std::int64_t> integer;
  if (digits.find(':') != std::string::npos) {
    integer = exact_integer(in_base_60(digits));
  } else if (std::from_chars(digits.data(), digits.data() + digits.size(), integer.emplace(), base)
                 .ec != std::errc()) {
    integer.reset();
  }
  if (!integer) throw InputError(quote(text) + " does not fit in 64 bits; put it in quotes");
  return integer;
}

std::optional<double> as_float(const std::string& text) {
  static const RE2 form(R"([-+]?([0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?)");
  static const RE2 sexagesimal(R"([-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)");
  static const RE2 special(R"([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))");
  if (RE2::FullMatch(text, form)) return parse_float(replace_all(text, "_", ""));
  if (RE2::FullMatch(text, sexagesimal)) return in_base_60(replace_all(text, "_", ""));
  return RE2::FullMatch(text, special) ? parse_float(replace_all(text, ".", "")) : std::nullopt;
}

Value read_plain(const std::string& text) {
  static const RE2 date(R"(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d.*)");
  if (const auto flag = as_boolean(text)) return *flag;
  if (const auto integer = as_integer(text)) return *integer;
  if (const auto real = as_float(text)) return *real;
  if (RE2::FullMatch(text, date))
    throw InputError(quote(text) + " is a date to YAML, which W&B refuses; put it in quotes");
  return text;
}

}  // namespace

// The client writes such a text without quotes, since it is no float to YAML 1.1.
Value reread_as_service(const Value& scalar) {
  static const RE2 form(R"([-+]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+)");
  const auto& text = scalar.or_empty<std::string>();
  if (!RE2::FullMatch(text, form) || as_float(text)) return scalar;
  const double number = parse_float(text).value_or(0);
  return std::isfinite(number) ? Value(number) : scalar;
}

Value read_scalar(const std::string& text, std::string_view tag) {
  constexpr std::string_view kStandard = "tag:yaml.org,2002:";
  if (tag == "?") return read_plain(text);
  const std::string_view type = tag.starts_with(kStandard) ? tag.substr(kStandard.size()) : "";
  if (tag == "!" || type == "str") return text;
  if (type == "null") return {};
  Value value;
  if (type == "bool") value = as_boolean(text);
  if (type == "int") value = as_integer(text);
  if (type == "float") value = as_float(text) ? as_float(text) : parse_float(text);
  if (!value.is_null()) return value;
  throw InputError(quote(text) + " cannot be read as " +
                   printable(type.empty() ? std::string(tag) : "!!" + std::string(type)));
}

}  // namespace winnow::wandb
