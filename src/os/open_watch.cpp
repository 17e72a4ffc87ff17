#include "os/open_watch.h"

#include <sys/inotify.h>

#include <array>
#include <cstring>

#include "os/files.h"

namespace winnow::os {

OpenWatch::OpenWatch(const std::string& root, const std::vector<std::string>& folders)
    : events_(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  for (const std::string& folder : folders) {
    const int watch = ::inotify_add_watch(events_.get(), resolve(root, folder).c_str(), IN_OPEN);
    if (watch < 0) events_.close();
    folders_[watch] = folder;
  }
}

std::optional<std::vector<std::string>> OpenWatch::take() {
  if (!events_) return std::nullopt;
  std::vector<std::string> paths;
  bool is_complete = true;
  std::array<char, 16384> buffer{};
  while (const std::size_t count = read_some(events_.get(), buffer).value_or(0)) {
    for (std::size_t at = 0; at < count;) {
      inotify_event event{};
      std::memcpy(&event, &buffer.at(at), sizeof event);
      at += sizeof event;
      if ((event.mask & IN_Q_OVERFLOW) != 0) is_complete = false;
      if (event.len > 0) paths.push_back(resolve(folders_[event.wd], &buffer.at(at)));
      at += event.len;
    }
  }
  return is_complete ? std::optional(std::move(paths)) : std::nullopt;
}

}  // namespace winnow::os
