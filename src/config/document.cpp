#include "config/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace winnow::config {

DocumentNode scalar_node(Value value, std::string origin) {
  return {
      .kind = DocumentNode::Kind::kScalar, .origin = std::move(origin), .scalar = std::move(value)};
}

DocumentNode node_of(const Value& value, const std::string& origin) {
  if (value.get<List>() == nullptr && value.get<Table>() == nullptr)
    return scalar_node(value, origin);
  DocumentNode node = array_node(origin);
  for (const Value& item : value.or_empty<List>()) node.children.push_back(node_of(item, origin));
  if (value.get<Table>() != nullptr) node.kind = DocumentNode::Kind::kInline;
  for (const auto& [key, item] : value.or_empty<Table>()) node.set({key}, node_of(item, origin));
  return node;
}

DocumentNode array_node(std::string origin, const List& scalars) {
  DocumentNode array{.kind = DocumentNode::Kind::kArray, .origin = std::move(origin)};
  for (const Value& item : scalars) array.children.push_back(scalar_node(item, array.origin));
  return array;
}

const DocumentNode* DocumentNode::find(std::string_view name) const {
  const auto child = std::ranges::find(children, name, &DocumentNode::key);
  return is_table() && child != children.end() ? &*child : nullptr;
}

void DocumentNode::set(const std::vector<std::string>& path, DocumentNode value) {
  DocumentNode* node = this;
  for (const std::string& name : path) {
    // The only [[objective]] or [[pool]] counts as a table.
    if (node->is_array() && node->children.size() == 1 && node->children[0].is_table())
      node = node->children.data();
    if (node->is_array() && !node->children.empty() && node->children[0].is_table())
      value.fail(fmt::format("there are several [[{}]] tables, so edit the one that you mean",
                             printable(node->key)));
    if (!node->is_table())
      value.fail(quote(node->key) + " is not one table, so " + quote(name) +
                 " cannot be set in it");
    if (node->find(name) == nullptr)
      node->children.push_back({.origin = value.origin, .key = name});
    node = &*std::ranges::find(node->children, name, &DocumentNode::key);
  }
  value.set_key(node->key);
  *node = std::move(value);
}

void DocumentNode::set_key(const std::string& name) {
  key = name;
  if (!is_array()) return;
  // An item needs the key only for messages, which is not worth a copy of a long one.
  for (DocumentNode& item : children) item.set_key(name.substr(0, 100));
}

Value DocumentNode::plain() const {
  if (is_scalar()) return scalar;
  List list;
  Table table;
  for (const DocumentNode& child : children) {
    if (is_table()) {
      table.emplace_back(child.key, child.plain());
    } else {
      list.push_back(child.plain());
    }
  }
  return is_table() ? Value(std::move(table)) : Value(std::move(list));
}

void DocumentNode::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", origin, problem));
}

void DocumentNode::fail_expected(std::string_view what) const {
  std::string found = is_scalar() ? to_text(scalar) : (is_table() ? "a table" : "a list");
  if (const auto* written = scalar.get<std::string>()) {
    found = "the text " + quote(*written);
    if (parse_float(replace_all(*written, ",", ".")) && what.ends_with("number")) {
      found += written->find(',') == std::string::npos ? "; leave out the quotes"
                                                       : "; write a decimal point, and no quotes";
    }
  }
  fail(fmt::format("{} must be {}, not {}", quote(key), what, found));
}

const std::string& DocumentNode::text() const {
  const auto* content = scalar.get<std::string>();
  if (content == nullptr) fail_expected("text in quotes");
  return *content;
}

std::string DocumentNode::text_or_number() const {
  return scalar.number() ? to_text(scalar) : text();
}

bool DocumentNode::flag() const {
  const auto* content = scalar.get<bool>();
  if (content == nullptr) fail_expected("true or false");
  return *content;
}

const Value& DocumentNode::number() const {
  if (!scalar.number()) fail_expected("a number");
  return scalar;
}

std::int64_t DocumentNode::integer(std::int64_t min, std::int64_t max) const {
  auto whole = exact_integer(scalar.number().value_or(0.5));
  if (const auto* exact = scalar.get<std::int64_t>()) whole = *exact;
  if (!whole) fail_expected("a whole number");
  if (*whole < min) fail_expected(fmt::format("at least {}", min));
  if (*whole > max) fail(quote(key) + " may be " + format_count(max) + " at most");
  return *whole;
}

Amount DocumentNode::amount() const {
  if (!(real() >= 0 && real() <= Amount::kLargest)) fail_expected("from 0 to a billion");
  const Amount rounded = Amount::at_most(real());
  if (real() > 0 && rounded.units == 0) fail_expected("at least 0.0001");
  return rounded;
}

Bytes DocumentNode::size() const {
  return with_origin([&] { return parse_size(to_text(plain())); }, key + ": ");
}

Seconds DocumentNode::duration() const {
  return with_origin([&] { return parse_duration(to_text(plain())); }, key + ": ");
}

const std::vector<DocumentNode>& DocumentNode::entries() const {
  if (!is_table()) fail_expected("a table");
  return children;
}

void DocumentNode::for_each_leaf(
    const std::function<void(const std::string&, const DocumentNode&)>& visit) const {
  for (const DocumentNode& child : entries()) {
    if (!child.is_table()) {
      visit(child.key, child);
      continue;
    }
    child.for_each_leaf([&](const std::string& name, const DocumentNode& leaf) {
      visit(child.key + "." + name, leaf);
    });
  }
}

std::span<const DocumentNode> DocumentNode::one_or_more() const {
  return is_array() ? std::span(children) : std::span(this, 1);
}

std::span<const DocumentNode> DocumentNode::items_of(std::string_view name) const {
  const DocumentNode* entry = find(name);
  return entry != nullptr ? entry->one_or_more() : std::span<const DocumentNode>();
}

std::size_t DocumentNode::one_of(std::span<const std::string_view> words) const {
  const auto word = std::ranges::find(words, lowercase(scalar.or_empty<std::string>()));
  if (word != words.end()) return static_cast<std::size_t>(word - words.begin());
  std::string options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    options +=
        fmt::format("{}\"{}\"", i == 0 ? "" : (i + 1 < words.size() ? ", " : " or "), words[i]);
  }
  fail_expected(options);
}

void DocumentNode::allow_keys(std::string_view where,
                              std::span<const std::string_view> known) const {
  for (const DocumentNode& child : entries()) {
    if (std::ranges::count(known, child.key) > 0) continue;
    const std::vector<std::string> names(known.begin(), known.end());
    std::string hint = suggest(child.key, names);
    if (hint.empty()) hint = "; the keys here are " + join(names, ", ");
    child.fail(fmt::format("unknown key {} {}{}", quote(child.key), where, hint));
  }
}

}  // namespace winnow::config
