#include "config/toml.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <functional>
#include <sstream>

#include "base/encoding.h"
#include "base/number.h"
#include "base/text.h"
#include "config/value_spans.h"

namespace winnow::config {
namespace {

using Locate = std::function<std::string(const toml::source_region&)>;

// The library's test for a space has undefined behaviour for characters in these ranges, which hold
// accented letters, Greek and Cyrillic. They cannot just be refused, because valid files reach that
// test too, after a backslash that continues a line. So they pass through the library as code
// points of plane 13, which Unicode leaves unassigned.
bool needs_mask(char32_t code) {
  return (code > 0xA0 && code < 0x500) || (code >= 0x2C00 && code < 0x3100 && code != 0x3000) ||
         (code >= 0xFB00 && code < 0xFEFF);
}

constexpr char32_t kPlane13 = 0xD0000;

// Moves those characters from one plane to another. The text must be valid UTF-8.
std::string move_plane(std::string_view text, char32_t from, char32_t to) {
  using boost::locale::conv::utf_to_utf;
  std::u32string codes = utf_to_utf<char32_t>(text.begin(), text.end());
  for (char32_t& code : codes) {
    if (code >= from && needs_mask(code - from)) code = code - from + to;
  }
  return utf_to_utf<char>(codes);
}

std::string unmask(std::string_view text) {
  return move_plane(text, kPlane13, 0);
}

toml::table parse_masked(std::string_view text) {
  return toml::parse(move_plane(text, 0, kPlane13));
}

DocumentNode convert(const toml::node& source, DocumentNode node, const Locate& locate,
                     std::size_t depth);

Value scalar_of(const toml::node& source) {
  if (const auto* flag = source.as_boolean()) return flag->get();
  if (const auto* integer = source.as_integer()) return integer->get();
  if (const auto* real = source.as_floating_point()) return real->get();
  if (const auto* text = source.as_string()) return unmask(text->get());
  std::ostringstream written;  // The node is a date or a time.
  source.visit([&](const auto& content) { written << content; });
  return written.str();
}

// The library sorts keys. Their positions in the file give their order.
std::vector<DocumentNode> convert_entries(const toml::table& table, const Locate& locate,
                                          std::size_t depth) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::ranges::sort(entries, [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  std::vector<DocumentNode> children;
  children.reserve(entries.size());
  for (const auto& [key, value] : entries) {
    children.push_back(convert(*value, {.origin = locate(key->source()), .key = unmask(key->str())},
                               locate, depth));
  }
  return children;
}

DocumentNode convert(const toml::node& source, DocumentNode node, const Locate& locate,
                     std::size_t depth) {
  if (depth > kMaxDepth) node.fail(fmt::format("values may nest {} deep at most", kMaxDepth));
  if (const auto* table = source.as_table()) {
    node.kind = table->is_inline() ? DocumentNode::Kind::kInline : DocumentNode::Kind::kGroup;
    node.children = convert_entries(*table, locate, depth + 1);
  } else if (const auto* array = source.as_array()) {
    node.kind = DocumentNode::Kind::kArray;
    for (const toml::node& item : *array) {
      node.children.push_back(
          convert(item, {.origin = locate(item.source()), .key = node.key}, locate, depth + 1));
    }
  } else {
    node.kind = DocumentNode::Kind::kScalar;
    node.scalar = scalar_of(source);
  }
  if ((node.key + node.scalar.or_empty<std::string>()).find('\0') != std::string::npos) {
    node.fail("text cannot hold a NUL character: no program could receive it");
  }
  return node;
}

// The library recurses once for each part of a dotted key, with no limit of its own.
bool has_overlong_key(std::string_view line) {
  constexpr int kMaxParts = 100;
  if (std::ranges::count(line, '.') < kMaxParts) return false;
  static const RE2 parts(
      fmt::format(R"((?:\.\s*(?:[\w-]+|"(?:\\.|[^"\\])*"|'[^']*')\s*){{{}}})", kMaxParts));
  return RE2::PartialMatch(line, parts);
}

// Returns why the line must not reach the library, or nothing if it may. Unmasking would change a
// code point of plane 13, whether the line has it raw or as an escape.
std::string reason_to_refuse(std::string_view line) {
  if (has_overlong_key(line)) return fmt::format("keys may nest {} deep at most", kMaxDepth);
  if (unmask(line) != line || line.find("\\U000D") != std::string_view::npos ||
      line.find("\\U000d") != std::string_view::npos)
    return "Unicode has no characters from U+D0000 to U+DFFFF";
  return "";
}

// Names the usual mistakes of people who write Python, and of editors that replace characters.
std::string_view likely_cause(std::string_view line) {
  const auto has = [&](std::string_view text) { return line.find(text) != std::string_view::npos; };
  if (has("“") || has("”") || has("‘") || has("’")) return "; it has curly quotes, write \"";
  if (has("\u00A0") || has("\u200B")) return "; it has an invisible or no-break space";
  if (has("−") || has("–")) return "; it has a long dash, write -";
  if (has("True") || has("False") || has("TRUE") || has("FALSE")) return "; write true or false";
  if (has("None")) return "; for null in a list, write { null = true }";
  if (has("\\") && has("\""))
    return "; in double quotes write \\\\ for a backslash, or use 'single'";
  for (std::size_t i = 1; i + 1 < line.size(); ++i) {
    if (line[i] == ',' && is_digit(line[i - 1]) && is_digit(line[i + 1]) && !has("[")) {
      return "; write numbers with a decimal point, and lists in [ ]";
    }
  }
  return "";
}

std::optional<toml::table> try_parse(const std::string& line, bool may_span_lines = false) {
  if ((!may_span_lines && line.find('\n') != std::string::npos) || !is_utf8(line) ||
      !reason_to_refuse(line).empty())
    return std::nullopt;
  try {
    return parse_masked(line);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

// The library counts lines and characters from 1.
std::size_t offset_of(toml::source_position position, std::span<const std::string_view> lines) {
  const std::string_view line = lines[std::min<std::size_t>(position.line, lines.size()) - 1];
  std::size_t at = 0;
  for (std::size_t column = 1; column < position.column && at < line.size(); ++column)
    at += utf8_length(line.substr(at));
  return static_cast<std::size_t>(line.data() - lines[0].data()) + at;
}

// The library's own ends are not exact, so a value ends where its text first parses.
std::optional<TextSpan> span_from(std::size_t begin, std::string_view text) {
  constexpr std::string_view kAfterValue = " \t\n,]}#";
  constexpr int kMostTries = 2000;
  const char first = text[begin];
  const std::size_t kind = std::string_view("[{\"'").find(first);
  if (kind == std::string_view::npos) {
    const std::string_view rest =
        text.substr(begin, text.find_first_of(kAfterValue.substr(2), begin) - begin);
    return TextSpan{begin, begin + trim(rest).size()};
  }
  const char closer = std::string_view("]}\"'")[kind];
  std::size_t end = begin;
  for (int tries = 0; tries < kMostTries; ++tries) {
    end = text.find(closer, end + 1);
    if (end == std::string_view::npos) break;
    if (end + 1 < text.size() && kAfterValue.find(text[end + 1]) == std::string_view::npos)
      continue;
    if (try_parse(fmt::format("v = {}", text.substr(begin, end + 1 - begin)), true))
      return TextSpan{begin, end + 1};
  }
  return std::nullopt;
}

const toml::node* child_of(const toml::node& node, const std::string& key) {
  if (const auto* table = node.as_table()) return table->get(move_plane(key, 0, kPlane13));
  return node.as_array()->get(static_cast<std::size_t>(parse_integer(key).value_or(0)));
}

}  // namespace

std::string decode_file(std::string_view bytes, const std::string& printable_name) {
  if (bytes.size() > kMaxFileSize) {
    throw InputError(
        fmt::format("{}: a file may have {} at most", printable_name, format_size(kMaxFileSize)));
  }
  std::string text = decode_text(bytes);
  const auto lines = split(text, '\n');
  const auto bad = std::ranges::find_if_not(lines, is_utf8);
  if (bad == lines.end()) return text;
  throw InputError(fmt::format("{}:{}: this is not UTF-8; save the file as UTF-8", printable_name,
                               bad - lines.begin() + 1));
}

DocumentNode parse_toml(std::string_view bytes, const std::string& file_name) {
  const std::string name = printable(file_name);
  const std::string text = decode_file(bytes, name);
  const auto lines = split(text, '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string reason = reason_to_refuse(lines[index]);
    if (!reason.empty()) throw InputError(fmt::format("{}:{}: {}", name, index + 1, reason));
  }
  const Locate locate = [&](const toml::source_region& region) {
    return fmt::format("{}:{}", name, region.begin.line);
  };
  try {
    return convert(parse_masked(text), {.origin = name + ":1"}, locate, 0);
  } catch (const toml::parse_error& error) {
    const std::size_t index =
        std::clamp<std::size_t>(error.source().begin.line, 1, lines.size()) - 1;
    throw InputError(fmt::format("{}: this is not valid TOML{}\n  {}\n  {}", locate(error.source()),
                                 likely_cause(lines[index]), quote(trim(lines[index])),
                                 printable(unmask(error.description()))));
  }
}

std::optional<DocumentNode> parse_toml_value(std::string_view text, const std::string& origin) {
  // The value goes in an array, so that "1 # one" is not taken for a number and a comment.
  const auto table = try_parse(fmt::format("v = [{}, 0]", text));
  const toml::array* items = table ? table->get_as<toml::array>("v") : nullptr;
  if (items == nullptr || items->size() != 2) return std::nullopt;
  const toml::node& value = items->front();
  if (value.is_date() || value.is_time() || value.is_date_time()) return std::nullopt;
  return convert(value, {.origin = origin}, [&](const auto&) { return origin; }, 0);
}

std::optional<std::vector<std::string>> parse_toml_key(std::string_view text) {
  const auto table = try_parse(fmt::format("{} = 0", text));
  if (!table || table->empty()) return std::nullopt;
  std::vector<std::string> path;
  for (const toml::table* level = &*table; level != nullptr && !level->empty();
       level = level->begin()->second.as_table()) {
    path.push_back(unmask(level->begin()->first.str()));
  }
  return path;
}

std::vector<std::optional<TextSpan>> find_in_toml(std::string_view text,
                                                  std::span<const ValuePath> paths) {
  const toml::table root = parse_masked(text);
  const auto lines = split(text, '\n');
  std::vector<std::optional<TextSpan>> spans;
  for (const ValuePath& path : paths) {
    const toml::node* node = &root;
    for (const std::string& key : path) node = child_of(*node, key);
    const toml::array* list = node->as_array();
    const toml::table* table =
        list != nullptr && !list->empty() ? list->front().as_table() : node->as_table();
    spans.push_back(table != nullptr && !table->is_inline()
                        ? std::nullopt
                        : span_from(offset_of(node->source().begin, lines), text));
  }
  return spans;
}

}  // namespace winnow::config
