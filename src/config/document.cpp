#include "config/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace winnow::config {
namespace {

void name_items(DocumentNode& node, const std::string& key) {
  node.key = key;
  if (node.kind != DocumentNode::Kind::kArray) return;
  for (DocumentNode& item : node.children) name_items(item, key);
}

}  // namespace

DocumentNode scalar_node(Value value, std::string origin) {
  return {
      .kind = DocumentNode::Kind::kScalar, .origin = std::move(origin), .scalar = std::move(value)};
}

const DocumentNode* DocumentNode::find(std::string_view name) const {
  const auto child = std::ranges::find(children, name, &DocumentNode::key);
  return is_table() && child != children.end() ? &*child : nullptr;
}

void DocumentNode::set(std::span<const std::string> path, DocumentNode value) {
  if (path.empty()) {
    name_items(value, key);
    *this = std::move(value);
  } else if (kind == Kind::kArray && children.size() == 1 && children[0].is_table()) {
    children[0].set(path, std::move(value));  // the only [[objective]] or [[pool]]
  } else if (is_table()) {
    const auto known = std::ranges::find(children, path[0], &DocumentNode::key);
    DocumentNode& child =
        known != children.end()
            ? *known
            : children.emplace_back(DocumentNode{.origin = value.origin, .key = path[0]});
    child.set(path.subspan(1), std::move(value));
  } else {
    value.fail(
        fmt::format("{} is not one table, so {} cannot be set in it", quote(key), quote(path[0])));
  }
}

Value DocumentNode::plain() const {
  if (kind == Kind::kScalar) return scalar;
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

void DocumentNode::expected(std::string_view what) const {
  std::string found = kind == Kind::kScalar ? to_text(scalar) : (is_table() ? "a table" : "a list");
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
  if (content == nullptr) expected("text in quotes");
  return *content;
}

bool DocumentNode::flag() const {
  const auto* content = scalar.get<bool>();
  if (content == nullptr) expected("true or false");
  return *content;
}

const Value& DocumentNode::number() const {
  if (!scalar.number()) expected("a number");
  return scalar;
}

std::int64_t DocumentNode::integer(std::int64_t least) const {
  auto whole = exact_integer(scalar.number().value_or(0.5));
  if (const auto* exact = scalar.get<std::int64_t>()) whole = *exact;
  if (!whole) expected("a whole number");
  if (*whole < least) expected(fmt::format("at least {}", least));
  return *whole;
}

Amount DocumentNode::amount() const {
  const double real = number().number().value_or(0);
  if (!(real >= 0 && real <= Amount::kLargest)) expected("from 0 to a billion");
  const Amount rounded = Amount::at_most(real);
  if (real > 0 && rounded.units == 0) expected("at least 0.0001");
  return rounded;
}

Bytes DocumentNode::size() const {
  return locating([&] { return parse_size(to_text(plain())); }, key + ": ");
}

Seconds DocumentNode::duration() const {
  return locating([&] { return parse_duration(to_text(plain())); }, key + ": ");
}

const std::vector<DocumentNode>& DocumentNode::entries() const {
  if (!is_table()) expected("a table");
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
  return kind == Kind::kArray ? std::span(children) : std::span(this, 1);
}

std::size_t DocumentNode::one_of(std::span<const std::string_view> words) const {
  const auto word = std::ranges::find(words, lowercase(scalar.or_empty<std::string>()));
  if (word != words.end()) return static_cast<std::size_t>(word - words.begin());
  std::string options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    options +=
        fmt::format("{}\"{}\"", i == 0 ? "" : (i + 1 < words.size() ? ", " : " or "), words[i]);
  }
  expected(options);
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
