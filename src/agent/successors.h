// Keeps each launch that was sent ahead until the end of the attempt before it goes to the driver.
//
// A launch that comes later than that is dropped without a word. The driver knows from that end.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "protocol/messages.h"

namespace winnow::agent {

class Successors {
 public:
  /// A launch may wait for this attempt from now on.
  void on_begin(AttemptId attempt) { waiting_.try_emplace(attempt); }

  void add(AttemptId after, protocol::Launch launch) {
    if (const auto entry = waiting_.find(after); entry != waiting_.end())
      entry->second = std::move(launch);
  }

  /// Returns whether a launch was waiting.
  bool recall(AttemptId after) {
    const auto entry = waiting_.find(after);
    return entry != waiting_.end() && std::exchange(entry->second, std::nullopt).has_value();
  }

  /// Returns the launch that was waiting, if there is one.
  std::optional<protocol::Launch> on_end(AttemptId attempt) {
    auto entry = waiting_.extract(attempt);
    return entry ? std::move(entry.mapped()) : std::nullopt;
  }

  void clear() { waiting_.clear(); }

 private:
  std::map<AttemptId, std::optional<protocol::Launch>> waiting_;
};

}  // namespace winnow::agent
