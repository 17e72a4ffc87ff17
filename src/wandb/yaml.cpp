#include "wandb/yaml.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "config/toml.h"
#include "config/yaml_events.h"
#include "wandb/scalars.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;
using config::kMaxDepth;

// These two limits apply after aliases are expanded.
constexpr std::size_t kMaxValues = 250'000;
constexpr std::size_t kMaxText = 4 * config::kMaxFileSize;

// Holds a node and what it costs to copy.
struct Subtree {
  DocumentNode node;
  std::string as_key{};  // A key uses the scalar as it was written.
  std::size_t values = 1;
  std::size_t text = 0;
  std::size_t height = 0;
};

struct OpenContainer {
  Subtree subtree;
  YAML::anchor_t anchor = 0;
  int line = 1;
  std::optional<Subtree> key{};  // This key awaits its value.
  std::unordered_map<std::string, std::size_t> positions{};
  std::vector<DocumentNode> merged{};
};

class Builder final : public config::YamlHandler {
 public:
  Builder(std::string_view text, std::string name, std::vector<std::string>& warnings)
      : source_(text), name_(std::move(name)), warnings_(warnings), root_{.origin = name_ + ":1"} {}

  DocumentNode take() { return std::move(root_); }
  [[nodiscard]] int line() const override { return line_; }
  [[nodiscard]] int open_line() const override { return open_.empty() ? line_ : open_.back().line; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const DocumentNode node = config::scalar_node({}, origin(mark));
    const auto at = std::min(static_cast<std::size_t>(mark.pos), source_.size());
    if (!open_.empty() && !open_.back().subtree.node.is_table() &&
        source_.substr(at).starts_with(','))
      node.fail("there is no value before this comma");
    add(counted({node, "null"}), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    DocumentNode node = config::scalar_node(text, origin(mark));
    if (text.find('\0') != std::string::npos || !is_utf8(text))
      node.fail(quote(text) + " has a character that no program could receive");
    if (!awaits_key()) node.scalar = node.with_origin([&] { return read_scalar(text, tag); });
    // W&B's agent reads the command only once.
    if (!awaits_key() && !is_in_command()) node.scalar = reread_as_service(node.scalar);
    if (tag == "?" && (text.starts_with("“") || text.starts_with("‘") || text.starts_with("−"))) {
      warn(node, quote(text) + " is text that starts with a curly quote or a long dash");
    }
    add(counted({std::move(node), text, 1, text.size()}), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const DocumentNode place{.origin = origin(mark)};
    const auto known = anchors_.find(anchor);
    if (known == anchors_.end()) place.fail("this alias is part of what it stands for");
    count_against_limits(known->second, place);
    add(known->second, 0);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(DocumentNode::Kind::kArray, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(DocumentNode::Kind::kInline, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  std::string origin(const YAML::Mark& mark) {
    line_ = mark.line + 1;
    return fmt::format("{}:{}", name_, line_);
  }

  void warn(const DocumentNode& place, const std::string& text) {
    constexpr std::size_t kMaxWarnings = 20;
    if (warnings_.size() < kMaxWarnings) warnings_.push_back(place.origin + ": " + text);
  }

  [[nodiscard]] bool is_in_command() const {
    if (open_.empty()) return false;
    const std::optional<Subtree>& key = open_[0].key;
    return key && key->as_key == "command";
  }

  [[nodiscard]] bool awaits_key() const {
    return !open_.empty() && open_.back().subtree.node.is_table() && !open_.back().key;
  }

  void count_against_limits(const Subtree& subtree, const DocumentNode& place) {
    values_ += subtree.values;
    text_ += subtree.text;
    if (values_ > kMaxValues || text_ > kMaxText) {
      place.fail(fmt::format("with its aliases expanded, a file may have {} values and {} at most",
                             format_count(kMaxValues), format_size(kMaxText)));
    }
    if (open_.size() + subtree.height > kMaxDepth)
      place.fail(fmt::format("values may nest {} deep at most", kMaxDepth));
  }

  Subtree counted(Subtree subtree) {
    count_against_limits(subtree, subtree.node);
    return subtree;
  }

  void open(DocumentNode::Kind kind, const YAML::Mark& mark, const std::string& tag,
            YAML::anchor_t anchor) {
    const DocumentNode node{.kind = kind, .origin = origin(mark)};
    if (tag.size() > 1 && tag != "tag:yaml.org,2002:map" && tag != "tag:yaml.org,2002:seq")
      node.fail("W&B does not read the tag " + quote(tag));
    open_.push_back({counted({.node = node, .height = 1}), anchor, line_});
  }

  void close() {
    OpenContainer done = std::move(open_.back());
    open_.pop_back();
    // A map's own keys win over merged ones, and of those the first.
    for (DocumentNode& entry : done.merged) {
      if (done.positions.emplace(entry.key, 0).second)
        done.subtree.node.children.push_back(std::move(entry));
    }
    add(std::move(done.subtree), done.anchor);
  }

  void add(Subtree subtree, YAML::anchor_t anchor) {
    if (anchor != 0) anchors_.insert_or_assign(anchor, subtree);
    if (open_.empty()) {
      take_root(std::move(subtree.node));
      return;
    }
    OpenContainer& parent = open_.back();
    parent.subtree.values += subtree.values;
    parent.subtree.text += subtree.text;
    parent.subtree.height = std::max(parent.subtree.height, subtree.height + 1);
    if (!parent.subtree.node.is_table()) {
      parent.subtree.node.children.push_back(std::move(subtree.node));
    } else if (const auto key = std::exchange(parent.key, std::nullopt)) {
      add_entry(parent, *key, std::move(subtree.node));
    } else {
      if (!subtree.node.is_scalar())
        subtree.node.fail("a key must be text; put quotes around text that has braces or brackets");
      parent.key = std::move(subtree);
    }
  }

  void take_root(DocumentNode node) {
    if (node.is_scalar() && node.scalar.is_null()) return;
    if (std::exchange(has_root_, true)) node.fail("a second document starts here; W&B reads one");
    root_ = std::move(node);
  }

  void add_entry(OpenContainer& map, const Subtree& key, DocumentNode value) {
    if (key.as_key == "<<") {
      for (const DocumentNode& source : value.one_or_more()) {
        if (!source.is_table()) key.node.fail("'<<' merges only maps");
        std::ranges::copy(source.children, std::back_inserter(map.merged));
      }
      return;
    }
    value.set_key(key.as_key);
    value.origin = key.node.origin;
    std::vector<DocumentNode>& entries = map.subtree.node.children;
    const auto [position, is_new] = map.positions.emplace(key.as_key, entries.size());
    if (is_new) {
      entries.push_back(std::move(value));
      return;
    }
    warn(value, fmt::format("{} replaces the one at {}", quote(key.as_key),
                            entries[position->second].origin));
    entries[position->second] = std::move(value);
  }

  std::string_view source_;
  std::string name_;
  std::vector<std::string>& warnings_;
  DocumentNode root_;
  bool has_root_ = false;
  std::vector<OpenContainer> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  std::size_t values_ = 0;
  std::size_t text_ = 0;
  int line_ = 1;
};

}  // namespace

DocumentNode parse_yaml(std::string_view bytes, const std::string& file_name,
                        std::vector<std::string>& warnings) {
  const std::string name = printable(file_name);
  const std::string text = config::decode_file(bytes, name);
  Builder builder(text, name, warnings);
  config::read_yaml_events(text, name, builder);
  return builder.take();
}

}  // namespace winnow::wandb
