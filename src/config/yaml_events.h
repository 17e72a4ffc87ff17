// Runs the YAML parser over a text, and words its errors.
#pragma once

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/node/node.h>  // Without it, clang-tidy reports a misplaced declaration.

#include <string>

namespace winnow::config {

class YamlHandler : public YAML::EventHandler {
 public:
  /// Returns the line of the last event.
  [[nodiscard]] virtual int line() const = 0;
  /// Returns the line where the innermost list or map starts.
  [[nodiscard]] virtual int open_line() const = 0;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
};

/// Takes what `decode_file` returns, and the file's printable name. Throws InputError with a line.
void read_yaml_events(const std::string& text, const std::string& name, YamlHandler& handler);

}  // namespace winnow::config
