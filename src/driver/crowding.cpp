#include "driver/crowding.h"

#include <algorithm>

namespace winnow::driver {
namespace {

using protocol::Ending;
using protocol::Memory;

Memory lack_of(const protocol::Ended& ended) {
  return ended.ran_out_of != Memory::kNone ? ended.ran_out_of : ended.may_have_lacked;
}

}  // namespace

Alone how_to_run_again(const Attempt& attempt, const protocol::Ended& ended) {
  if (attempt.is(&Stopping::is_cancelled) || ended.ending == Ending::kOverMemory) return Alone::kNo;
  Alone alone = Alone::kNo;
  const bool was_slowed = ended.ending == Ending::kTimedOut && attempt.has_shared_gpu_time;
  if (attempt.has_shared_gpu && (lack_of(ended) == Memory::kGpu || was_slowed))
    alone = attempt.workers.size() == 1 ? Alone::kOnItsGpu : Alone::kOnItsNode;
  if (attempt.has_shared_node && lack_of(ended) == Memory::kHost) alone = Alone::kOnItsNode;
  return alone > attempt.past.alone ? alone : Alone::kNo;
}

std::string describe_crowding(const protocol::Ended& ended) {
  if (lack_of(ended) == Memory::kNone) return "ran past its trial_time while it shared a GPU";
  return std::string(ended.ran_out_of != Memory::kNone ? "ran" : "may have run") + " out of " +
         (lack_of(ended) == Memory::kGpu ? "GPU " : "") + "memory beside others";
}

// A burst of failures counts as one, and leaves about as many as have survived it.
void Crowding::Limit::lower(std::int64_t together) {
  const std::int64_t fewer = std::min(together - 1, together * 9 / 10);
  if (fewer < 1 || fewer >= most) return;
  if (sound_ends > 0 || times_lowered == 0) {
    before = most;
    ++times_lowered;
  }
  most = fewer;
  sound_ends = 0;
}

void Crowding::Limit::undo() {
  if (std::exchange(most, before) != before) --times_lowered;
}

bool Crowding::Limit::on_sound_end() {
  if (times_lowered == 0 || most == schedule::CrowdLimits().on_node ||
      ++sound_ends % (std::int64_t{4} << std::min<std::int64_t>(times_lowered, 10)) != 0)
    return false;
  before = std::max(before, ++most);
  return true;
}

std::int64_t Crowding::group_of(NodeId node) const {
  return fleet_.is_host(node) ? node.value
                              : -1 - static_cast<std::int64_t>(fleet_.member(node).host_ref.pool);
}

void Crowding::on_ready(NodeId node) {
  const auto limits = limits_.find(group_of(node));
  if (limits == limits_.end()) return;
  fleet_.cluster().set_crowd_limits(node,
                                    {limits->second.on_node.most, limits->second.on_device.most});
  fleet_.note_change(node);
}

void Crowding::apply_to_group(NodeId node) {
  for (NodeId other; other.index() < fleet_.members().size(); ++other.value) {
    if (group_of(other) == group_of(node)) on_ready(other);
  }
}

void Crowding::on_end(const Attempt& attempt, const protocol::Ended& ended) {
  const schedule::Grant& grant = attempt.worker(ended.worker.rank).grant;
  const bool has_failed = ended.ran_out_of != Memory::kNone;
  const bool lacked_gpu = lack_of(ended) == Memory::kGpu && !grant.devices.empty();
  if (!has_failed && !lacked_gpu) {
    const auto limits = limits_.find(group_of(grant.node));
    if (limits == limits_.end() || (ended.exit_code != 0 && attempt.pruning() == nullptr)) return;
    const bool node_has_risen = limits->second.on_node.on_sound_end();
    if (limits->second.on_device.on_sound_end() || node_has_risen) apply_to_group(grant.node);
    return;
  }
  Limits& limits = limits_[group_of(grant.node)];
  Limit& limit = lacked_gpu ? limits.on_device : limits.on_node;
  const schedule::Node& node = fleet_.cluster().node(grant.node);
  if (how_to_run_again(attempt, ended) == Alone::kNo) {
    // It lacks memory alone too, so its neighbours were not to blame.
    if (attempt.past.alone != Alone::kNo) limit.undo();
  } else if (ended.ending != Ending::kLost) {
    limit.lower(lacked_gpu ? node.trials_on(grant.devices[0]) : node.trials());
  }
  apply_to_group(grant.node);
}

void Crowding::on_node_out_of_memory(NodeId node) {
  limits_[group_of(node)].on_node.lower(std::ssize(fleet_.member(node).workers));
  apply_to_group(node);
}

}  // namespace winnow::driver
