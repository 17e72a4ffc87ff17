#include "store/edit_requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::store {
namespace {

constexpr std::string_view kEdit = ".edit";
constexpr std::string_view kAnswer = ".answer";
constexpr std::size_t kLargest = 16 * kMiB;

std::string path_of(const SweepPaths& paths, const std::string& token, std::string_view kind) {
  return fmt::format("{}/{}{}", paths.requests(), token, kind);
}

// On failure, errno says why.
bool put_whole(const std::string& path, const Value& content) {
  const std::string draft = path + ".draft";
  const os::Fd file = os::create_new_file(draft);
  return file && os::write_all(file.get(), to_json(content)) && os::sync_file(file) &&
         os::rename_file(draft, path);
}

Value read_json(const std::string& path) {
  return parse_json(os::read_file(path, kLargest).value_or("")).value_or(Value());
}

}  // namespace

std::optional<std::string> post_edit(const SweepPaths& paths, const Value& content) {
  std::string token = fmt::format("{}-{}", os::clock_ns(), os::unique_token());
  if (put_whole(path_of(paths, token, kEdit), content)) return token;
  if (errno == ENOENT) return std::nullopt;
  const std::string why = os::error_text(errno);
  throw StoreError("cannot leave a request in " + quote(os::shorten(paths.requests())) + ": " +
                   why);
}

bool withdraw_edit(const SweepPaths& paths, const std::string& token) {
  return os::remove_file(path_of(paths, token, kEdit));
}

std::optional<EditAnswer> take_answer(const SweepPaths& paths, const std::string& token) {
  // A listing is fresh on a network file system, where the answer for one name may be cached.
  if (std::ranges::count(os::list_folder(paths.requests()), token + std::string(kAnswer)) == 0)
    return std::nullopt;
  const std::string path = path_of(paths, token, kAnswer);
  const Value answer = read_json(path);
  os::remove_file(path);
  if (answer.is_null()) throw StoreError("the driver has answered, but that cannot be read");
  return EditAnswer{static_cast<int>(answer["exit_code"].or_empty<std::int64_t>()),
                    answer["text"].or_empty<std::string>()};
}

std::vector<EditRequest> take_edits(const SweepPaths& paths) {
  std::vector<EditRequest> requests;
  for (const std::string& name : os::list_folder(paths.requests())) {
    if (!name.ends_with(kEdit)) continue;
    std::string token = name.substr(0, name.size() - kEdit.size());
    Value content = read_json(path_of(paths, token, kEdit));
    if (withdraw_edit(paths, token)) requests.push_back({std::move(token), std::move(content)});
  }
  return requests;
}

void post_answer(const SweepPaths& paths, const std::string& token, const EditAnswer& answer) {
  put_whole(path_of(paths, token, kAnswer),
            Table{{"exit_code", answer.exit_code}, {"text", answer.text}});
}

}  // namespace winnow::store
