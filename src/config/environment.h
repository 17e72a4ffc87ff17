// Reads [env], whose values may take those of the driver's own variables.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/template.h"

namespace winnow::config {

struct EnvEntry {
  std::string name;
  Template value;
  Template as_written;  // In this one, `${NAME}` is not expanded.

  /// Returns "NAME=value". Where the bindings hide secrets, that is as it was written, and a
  /// secret's value is a reference to a variable of its own name.
  [[nodiscard]] std::string render(const Bindings& bindings) const;
};

using ParseTemplate = std::function<Template(const DocumentNode&, const std::string&)>;

/// Throws InputError.
std::vector<EnvEntry> read_env(const DocumentNode& env, const LoadContext& context,
                               const ParseTemplate& parse);

}  // namespace winnow::config
