// How a configuration becomes a process: its arguments, its own variables and its folder.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/document.h"
#include "config/shell_script.h"
#include "config/template.h"

namespace winnow::config {

class Command {
 public:
  /// Reads `command`, `workdir` and `[env]`. Throws InputError.
  Command(const Node& document, std::span<const std::string> names, std::string base_folder);

  [[nodiscard]] std::vector<std::string> argv(const Bindings& bindings) const;
  /// "NAME=value" for each entry of [env].
  [[nodiscard]] std::vector<std::string> variables(const Bindings& bindings) const;
  /// Where every trial runs; or, if `workdir` has placeholders, where that starts from.
  [[nodiscard]] std::string working_folder() const;
  /// Absolute. On a node that has the working folder elsewhere, pass that.
  [[nodiscard]] std::string workdir(const Bindings& bindings,
                                    const std::string& stand_in = "") const;

  [[nodiscard]] bool uses(Builtin builtin) const;
  [[nodiscard]] bool passes_parameters() const;
  [[nodiscard]] bool is_shell_text() const { return script_.has_value(); }
  /// The program that every trial starts with, if that can be told from the text.
  [[nodiscard]] const std::optional<std::string>& program() const { return program_; }
  [[nodiscard]] const Template& workdir_template() const { return workdir_; }

 private:
  Template parse(const Node& node, const std::string& text, std::span<const std::string> names);
  void read_array(const Node& command, std::span<const std::string> names);
  void read_script(const Node& command, std::span<const std::string> names);
  void read_env(const Node& env, std::span<const std::string> names);

  std::vector<Template> words_;
  std::optional<ShellScript> script_;
  std::optional<std::string> program_;
  std::vector<std::pair<std::string, Template>> env_;
  Template workdir_;
  std::string base_folder_;
  std::vector<Placeholder> used_;
};

}  // namespace winnow::config
