// A NodeSet finds its lowest member without looking at the others. It has a bit for each node, and
// a summary bit for each 64 nodes.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/ids.h"

namespace winnow::schedule {

class NodeSet {
 public:
  /// Makes room for ids below `nodes`.
  void grow(std::size_t nodes) {
    words_.resize((nodes / kBits) + 1);
    summary_.resize((words_.size() / kBits) + 1);
  }

  void insert(NodeId node) {
    const std::size_t word = node.index() / kBits;
    words_[word] |= bit(node.index());
    summary_[word / kBits] |= bit(word);
  }

  void erase(NodeId node) {
    const std::size_t word = node.index() / kBits;
    words_[word] &= ~bit(node.index());
    if (words_[word] == 0) summary_[word / kBits] &= ~bit(word);
  }

  [[nodiscard]] std::optional<NodeId> first() const {
    for (std::size_t i = 0; i < summary_.size(); ++i) {
      if (summary_[i] == 0) continue;
      const std::size_t word = (i * kBits) + lowest(summary_[i]);
      return NodeId{static_cast<std::int64_t>((word * kBits) + lowest(words_[word]))};
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kBits = 64;

  static std::uint64_t bit(std::size_t position) { return std::uint64_t{1} << (position % kBits); }
  static std::size_t lowest(std::uint64_t word) {
    return static_cast<std::size_t>(std::countr_zero(word));
  }

  std::vector<std::uint64_t> words_;
  std::vector<std::uint64_t> summary_;
};

}  // namespace winnow::schedule
