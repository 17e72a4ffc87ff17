#include "config/toml_writer.h"

#include <algorithm>

#include "base/text.h"
#include "base/toml_text.h"

namespace winnow::config {
namespace {

constexpr std::size_t kWidth = 100;

bool has_header(const DocumentNode& node) {
  return std::ranges::any_of(node.one_or_more(), &DocumentNode::is_group);
}

std::string line_end(const DocumentNode& node) {
  return node.comment.empty() ? "\n" : " # " + printable(node.comment) + "\n";
}

std::string wrapped_list(const DocumentNode& list) {
  std::string text = "[";
  std::size_t used = kWidth;
  for (const DocumentNode& item : list.children) {
    const std::string word = " " + toml_value(item.plain()) + ",";
    if (used + word.size() > kWidth) {
      text += "\n ";
      used = 1;
    }
    text += word;
    used += word.size();
  }
  return text + "\n]";
}

void write_entry(const DocumentNode& entry, std::vector<std::string> path, std::string& out) {
  path.push_back(entry.key);
  if (entry.is_group()) {
    for (const DocumentNode& inner : entry.children) write_entry(inner, path, out);
    return;
  }
  const std::string start = toml_key(path) + " = ";
  const std::string value = toml_value(entry.plain());
  const bool is_long = entry.is_array() && start.size() + value.size() > kWidth;
  out += start + (is_long ? wrapped_list(entry) : value) + line_end(entry);
}

}  // namespace

std::string write_toml(const DocumentNode& document) {
  std::string out;
  for (const DocumentNode& entry : document.children) {
    if (!has_header(entry)) write_entry(entry, {}, out);
  }
  for (const DocumentNode& entry : document.children) {
    if (!has_header(entry)) continue;
    const std::string header = "[" + toml_key({&entry.key, 1}) + "]";
    for (const DocumentNode& table : entry.one_or_more()) {
      out += "\n" + (entry.is_group() ? header : "[" + header + "]") + line_end(table);
      for (const DocumentNode& inner : table.children) write_entry(inner, {}, out);
    }
  }
  return out;
}

}  // namespace winnow::config
