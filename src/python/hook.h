// The hook is a `sitecustomize` module, which each Python process of a trial runs as it starts.
#pragma once

#include <string>
#include <vector>

#include "os/fd.h"

namespace winnow::python {

class Hook {
 public:
  /// Writes the modules below `parent`, unless they are there. Throws SystemError.
  explicit Hook(const std::string& parent);

  /// Adds a PYTHONPATH that has the hook in front of what the process would otherwise get.
  void add_to(std::vector<std::string>& variables) const;

 private:
  std::string folder_;
  os::Fd held_;
};

/// Returns the value that a process with these added variables gets, or "".
std::string value_of(const std::string& name, const std::vector<std::string>& variables);

}  // namespace winnow::python
