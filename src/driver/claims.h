// Trials that have their placement, and wait for their nodes to grant GPUs or a port, or to import
// their function.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "driver/admission.h"
#include "driver/ports.h"

namespace winnow::driver {

class Claims {
 public:
  struct Settled {
    Pick pick;
    bool granted = false;              // if not, whatever was has been given back
    std::optional<std::int64_t> port;  // on the node of rank 0
  };

  Claims(const Fleet& fleet, Agents& agents) : fleet_(fleet), agents_(agents) {}

  static bool is_needed(const Pick& pick) {
    return pick.placement.size() > 1 || !pick.placement[0].devices.empty();
  }
  /// `functions` is empty, or has one for each worker.
  void make(Pick pick, std::vector<protocol::Function> functions);
  /// Unless it is still `wanted`, even a granted claim is given back.
  std::optional<Settled> on_answer(NodeId node, const protocol::ClaimAnswer& answer, bool wanted);
  std::vector<Settled> on_gone(NodeId node);

  [[nodiscard]] std::int64_t count() const { return std::ssize(open_); }
  [[nodiscard]] bool has(TrialId trial) const;

 private:
  enum class Answer : std::uint8_t { kAwaited, kGranted, kRefused };
  struct Open {
    Pick pick;
    std::vector<Answer> answers;  // by rank
    std::optional<std::int64_t> port;
  };

  std::optional<Settled> settle(std::int64_t ticket, bool wanted);

  const Fleet& fleet_;
  Agents& agents_;
  std::map<std::int64_t, Open> open_;  // by the ticket of rank 0; the other ranks count on
  std::int64_t next_ticket_ = 1;
};

}  // namespace winnow::driver
