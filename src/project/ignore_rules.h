// Says which paths are part of a project: in git, those that are tracked or not ignored, and
// elsewhere, those that are not hidden.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::project {

class IgnoreRules {
 public:
  enum class Basis : std::uint8_t {
    kNames,
    kGit,
    kUnusableGit,  // What git would ignore is unknown, so only code counts.
  };

  /// Finds the project to which this absolute folder belongs. With `may_look_above` that is the
  /// whole repository, unless it is the home folder or ignores this one.
  IgnoreRules(const std::string& folder, bool may_look_above);
  /// Takes the folder as it is, without asking git.
  explicit IgnoreRules(std::string folder) : root_(std::move(folder)) {}

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] Basis basis() const { return basis_; }
  /// Returns why git is unusable.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  // Paths start at the root.

  [[nodiscard]] bool is_ignored(std::string_view path, bool is_folder) const;
  /// Returns whether git knows of code at any depth in the folder.
  [[nodiscard]] bool has_code(const std::string& folder) const {
    return code_folders_.contains(folder);
  }
  /// Adds the files of a submodule, or of a repository that lies in this one.
  void add_repository(const std::string& folder);

 private:
  bool list(const std::string& folder);

  std::string root_;
  Basis basis_ = Basis::kNames;
  std::string problem_;
  std::vector<std::string> files_;  // These are sorted.
  std::set<std::string> code_folders_;
};

}  // namespace winnow::project
