// Explains the driver's state: who holds what on each node, and why the next trial waits.
//
// Every wait goes to `status`, and to winnow's log when its reason changes. One that the end of a
// running trial will not resolve is also printed, once.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "driver/usage.h"
#include "driver/waits.h"
#include "model/status.h"

namespace winnow::driver {

class StatusBoard {
 public:
  explicit StatusBoard(Observer& observer) : observer_(observer) {}

  void note_change() { changed_ = true; }
  /// When to call `post`. A change shows at once, unless changes come very fast.
  [[nodiscard]] Seconds due() const;
  /// Only the nodes that have `changed` are described anew.
  void post(const Situation& situation, const Progress& progress, std::span<const NodeId> changed,
            Seconds now);

 private:
  void tell(const std::vector<Wait>& waits, const Table& needs, Seconds now);
  void tell_of_skipped_gpus(const Fleet::Member& member, bool waiting_for_them);

  Observer& observer_;
  bool changed_ = true;
  Seconds spent_until_ = 0;  // each post takes time from an allowance
  Seconds look_again_at_ = kNever;
  std::vector<std::string> nodes_;  // as JSON; empty for one that is not shown
  Usage usage_;
  std::size_t size_ = 0;  // of the last post
  std::string traced_;
  std::map<std::string, Seconds> told_;  // by reason: when it last held; kNever while it does
  std::set<std::pair<std::string, std::string>> skipped_gpus_;
};

}  // namespace winnow::driver
