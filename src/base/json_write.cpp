#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace winnow {
namespace {

void write_text(std::string& out, std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  const auto plain =
      static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
  out += '"';
  out += text.substr(0, plain);
  text.remove_prefix(plain);
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t length = lead < 0x80 ? 1 : utf8_length(text);
    if (length == 0) {
      out += "\\ufffd";
    } else if (lead == '"' || lead == '\\') {
      out += {'\\', text[0]};
    } else if (lead == '\n') {
      out += "\\n";
    } else if (lead < 0x20 || lead == 0x7F) {
      out += fmt::format("\\u{:04x}", lead);
    } else if (lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0) {  // It is a C1 control.
      out += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

std::string float_text(double real) {
  if (std::isnan(real)) return "null";
  if (std::isinf(real)) return real > 0 ? "1e999" : "-1e999";
  return format_float(real);
}

bool is_container(const Value& value) {
  return value.get<List>() != nullptr || value.get<Table>() != nullptr;
}

class JsonWriter {
 public:
  explicit JsonWriter(bool indented) : indented_(indented) {}

  std::string take() { return std::move(out_); }

  void write(const Value& value) {
    match(
        value.data(), [&](std::monostate) { out_ += "null"; },
        [&](bool flag) { out_ += flag ? "true" : "false"; },
        [&](std::int64_t integer) { out_ += std::to_string(integer); },
        [&](double real) { out_ += float_text(real); },
        [&](const std::string& text) { write_text(out_, text); },
        [&](const List& list) { write(list); }, [&](const Table& table) { write(table); });
  }

  void write(const List& list) {
    const bool multiline = indented_ && std::ranges::any_of(list, is_container);
    write_items(list, "[]", multiline, [&](const Value& item) { write(item); });
  }

  void write(const Table& table) {
    write_items(table, "{}", indented_ && !table.empty(), [&](const auto& entry) {
      write_text(out_, entry.first);
      out_ += indented_ ? ": " : ":";
      write(entry.second);
    });
  }

 private:
  template <class Items, class WriteItem>
  void write_items(const Items& items, std::string_view brackets, bool multiline,
                   WriteItem write_item) {
    out_ += brackets[0];
    ++depth_;
    for (const auto& item : items) {
      if (&item != items.data()) out_ += indented_ && !multiline ? ", " : ",";
      if (multiline) new_line();
      write_item(item);
    }
    --depth_;
    if (multiline) new_line();
    out_ += brackets[1];
  }

  void new_line() { out_.append("\n").append(2 * depth_, ' '); }

  bool indented_;
  std::size_t depth_ = 0;
  std::string out_;
};

template <class T>
std::string serialize(const T& content, bool indented) {
  JsonWriter writer(indented);
  writer.write(content);
  return writer.take();
}

}  // namespace

std::string to_json(const Value& value) {
  return serialize(value, false);
}

std::string to_json(const Table& table) {
  return serialize(table, false);
}

std::string to_indented_json(const Value& value) {
  return serialize(value, true);
}

}  // namespace winnow
