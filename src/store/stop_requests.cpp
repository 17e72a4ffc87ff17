#include "store/stop_requests.h"

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"

namespace winnow::store {
namespace {

using Kind = StopRequest::Kind;

// A request to cancel a trial is named by the trial's id.
std::string file_name_of(const StopRequest& request) {
  if (request.kind == Kind::kCancel) return std::to_string(request.trial.value);
  return request.kind == Kind::kDrain ? "drain" : "stop";
}

}  // namespace

void post_request(const SweepPaths& paths, const StopRequest& request) {
  if (os::create_file(paths.requests() + "/" + file_name_of(request)) || errno == ENOENT) return;
  const std::string why = os::error_text(errno);
  throw StoreError("cannot leave a request in " + quote(paths.requests()) + ": " + why);
}

bool is_pending(const SweepPaths& paths, const StopRequest& request) {
  // A listing is fresh on a network file system, where the answer for one name may be cached.
  return std::ranges::count(os::list_folder(paths.requests()), file_name_of(request)) > 0;
}

std::vector<StopRequest> take_requests(const SweepPaths& paths) {
  std::vector<StopRequest> requests;
  for (const std::string& name : os::list_folder(paths.requests())) {
    if (name.find('.') != std::string::npos) continue;  // See edit_requests.h.
    if (name == "stop") requests.push_back({Kind::kStop});
    if (name == "drain") requests.push_back({Kind::kDrain});
    if (const auto id = parse_integer(name)) requests.push_back({Kind::kCancel, TrialId{*id}});
    os::remove_file(paths.requests() + "/" + name);
  }
  return requests;
}

}  // namespace winnow::store
