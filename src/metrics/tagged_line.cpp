#include "metrics/tagged_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::metrics {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::optional<double> number_in(std::string_view text) {
  if (const auto number = parse_float(text)) return number;
  const std::string word = lowercase(text);
  if (word == "true") return 1;
  if (word == "false") return 0;
  if (word == "null" || word == "none") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

class LineReader {
 public:
  void read_pairs(std::string_view text) {
    while (!(text = trim(text)).empty()) {
      std::string_view pair = text.substr(0, text.find_first_of(" \t"));
      text.remove_prefix(pair.size());
      if (pair.ends_with(',')) pair.remove_suffix(1);
      const std::size_t equals = pair.rfind('=');
      if (equals == std::string_view::npos) {
        reject(fmt::format("{} is not name=value", quote(pair)));
        return;
      }
      add(pair.substr(0, equals), pair.substr(equals + 1));
    }
  }

  void read_json(std::string_view text) {
    if (const auto object = parse_json(text)) {
      read_object(object->or_empty<Table>(), "");
    } else {
      reject("it is not valid JSON");
    }
  }

  Reports finish() {
    if (rejected_) line_.readings.clear();
    for (protocol::Reading& reading : line_.readings) reading.step = step_;
    return std::move(line_);
  }

 private:
  void read_object(const Table& object, const std::string& prefix) {
    for (const auto& [name, value] : object) {
      if (const auto* inner = value.get<Table>()) {
        read_object(*inner, prefix + name + ".");
      } else {
        add(prefix + name, to_text(value));
      }
    }
  }

  void add(std::string_view name, std::string_view text) {
    const auto number = number_in(text);
    if (name == "step") {
      if (!number || !std::isfinite(*number)) reject("its step is not a number");
      step_ = number;
    } else if (!is_valid_name(name)) {
      line_.problem = fmt::format("{} cannot be a metric's name", quote(name));
    } else if (!number) {
      line_.problem = fmt::format("the value of {} is not a number", quote(name));
    } else {
      line_.readings.push_back({std::string(name), *number, std::nullopt});
    }
  }

  void reject(std::string problem) {
    line_.problem = std::move(problem);
    rejected_ = true;
  }

  Reports line_;
  std::optional<double> step_;
  bool rejected_ = false;
};

}  // namespace

bool is_valid_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && is_utf8(name) &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' ' || c == 0x7F; });
}

std::optional<Reports> parse_tagged_line(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  while (line.starts_with(' ') || line.starts_with('\t')) line.remove_prefix(1);
  if (!line.starts_with("wi") && line.substr(0, 2).find('\x1b') == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string plain = strip_escapes(line);
  if (!trim(plain).starts_with(kTag)) return std::nullopt;
  const std::string_view content = trim(trim(plain).substr(kTag.size()));
  LineReader reader;
  if (content.starts_with('{')) {
    reader.read_json(content);
  } else {
    reader.read_pairs(content);
  }
  return reader.finish();
}

// After a word in lower case or a quotation mark, the tag is part of a sentence or of source code.
std::optional<Reports> parse_after_prefix(std::string_view line) {
  const std::string plain = strip_escapes(line);
  const std::size_t at = plain.rfind(kTag);
  const std::string_view prefix = trim(std::string_view(plain).substr(0, at));
  if (at == std::string::npos || prefix.empty()) return std::nullopt;
  const char last = prefix.back();
  const bool is_apart = plain[at - 1] == ' ' || plain[at - 1] == '\t';
  const bool ends_prefix =
      std::string_view(":])|>").find(last) != std::string_view::npos ||
      (is_apart && (last == '-' || is_digit(last) || (last >= 'A' && last <= 'Z')));
  auto reports = ends_prefix ? parse_tagged_line(plain.substr(at)) : std::nullopt;
  return reports && reports->problem.empty() && !reports->readings.empty() ? reports : std::nullopt;
}

std::optional<Notice> parse_notice(std::string_view line) {
  constexpr std::string_view kStart = "winnow: @";
  if (!line.starts_with(kStart)) return std::nullopt;
  line.remove_prefix(kStart.size());
  const std::string_view name = line.substr(0, line.find(' '));
  if (!is_among(name, {"returned", "pruned", "lacks", "mismatch", "events"})) return std::nullopt;
  return Notice{std::string(name), parse_json(line.substr(name.size())).value_or(Value())};
}

}  // namespace winnow::metrics
