// Trials that have their placement, and wait for their nodes to grant GPUs or a port, or to import
// their function.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "driver/candidate.h"
#include "driver/ports.h"

namespace winnow::driver {

class Claims {
 public:
  struct Answered {
    Pick pick;
    bool granted = false;              // If not, any part that was has been given back.
    std::optional<std::int64_t> port;  // It is on the node of rank 0.
    bool was_withdrawn = false;
  };

  Claims(const Fleet& fleet, Agents& agents) : fleet_(fleet), agents_(agents) {}

  static bool is_needed(const Pick& pick) {
    return pick.placement.size() > 1 || !pick.placement[0].devices.empty();
  }
  /// `functions` is empty, or has one for each worker.
  void make(Pick pick, std::vector<protocol::Function> functions);
  /// Unless it is still `wanted`, even a granted claim is given back.
  std::optional<Answered> on_answer(NodeId node, const protocol::ClaimAnswer& answer, bool wanted);
  std::vector<Answered> on_gone(NodeId node);
  /// None of those that are open now will be granted.
  void withdraw_all() { first_wanted_ = next_ticket_; }

  [[nodiscard]] std::int64_t count() const { return std::ssize(open_); }
  [[nodiscard]] std::int64_t grants_on(NodeId node) const;

 private:
  enum class Answer : std::uint8_t { kAwaited, kGranted, kRefused };
  struct Open {
    Pick pick;
    std::vector<Answer> answers;  // They go by rank.
    std::optional<std::int64_t> port;
  };

  [[nodiscard]] bool still_holds(const schedule::Grant& grant) const;
  std::optional<Answered> finish_if_answered(std::int64_t ticket, bool wanted);

  const Fleet& fleet_;
  Agents& agents_;
  /// These go by the ticket of rank 0. The other ranks have the tickets after it.
  std::map<std::int64_t, Open> open_;
  std::int64_t next_ticket_ = 1;
  std::int64_t first_wanted_ = 0;
};

}  // namespace winnow::driver
