#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/number.h"

namespace winnow {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxDepth = 100;

// The parser has no token for NaN or infinity, so they pass through it as marked strings.
constexpr char kMark = '\0';

std::string mark_non_finite(std::string_view text) {
  std::string marked;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text[0] == '"') {
      while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2U : 1U;
      ++length;
    } else {
      length = std::max<std::size_t>(text.find_first_of(" \t\r\n,:[]{}\""), 1);
    }
    const std::string_view token = text.substr(0, length);
    const auto number = parse_float(token);
    if (number && !std::isfinite(*number)) {
      marked.append(R"("\u0000)").append(token).append("\"");
    } else {
      marked += token;
    }
    text.remove_prefix(token.size());
  }
  return marked;
}

// Receives the parser's events; the method names are the library's.
class Builder {
 public:
  Value take() { return std::move(result_); }

  bool null() { return add({}); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t integer) { return add(integer); }
  bool number_unsigned(std::uint64_t integer) {
    constexpr auto kMaxInteger =
        static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max());
    return integer <= kMaxInteger ? add(integer) : add(static_cast<double>(integer));
  }
  bool number_float(double real, const std::string& /*text*/) { return add(real); }
  bool string(std::string& text) {
    if (text.starts_with(kMark)) {
      if (const auto number = parse_float(std::string_view(text).substr(1))) return add(*number);
    }
    return add(std::move(text));
  }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Table()); }
  bool key(std::string& name) {
    open_.back().get<Table>()->emplace_back(std::move(name), Value());
    return true;
  }
  bool end_object() { return close(); }
  bool start_array(std::size_t /*size*/) { return open(List()); }
  bool end_array() { return close(); }
  bool parse_error(std::size_t at, const std::string& /*token*/, const Json::exception& /*error*/) {
    error_at_ = at;
    return false;
  }
  [[nodiscard]] std::size_t error_at() const { return error_at_; }

 private:
  bool add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (auto* list = open_.back().get<List>()) {
      list->push_back(std::move(value));
    } else {
      open_.back().get<Table>()->back().second = std::move(value);
    }
    return true;
  }
  bool open(Value container) {
    open_.push_back(std::move(container));
    return open_.size() <= kMaxDepth;
  }
  bool close() {
    Value container = std::move(open_.back());
    open_.pop_back();
    return add(std::move(container));
  }

  List open_;
  Value result_;
  std::size_t error_at_ = 0;
};

std::optional<Value> parse_strictly(std::string_view text) {
  Builder builder;
  if (!Json::sax_parse(text, &builder)) return std::nullopt;
  return std::make_optional(builder.take());
}

}  // namespace

std::optional<Value> parse_json(std::string_view text) {
  if (auto value = parse_strictly(text)) return value;
  return parse_strictly(mark_non_finite(text));
}

std::size_t json_error_line(std::string_view text) {
  const std::string marked = mark_non_finite(text);
  Builder builder;
  Json::sax_parse(marked, &builder);
  return 1 + static_cast<std::size_t>(std::ranges::count(
                 marked.substr(0, std::max<std::size_t>(builder.error_at(), 1) - 1), '\n'));
}

}  // namespace winnow
