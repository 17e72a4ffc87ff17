// Lays the parameters over the program's own configuration file, which `base_config` names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/load_context.h"
#include "config/value_spans.h"
#include "config/yaml_tree.h"
#include "space/space.h"

namespace winnow::config {

class BaseConfig {
 public:
  /// The file must have each parameter, except those that are `optional`. Throws InputError.
  BaseConfig(const DocumentNode& key, const space::Space& space,
             std::span<const std::string> optional, const LoadContext& context);

  /// Returns the name of the result in a trial's folder.
  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  /// Where a parameter is absent, the file's own value stays.
  [[nodiscard]] std::string render(const Table& params) const;
  /// Returns the file's values by their dotted paths, without secrets. Comments and layout make no
  /// difference to them.
  [[nodiscard]] const Table& values() const { return values_; }

 private:
  struct Replacement {
    TextSpan span;
    std::string parameter;
  };

  Value parse(const std::string& name);
  void bind(const DocumentNode& key, std::span<const space::Parameter* const> parameters,
            std::span<const ValuePath> paths);
  [[nodiscard]] bool is_toml() const { return file_name_.ends_with(".toml"); }

  std::string file_name_;
  std::string text_;
  std::optional<YamlTree> yaml_;
  std::vector<Replacement> replacements_;  // They are in the order of the text.
  Table values_;
};

}  // namespace winnow::config
