// Holds a YAML file without giving its scalars a type. It can therefore be written again so that
// any reader, of whichever version of YAML, finds in it what it found before.
#pragma once

#include <memory>
#include <string>

#include "base/value.h"

namespace winnow::config {

class YamlTree {
 public:
  struct Node;

  /// Takes what `decode_file` returns, and the file's printable name. Throws InputError.
  YamlTree(const std::string& text, const std::string& name);

  /// Returns the content with aliases and merges expanded, and with each scalar as text.
  [[nodiscard]] Value content() const;
  /// Has `write` put the parameter in place of the value at this path, which `content` must have.
  /// The aliases of that value follow it. Where the path leads through an alias, only that changes.
  void bind(const std::string& parameter, std::span<const std::string> path);
  [[nodiscard]] std::string write(const Table& params) const;

 private:
  std::shared_ptr<Node> root_;
  std::string header_;  // These are the comments at the top, which some readers act on.
};

}  // namespace winnow::config
