#include "config/yaml_tree.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/number.h"
#include "base/text.h"
#include "config/toml.h"
#include "config/yaml_events.h"

namespace winnow::config {

struct YamlTree::Node {
  enum class Kind : std::uint8_t { kScalar, kList, kMap };
  struct Child {
    std::shared_ptr<Node> key;  // An item of a list has none.
    std::shared_ptr<Node> value;
    bool is_alias = false;
  };

  Kind kind = Kind::kScalar;
  std::string tag{};  // It is "?" for a plain scalar, and "!" for a quoted one.
  std::string text{};
  std::vector<Child> children{};
  YAML::anchor_t anchor = 0;
  std::string parameter{};
  // These are with its aliases expanded.
  std::size_t size = 1;
  std::size_t height = 1;
};

namespace {

using Node = YamlTree::Node;
using Kind = Node::Kind;

constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";
constexpr std::size_t kSizeOfValue = 64;

bool is_merge(const Node::Child& child) {
  return child.key != nullptr && child.key->text == "<<" && child.key->tag == "?";
}

class Builder final : public YamlHandler {
 public:
  explicit Builder(std::string name) : name_(std::move(name)) {}

  std::shared_ptr<Node> take() { return std::move(root_); }
  [[nodiscard]] int line() const override { return line_; }
  [[nodiscard]] int open_line() const override { return open_.empty() ? line_ : open_.back().line; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) OnScalar(mark, "?", anchor, "null");
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    line_ = mark.line + 1;
    if (!is_utf8(text))
      fail(quote(text) + " has an escape that cannot be read; write the character");
    add(std::make_shared<Node>(
        Node{.tag = tag, .text = text, .anchor = anchor, .size = kSizeOfValue + text.size()}));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto known = anchors_.find(anchor);
    if (known == anchors_.end()) fail("this alias is part of what it stands for");
    add(known->second, true);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, {.kind = Kind::kList, .tag = tag, .anchor = anchor, .size = kSizeOfValue});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, {.kind = Kind::kMap, .tag = tag, .anchor = anchor, .size = kSizeOfValue});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    std::shared_ptr<Node> node;
    int line = 1;
    std::shared_ptr<Node> key{};  // This key awaits its value.
  };

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("{}:{}: {}", name_, line_, problem));
  }

  void open(const YAML::Mark& mark, Node node) {
    line_ = mark.line + 1;
    if (open_.size() >= kMaxDepth) fail(fmt::format("values may nest {} deep at most", kMaxDepth));
    open_.push_back({std::make_shared<Node>(std::move(node)), line_});
  }

  void close() {
    const std::shared_ptr<Node> node = std::move(open_.back().node);
    open_.pop_back();
    add(node);
  }

  void add(const std::shared_ptr<Node>& node, bool is_alias = false) {
    if (node->anchor != 0) anchors_[node->anchor] = node;
    if (open_.empty()) {
      if (std::exchange(root_, node) != nullptr) fail("the file has a second document");
      return;
    }
    Open& parent = open_.back();
    parent.node->size += node->size;
    parent.node->height = std::max(parent.node->height, node->height + 1);
    if (parent.node->size > 4 * kMaxFileSize || parent.node->height > kMaxDepth + 1)
      fail("with its aliases expanded, the file is too large or too deep");
    if (parent.node->kind == Kind::kMap && parent.key == nullptr) {
      if (node->kind != Kind::kScalar)
        fail("a key must be text; put quotes around text that has braces or brackets");
      parent.key = std::make_shared<Node>(Node{.tag = node->tag, .text = node->text});
      return;
    }
    parent.node->children.push_back({std::exchange(parent.key, nullptr), node, is_alias});
  }

  std::string name_;
  std::shared_ptr<Node> root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, std::shared_ptr<Node>> anchors_;
  int line_ = 1;
};

// Returns a map's entries by key. Its own last one wins, and then the first that is merged.
std::map<std::string, const Node::Child*> entries_of(const Node& map) {
  std::map<std::string, const Node::Child*> entries;
  std::vector<const Node*> merged;
  for (const Node::Child& child : map.children) {
    if (!is_merge(child)) {
      entries[child.key->text] = &child;
    } else if (child.value->kind == Kind::kList) {
      for (const Node::Child& item : child.value->children) merged.push_back(item.value.get());
    } else {
      merged.push_back(child.value.get());
    }
  }
  for (const Node* other : merged) {
    if (other->kind == Kind::kMap) entries.merge(entries_of(*other));
  }
  return entries;
}

Value content_of(const Node& node) {
  if (node.kind == Kind::kScalar)
    return node.tag.size() > 1 ? node.tag + " " + node.text : node.text;
  if (node.kind == Kind::kList) {
    List items;
    for (const Node::Child& child : node.children) items.push_back(content_of(*child.value));
    return items;
  }
  Table table;
  auto entries = entries_of(node);
  for (const Node::Child& child : node.children) {
    if (const auto own = entries.extract(child.key->text))
      table.emplace_back(own.key(), content_of(*own.mapped()->value));
  }
  for (const auto& [key, child] : entries) table.emplace_back(key, content_of(*child->value));
  return table;
}

