#include "run/wandb_file.h"

#include <algorithm>
#include <filesystem>

#include "os/disk.h"
#include "os/files.h"
#include "run/load_sweep.h"

namespace winnow::run {

wandb::Translation translate_file(const Source& source, const config::LoadContext& context) {
  const std::string file = source.file.value_or("");
  wandb::Translation translation =
      wandb::translate(context.read_file(file), file, source.flags, context, load_pools(source));
  const auto names_a_file_in = [&](const std::string& folder) {
    return std::ranges::any_of(translation.words, [&](const std::string& word) {
      return !word.starts_with('/') && os::file_size(os::resolve(folder, word));
    });
  };
  const std::string beside = std::filesystem::path(file).parent_path();
  if (translation.document.find("workdir") == nullptr && !beside.empty() && !names_a_file_in(".") &&
      names_a_file_in(beside)) {
    translation.document.set(std::array<std::string, 1>{"workdir"},
                             config::scalar_node(beside, translation.document.origin));
  }
  return translation;
}

}  // namespace winnow::run
