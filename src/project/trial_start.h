// Points a command at a tree in place of the project itself.
#pragma once

#include <string>
#include <vector>

#include "project/tree.h"

namespace winnow::project {

/// Puts these "NAME=value" entries before the others, so that the user's own win.
void add_tree_variables(const Tree& tree, std::vector<std::string>& variables);
/// Replaces each absolute path of a file of code in the project by that of its copy.
void use_copied_code(const Tree& tree, std::vector<std::string>& argv);
/// Does the reverse for any path, so that a traceback names files that the user can open.
std::string with_original_paths(const Tree& tree, std::string_view text);

}  // namespace winnow::project
