// How a configuration becomes a process: its arguments, its own variables, its folder and files.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/document.h"
#include "config/load_context.h"
#include "config/shell_script.h"
#include "config/template.h"
#include "model/objective.h"
#include "protocol/messages.h"
#include "space/space.h"

namespace winnow::config {

class Command {
 public:
  /// One entry of [templates].
  struct TemplateFile {
    std::string name;    // in the trial's folder
    std::string source;  // as written
    std::string digest;
    Template text;
  };

  /// Reads `command` or `function`, `workdir`, `[env]`, `[templates]`, `[wandb]` and
  /// `metrics.file`. Throws InputError.
  Command(const DocumentNode& document, const space::Space& space,
          std::span<const Objective> objectives, const LoadContext& context,
          std::vector<std::string>& warnings);

  /// For a function, a `winnow call` that does the same.
  [[nodiscard]] std::vector<std::string> argv(const Bindings& bindings) const;
  /// "NAME=value" for each entry of [env], and for the file that W&B's client loads.
  [[nodiscard]] std::vector<std::string> variables(const Bindings& bindings) const;
  /// With those entries of [env] that it is imported under, and the names of the others.
  [[nodiscard]] protocol::Function function_for(const Table& params) const;
  /// Where every trial runs; or, if `workdir` has placeholders, where that starts from.
  [[nodiscard]] std::string working_folder() const;
  /// Absolute. On a node that has the working folder elsewhere, pass that.
  [[nodiscard]] std::string workdir(const Bindings& bindings,
                                    const std::string& stand_in = "") const;

  /// The templates filled in, and the files that hold the parameters.
  [[nodiscard]] std::vector<protocol::File> files(const Bindings& bindings) const;
  /// Their names, but for that of {@config}.
  [[nodiscard]] std::vector<std::string> file_names() const;
  /// Absolute; empty if there is none.
  [[nodiscard]] std::string metrics_file(const Bindings& bindings,
                                         const std::string& workdir) const;

  [[nodiscard]] const std::optional<protocol::Function>& function() const { return function_; }
  [[nodiscard]] const std::optional<protocol::Wandb>& wandb() const { return wandb_; }
  [[nodiscard]] const Paths& paths() const { return paths_; }
  [[nodiscard]] const std::vector<TemplateFile>& forms() const { return forms_; }
  [[nodiscard]] bool shares_metrics_file() const;
  [[nodiscard]] bool uses(const Placeholder& placeholder) const;
  /// The parameters that reach a trial by no placeholder, even through one that they decide.
  [[nodiscard]] std::vector<std::string> uncarried(const space::Space& space) const;
  [[nodiscard]] const Spellings& spellings() const { return spellings_; }
  /// The style of each parameter whose booleans it passes otherwise than it would by default.
  [[nodiscard]] Table changed_booleans() const;
  [[nodiscard]] bool is_shell_text() const { return script_.has_value(); }
  /// The program that every trial starts with, if that can be told from the text.
  [[nodiscard]] const std::optional<std::string>& program() const { return program_; }
  [[nodiscard]] const Template& workdir_template() const { return workdir_; }

 private:
  Template parse(const DocumentNode& node, const std::string& text);
  void read_command(const DocumentNode& document, const space::Space& space,
                    std::vector<std::string>& warnings);
  void read_array(const DocumentNode& command, const space::Space& space,
                  std::vector<std::string>& warnings);
  void read_script(const DocumentNode& command);
  /// Makes a Flag of `{name}` at this position if its booleans are flags. `before` is the argument
  /// that precedes it.
  void make_flag(const DocumentNode& node, Placeholder& placeholder, std::string_view before);
  void read_env(const DocumentNode& env);
  void read_wandb(const DocumentNode& table);
  void read_form(const std::string& name, const DocumentNode& node);

  LoadContext context_;
  std::vector<std::string> names_;
  Paths paths_;
  Spellings spellings_;
  std::optional<protocol::Wandb> wandb_;
  std::optional<protocol::Function> function_;
  std::vector<Template> words_;
  std::optional<ShellScript> script_;
  std::optional<std::string> program_;
  std::vector<std::pair<std::string, Template>> env_;
  Template workdir_;
  std::vector<TemplateFile> forms_;
  std::size_t form_bytes_ = 0;
  std::optional<Template> metrics_file_;
  std::set<Placeholder> used_;
};

}  // namespace winnow::config
