#include "driver/claims.h"

#include <algorithm>
#include <functional>

namespace winnow::driver {

void Claims::make(Pick pick, std::vector<protocol::Function> functions) {
  const std::int64_t first = next_ticket_;
  for (std::size_t rank = 0; rank < pick.placement.size(); ++rank) {
    const schedule::Grant& grant = pick.placement[rank];
    protocol::Claim claim{next_ticket_++, fleet_.gpu_ids(grant),
                          rank == 0 && pick.placement.size() > 1};
    if (!functions.empty()) claim.function = std::move(functions[rank]);
    claim.leaves_gpus_idle =
        fleet_.cluster().shape(grant.shape).auto_gpu == schedule::AutoGpu::kPacked &&
        !grant.devices.empty() &&
        fleet_.cluster().node(grant.node).packing(grant.devices[0]).limit ==
            schedule::Packing::Limit::kNone;
    agents_.send(grant.node, std::move(claim));
  }
  std::vector answers(pick.placement.size(), Answer::kAwaited);
  open_.emplace(first, Open{std::move(pick), std::move(answers), std::nullopt});
}

std::optional<Claims::Answered> Claims::on_answer(NodeId node, const protocol::ClaimAnswer& answer,
                                                  bool wanted) {
  const auto after = open_.upper_bound(answer.ticket);
  if (after == open_.begin()) return std::nullopt;
  auto& [first, open] = *std::prev(after);
  const auto rank = static_cast<std::size_t>(answer.ticket - first);
  if (rank >= open.answers.size() || open.pick.placement[rank].node != node) return std::nullopt;
  open.answers[rank] = answer.granted ? Answer::kGranted : Answer::kRefused;
  if (rank == 0) open.port = answer.port;
  return finish_if_answered(first, wanted);
}

std::vector<Claims::Answered> Claims::on_gone(NodeId node) {
  std::vector<Answered> all;
  for (auto next = open_.begin(); next != open_.end();) {
    auto& [first, open] = *next++;
    for (std::size_t rank = 0; rank < open.answers.size(); ++rank) {
      if (open.pick.placement[rank].node == node) open.answers[rank] = Answer::kRefused;
    }
    if (auto answered = finish_if_answered(first, false)) all.push_back(std::move(*answered));
  }
  return all;
}

// Only a claim shows what other programs hold of a device.
bool Claims::still_holds(const schedule::Grant& grant) const {
  const schedule::Shape& shape = fleet_.cluster().shape(grant.shape);
  return fleet_.member(grant.node).phase == Fleet::Phase::kReady &&
         !(shape.shares_gpu() && shape.gpu_memory > 0 &&
           fleet_.cluster().node(grant.node).is_overbooked(grant.devices[0]));
}

std::optional<Claims::Answered> Claims::finish_if_answered(std::int64_t ticket, bool wanted) {
  if (std::ranges::count(open_.at(ticket).answers, Answer::kAwaited) > 0) return std::nullopt;
  Open open = std::move(open_.extract(ticket).mapped());
  const schedule::Placement& placement = open.pick.placement;
  const bool was_withdrawn = ticket < first_wanted_;
  const bool granted = wanted && !was_withdrawn &&
                       std::ranges::count(open.answers, Answer::kRefused) == 0 &&
                       std::ranges::all_of(placement, std::bind_front(&Claims::still_holds, this));
  for (std::size_t rank = 0; !granted && rank < placement.size(); ++rank) {
    if (open.answers[rank] != Answer::kGranted) continue;
    agents_.send(placement[rank].node, protocol::Unclaim{fleet_.gpu_ids(placement[rank]),
                                                         rank == 0 ? open.port : std::nullopt});
  }
  return Answered{std::move(open.pick), granted, open.port, was_withdrawn};
}

std::int64_t Claims::grants_on(NodeId node) const {
  std::int64_t grants = 0;
  for (const auto& [ticket, open] : open_)
    grants += std::ranges::count(open.pick.placement, node, &schedule::Grant::node);
  return grants;
}

}  // namespace winnow::driver
