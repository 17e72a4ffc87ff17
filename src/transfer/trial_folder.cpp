#include "transfer/trial_folder.h"

#include <algorithm>

#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::transfer {

void prepare_trial_folder(const std::string& folder, bool starts_over) {
  if (os::make_folder(folder) || !starts_over || os::list_folder(folder).empty()) return;
  os::move_aside(folder);
  os::make_folder(folder);
}

std::int64_t last_change_in(const std::string& folder) {
  std::int64_t last = 0;
  for (const std::string& name : os::list_folder(folder)) {
    if (name.starts_with(kRecordPrefix)) continue;
    const std::string path = os::resolve(folder, name);
    const os::EntryStatus entry = os::entry_status(path).value_or(os::EntryStatus());
    const bool is_folder = entry.type == os::EntryStatus::Type::kFolder;
    last = std::max(last, is_folder ? last_change_in(path) : entry.modified_ns);
  }
  return last;
}

void place_file(const std::string& folder, const protocol::File& file) {
  const std::string path = folder + "/" + file.name;
  for (std::size_t end = folder.size(); (end = path.find('/', end + 1)) != std::string::npos;) {
    const std::string parent = path.substr(0, end);
    if (!os::is_real_folder(parent)) os::remove_file(parent);
    os::make_folder(parent);
  }
  // The file is renamed into place, since another worker may be reading it.
  const std::string draft = folder + "/." + os::unique_token();
  os::write_file(draft, file.content, file.content.starts_with("#!"));
  if (!os::rename_file(draft, path)) os::throw_errno("cannot write " + quote(path));
}

}  // namespace winnow::transfer
