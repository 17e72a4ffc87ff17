#include "config/toml_writer.h"

#include <algorithm>

#include "base/text.h"
#include "base/toml_text.h"

namespace winnow::config {
namespace {

constexpr std::size_t kWidth = 100;

bool is_group(const DocumentNode& node) {
  return node.kind == DocumentNode::Kind::kGroup;
}

bool has_header(const DocumentNode& node) {
  return std::ranges::any_of(node.one_or_more(), is_group);
}

std::string ending_of(const DocumentNode& node) {
  return node.remark.empty() ? "\n" : " # " + printable(node.remark) + "\n";
}

std::string filled_list(const DocumentNode& list) {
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
  if (is_group(entry)) {
    for (const DocumentNode& inner : entry.children) write_entry(inner, path, out);
    return;
  }
  const std::string start = toml_key(path) + " = ";
  const std::string value = toml_value(entry.plain());
  const bool is_long =
      entry.kind == DocumentNode::Kind::kArray && start.size() + value.size() > kWidth;
  out += start + (is_long ? filled_list(entry) : value) + ending_of(entry);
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
      out += "\n" + (is_group(entry) ? header : "[" + header + "]") + ending_of(table);
      for (const DocumentNode& inner : table.children) write_entry(inner, {}, out);
    }
  }
  return out;
}

}  // namespace winnow::config
