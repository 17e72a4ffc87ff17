// Turns a configuration into what its process needs: arguments, variables, a folder and files.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/base_config.h"
#include "config/document.h"
#include "config/environment.h"
#include "config/shell_script.h"
#include "config/tracker.h"
#include "model/objective.h"
#include "space/space.h"

namespace winnow::config {

class Command {
 public:
  /// Holds one entry of [templates].
  struct TemplateFile {
    std::string name;    // This is its path in the trial's folder.
    std::string source;  // This is the path that the sweep file gives.
    std::string origin;
    std::string digest;
    Template text;
  };

  /// Reads `command` or `function`, `workdir`, `shared`, `[env]`, `[templates]`, `base_config`,
  /// `metrics.file` and the tracker's table. Throws InputError.
  Command(const DocumentNode& document, const space::Space& space,
          std::span<const Objective> objectives, const LoadContext& context,
          std::vector<std::string>& warnings);

  /// For a function, returns the `winnow call` that does the same.
  [[nodiscard]] std::vector<std::string> argv(const Bindings& bindings) const;
  /// Returns "NAME=value" for the tracker's variables and for each entry of [env].
  [[nodiscard]] std::vector<std::string> variables(const Bindings& bindings) const;
  /// Returns the function with the entries of [env] that its import needs, and the others' names.
  [[nodiscard]] protocol::Function function_for(const Table& params) const;
  /// Returns the folder where every trial runs, or the base of a `workdir` with placeholders.
  [[nodiscard]] std::string working_folder() const;
  /// Returns an absolute path. Pass `node_folder` if the node has the working folder elsewhere.
  [[nodiscard]] std::string workdir(const Bindings& bindings,
                                    const std::string& node_folder = "") const;

  /// Returns the files that hold the parameters, and the rendered templates.
  [[nodiscard]] std::vector<protocol::File> files(const Bindings& bindings) const;
  /// Returns the names of those files, except that of {@config} without a `base_config`.
  [[nodiscard]] std::vector<std::string> file_names() const;
  /// Returns a path from the trial's working folder, or nothing if the sweep has no metrics file.
  [[nodiscard]] std::string metrics_file(const Bindings& bindings) const;
  /// Holds unless the sweep states a `workdir`.
  [[nodiscard]] bool has_private_folders() const { return has_private_folders_; }
  /// Returns the paths that all trials use in place, from the working folder.
  [[nodiscard]] const std::vector<std::string>& shared() const { return shared_; }

  [[nodiscard]] const std::optional<protocol::Function>& function() const { return function_; }
  [[nodiscard]] const std::optional<TrackerSettings>& tracker() const { return tracker_; }
  [[nodiscard]] const std::optional<BaseConfig>& base_config() const { return base_config_; }
  [[nodiscard]] std::string_view config_name() const {
    return base_config_ ? std::string_view(base_config_->file_name()) : kConfigName;
  }
  [[nodiscard]] const KeyPaths& key_paths() const { return key_paths_; }
  [[nodiscard]] const std::vector<TemplateFile>& templates() const { return templates_; }
  [[nodiscard]] bool shares_metrics_file() const;
  [[nodiscard]] bool uses(const Placeholder& placeholder) const {
    return used_.contains(placeholder);
  }
  /// Returns the parameters that no placeholder passes, even through one computed from them.
  [[nodiscard]] std::vector<std::string> unpassed_params(const space::Space& space) const;
  /// Throws InputError unless the script can be left to its own default for each parameter that the
  /// baseline lacks.
  void check_lacking(const DocumentNode& place, const Table& baseline,
                     const space::Space& space) const;
  [[nodiscard]] const Spellings& spellings() const { return spellings_; }
  /// Returns the style of each parameter whose booleans are not passed in the default way.
  [[nodiscard]] Table changed_booleans() const;
  [[nodiscard]] bool is_shell_text() const { return script_.has_value(); }
  /// Returns the program that every trial starts with, if that can be told from the text.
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
  void read_base_config(const DocumentNode& key, const space::Space& space);
  void read_shared(const DocumentNode& shared);
  void read_template(const std::string& name, const DocumentNode& node);
  void check_template_names() const;

  LoadContext context_;
  std::vector<std::string> names_;
  KeyPaths key_paths_;
  Spellings spellings_;
  std::optional<protocol::Function> function_;
  std::optional<TrackerSettings> tracker_;
  std::vector<TrackerFile> tracker_files_;
  std::vector<Template> words_;
  std::optional<ShellScript> script_;
  std::optional<std::string> program_;
  std::vector<EnvEntry> env_;
  bool has_private_folders_ = true;
  std::vector<std::string> shared_;
  Template workdir_;
  std::vector<TemplateFile> templates_;
  std::optional<BaseConfig> base_config_;
  std::size_t template_bytes_ = 0;
  std::optional<Template> metrics_file_;
  std::multiset<Placeholder> used_;
};

}  // namespace winnow::config