// Returns the child, which is then the node's own and no longer shared with another place.
Node& own_child(Node& node, const std::string& key) {
  std::vector<Node::Child>& children = node.children;
  auto index = static_cast<std::size_t>(parse_integer(key).value_or(0));
  if (node.kind == Kind::kMap) {
    const Node::Child* entry = entries_of(node).at(key);
    index = static_cast<std::size_t>(
        std::ranges::find_if(children, [&](auto& one) { return &one == entry; }) -
        children.begin());
    if (index == children.size()) children.push_back({entry->key, entry->value, true});
  }
  Node::Child& child = children.at(index);
  if (std::exchange(child.is_alias, false)) {
    child.value = std::make_shared<Node>(*child.value);
    child.value->anchor = 0;
    for (Node::Child& inner : child.value->children) inner.is_alias = true;
  }
  return *child.value;
}

std::string quoted(const std::string& text) {
  YAML::Emitter out;
  out << YAML::DoubleQuoted << text;
  return {out.c_str(), out.size()};
}

std::string flow_text(const Value& value) {
  if (const auto* text = value.get<std::string>()) return quoted(*text);
  if (std::isinf(value.number().value_or(0))) return value.number() > 0 ? ".inf" : "-.inf";
  std::vector<std::string> items;
  for (const Value& item : value.or_empty<List>()) items.push_back(flow_text(item));
  for (const auto& [key, item] : value.or_empty<Table>())
    items.push_back(quoted(key) + ": " + flow_text(item));
  if (value.get<List>() != nullptr) return "[" + join(items, ", ") + "]";
  return value.get<Table>() != nullptr ? "{" + join(items, ", ") + "}" : to_text(value);
}

// Returns the tag and a space, or nothing.
std::string tag_text(const std::string& tag) {
  if (tag.size() <= 1) return "";
  if (tag.starts_with(kStandardTag)) return "!!" + tag.substr(kStandardTag.size()) + " ";
  return tag.starts_with('!') ? tag + " " : "!<" + tag + "> ";
}

std::string scalar_text(const Node& node) {
  // Some text is plain only between brackets. Any reader takes that for text.
  static const RE2 needs_quotes(R"((?s)|[-?:]( .*)?|.*(:|\n.*)|(---|\.\.\.).*)");
  if (node.tag == "?" && !RE2::FullMatch(node.text, needs_quotes)) return node.text;
  const bool is_only_tag = node.text.empty() && node.tag.size() > 1 && node.tag.starts_with('!');
  return tag_text(node.tag) + (is_only_tag ? "" : quoted(node.text));
}

class Writer {
 public:
  explicit Writer(const Table& params) : params_(params) {}

  // Writes what follows a colon or a dash, to the end of its last line.
  void write(const Node& node, const std::string& indent) {
    if (node.anchor != 0) {
      const bool is_first = written_.insert(node.anchor).second;
      out += fmt::format(" {}a{}{}", is_first ? '&' : '*', node.anchor, is_first ? "" : "\n");
      if (!is_first) return;
    }
    if (const Value* value = node.parameter.empty() ? nullptr : find(params_, node.parameter)) {
      // A list keeps a tag such as !!python/tuple.
      const bool is_alike = (node.kind == Kind::kList && value->get<List>() != nullptr) ||
                            (node.kind == Kind::kMap && value->get<Table>() != nullptr);
      out += " " + (is_alike ? tag_text(node.tag) : "") + flow_text(*value) + "\n";
    } else if (node.kind == Kind::kScalar) {
      out += " " + scalar_text(node) + "\n";
    } else if (node.children.empty()) {
      out += " " + tag_text(node.tag) + (node.kind == Kind::kList ? "[]\n" : "{}\n");
    } else {
      out += node.tag.size() > 1 ? " " + std::string(trim(tag_text(node.tag))) + "\n" : "\n";
      write_children(node, indent);
    }
  }

  void write_children(const Node& node, const std::string& indent) {
    for (const Node::Child& child : node.children) {
      out += indent + (child.key != nullptr ? scalar_text(*child.key) + ":" : "-");
      write(*child.value, indent + "  ");
    }
  }

  std::string out;

 private:
  const Table& params_;
  std::set<YAML::anchor_t> written_;
};

}  // namespace

YamlTree::YamlTree(const std::string& text, const std::string& name) {
  Builder builder(name);
  read_yaml_events(text, name, builder);
  root_ = builder.take();
  if (root_ == nullptr || root_->kind == Kind::kScalar || root_->children.empty())
    throw InputError(name + ": the file has no keys");
  // The parser was given a last line ending, which a block of text at the very end has taken.
  Node* last = root_.get();
  while (!last->children.empty()) last = last->children.back().value.get();
  const std::string ending = std::string(trim(text.substr(text.rfind('\n') + 1))) + "\n";
  if (ending.size() > 1 && last->text.ends_with(ending)) last->text.pop_back();
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with('#')) break;
    header_.append(line).append("\n");
  }
}

Value YamlTree::content() const {
  return content_of(*root_);
}

void YamlTree::bind(const std::string& parameter, std::span<const std::string> path) {
  Node* node = root_.get();
  for (const std::string& key : path) node = &own_child(*node, key);
  node->parameter = parameter;
}

std::string YamlTree::write(const Table& params) const {
  Writer writer(params);
  writer.write_children(*root_, "");
  return header_ + (root_->tag.size() > 1 ? "--- " + tag_text(root_->tag) + "\n" : "") + writer.out;
}

}  // namespace winnow::config
