#include "project/trial_start.h"

#include "base/text.h"
#include "os/host.h"
#include "project/file_kinds.h"

namespace winnow::project {
namespace {

bool is_copied_code(const Layout& layout, std::string_view real) {
  const Item* item = find_item(layout, within(real, layout.top));
  return item != nullptr && item->kind == Item::Kind::kCopy && is_code_file(item->path);
}

// Inside a longer text, such as a shell's, a path is replaced only by one that needs no quotes.
std::string with_copies(const Tree& tree, std::string word) {
  const Layout& layout = tree.layout();
  const std::string project = below(layout.top, layout.project) + "/";
  for (std::size_t at = 0; (at = word.find(project, at)) != std::string::npos;) {
    const bool is_whole = at == 0 || (word[at - 1] == '=' && word.find(' ') > at);
    const bool is_apart =
        at == 0 || std::string_view(" \t\n=\"'").find(word[at - 1]) != std::string_view::npos;
    if (is_whole && is_copied_code(layout, word.substr(at)))
      return word.substr(0, at) + tree.path_of(within(word.substr(at), layout.top));
    std::string path =
        word.substr(at, word.find_first_of(" \t\n;&|)\"'", at + project.size()) - at);
    if (is_apart && is_copied_code(layout, path) && is_shell_safe(tree.path_of(""))) {
      const std::size_t length = path.size();
      path = tree.path_of(within(path, layout.top));
      word.replace(at, length, path);
    }
    at += path.size();
  }
  return word;
}

}  // namespace

void add_tree_variables(const Tree& tree, std::vector<std::string>& variables) {
  const Layout& layout = tree.layout();
  std::vector<std::string> added{"PWD=" + tree.start(),
                                 "WINNOW_PROJECT=" + below(layout.top, layout.project),
                                 "WINNOW_PROJECT_COPY=" + tree.path_of(layout.project)};
  // Otherwise `uv run` would install the copy into the project's own environment.
  for (std::string folder = layout.start; is_within(folder, layout.project) && !folder.empty();
       folder = folder_of(folder)) {
    if (find_item(layout, below(folder, "pyproject.toml")) == nullptr) continue;
    if (!os::variable("UV_PROJECT")) added.push_back("UV_PROJECT=" + below(layout.top, folder));
    break;
  }
  variables.insert(variables.begin(), added.begin(), added.end());
}

void use_copied_code(const Tree& tree, std::vector<std::string>& argv) {
  for (std::string& word : argv) word = with_copies(tree, std::move(word));
}

std::string with_original_paths(const Tree& tree, std::string_view text) {
  const std::string& top = tree.layout().top;
  return replace_all(text, tree.path_of("") + "/", top == "/" ? top : top + "/");
}

}  // namespace winnow::project
