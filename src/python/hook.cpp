#include "python/hook.h"

#include <fmt/core.h>

#include <ranges>

#include "base/digest.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "python/source.h"
#include "transfer/trial_folder.h"

namespace winnow::python {

Hook::Hook(const std::string& parent)
    : folder_(parent + "/python-" + Digest::of(kHook).hex().substr(0, 8)) {
  os::make_folder(folder_);
  const auto parts = split(kHook, '\f');
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) {
    const std::string name = std::string(parts[i]) + ".py";
    if (!os::exists(os::resolve(folder_, name)))
      transfer::place_file(folder_, {name, std::string(parts[i + 1])});
  }
  // A colon would cut the path in two in PYTHONPATH, so such a folder is named by a descriptor.
  if (folder_.find(':') == std::string::npos) return;
  held_ = os::open_to_read(folder_);
  folder_ = fmt::format("/proc/{}/fd/{}", os::process_id(), held_.get());
}

void Hook::add_to(std::vector<std::string>& variables) const {
  const std::string others = value_of("PYTHONPATH", variables);
  variables.push_back(fmt::format("PYTHONPATH={}{}{}", folder_, others.empty() ? "" : ":", others));
}

std::string value_of(const std::string& name, const std::vector<std::string>& variables) {
  for (const std::string& variable : std::views::reverse(variables)) {
    if (variable.starts_with(name) && variable[name.size()] == '=')
      return variable.substr(name.size() + 1);
  }
  return os::variable(name.c_str()).value_or("");
}

}  // namespace winnow::python
