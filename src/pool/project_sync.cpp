#include "pool/project_sync.h"

#include "base/digest.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/host.h"
#include "project/file_kinds.h"

namespace winnow::pool {

ProjectSync::ProjectSync(const SyncPlan& plan, std::string workdir, Warn warn)
    : list_(plan.list),
      cache_name_(plan.cache_name),
      workdir_(std::move(workdir)),
      warn_(std::move(warn)) {}

ProjectSync::~ProjectSync() {
  remove_probe();
}

// A pool's workdir may be the project itself, in which old files must not replace later edits.
protocol::ToReceiver ProjectSync::offer() {
  if (!workdir_.empty()) {
    probe_ = ".winnow-probe-" + os::unique_token();
    os::create_new_file(project::below(list_.root, probe_));
  }
  protocol::SyncOffer offer{workdir_,      cache_name_, token_of(list_.root), list_.start, probe_,
                            list_.entries, {}};
  for (const protocol::Entry& entry : list_.entries) {
    const auto frozen = list_.frozen.find(entry.path);
    offer.digests.push_back(frozen != list_.frozen.end() ? project::digest_of(frozen->second) : "");
  }
  return offer;
}

void ProjectSync::remove_probe() {
  if (!probe_.empty()) os::remove_file(project::below(list_.root, std::exchange(probe_, "")));
}

void ProjectSync::on_lacking(std::string_view range) {
  remove_probe();
  if (range.empty()) {
    outgoing_.drop({});
    outgoing_.add({}, list_.root, transfer::select(list_.entries, lacking_), "", &list_.frozen);
    return;
  }
  const std::vector<std::string_view> ends = split(range, ' ');
  const std::int64_t first =
      std::max(parse_integer(ends.front()).value_or(0), lacking_.empty() ? 0 : lacking_.back() + 1);
  const std::int64_t end =
      std::min<std::int64_t>(parse_integer(ends.back()).value_or(0), std::ssize(list_.entries));
  for (std::int64_t position = first; position < end; ++position) lacking_.push_back(position);
}

protocol::ToReceiver ProjectSync::next() {
  return match(
      outgoing_.next(),
      [](protocol::Piece piece) { return protocol::ToReceiver(std::move(piece)); },
      [&](const protocol::Sent& sent) {
        if (!sent.problem.empty()) warn_({std::nullopt, "'sync' " + sent.problem});
        return protocol::ToReceiver(sent);
      });
}

std::string token_of(const std::string& text) {
  constexpr std::size_t kDigits = 12;
  return Digest::of(text).hex().substr(0, kDigits);
}

}  // namespace winnow::pool
