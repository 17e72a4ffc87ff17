// The event loop, with the pool and the signals that feed it. It exists before the driver does, so
// that what the nodes offer can be checked before anything is written.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pool/pool.h"

namespace winnow::cli {

class Link final : private pool::Listener {
 public:
  /// Waits are cut short at `deadline`, by an Error with the exit code of a time limit.
  explicit Link(std::optional<Seconds> deadline = std::nullopt);
  /// Lets the agents go, and waits a moment for them.
  ~Link() override;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  // Until `attach`, a signal or the deadline makes these two throw an Error.

  /// Starts the local agent, and waits for what it finds. Patience is for a slow nvidia-smi.
  const Hardware& survey(bool patient);
  void pause(Seconds duration);

  /// From now on events go there, starting with those that have come already.
  void attach(pool::Listener& listener, std::function<void(int)> on_signal);
  void detach();

  os::Loop& loop() { return loop_; }
  /// Null before `survey`.
  pool::Pool* pool() { return pool_.get(); }

 private:
  void on_joined(NodeId node, const Hardware& hardware) override;
  void on_message(NodeId node, protocol::ToDriver message) override;
  void on_lost(NodeId node, const std::string& why) override;
  void on_exhausted(const std::string& why) override;
  void wait(const std::function<bool()>& done, std::optional<Seconds> until);

  os::Loop loop_;
  os::Signals signals_;
  os::Alarm alarm_{loop_, [] {}};
  std::optional<Seconds> deadline_;
  std::unique_ptr<pool::Pool> pool_;
  pool::Listener* listener_ = nullptr;
  std::function<void(int)> on_signal_;
  std::optional<Hardware> hardware_;
  bool joined_ = false;
  std::optional<std::string> exhausted_;
  std::optional<int> signal_;
};

}  // namespace winnow::cli
