// The virtual time and chance that one simulation runs on. The seed decides everything.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "base/names.h"
#include "base/units.h"
#include "space/random.h"

namespace winnow::simulator {

/// Bugs that can be planted around the driver, to show that the checks catch them.
enum class Bug : std::uint8_t {
  kNone,
  kLateCommit,     // a commit returns before it is written
  kNoHandover,     // a node is ready while an earlier run's trials still live
  kLostQueue,      // queued trials are never found
  kNoLease,        // a lost node's trials are said to be gone at once
  kLateSignal,     // A node tells of a signal to its job long after its trials got it.
  kNoRereading,    // Logs are not read again after an edit.
  kSilentMemory,   // A node does not say that a trial ran out of memory.
  kNoSuspension,   // A trial that a host holds runs on after its lease.
  kIgnoredRecall,  // A node begins a trial that it has given back.
};

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(bool holds, const std::string& otherwise) {
  if (!holds) throw Violation(otherwise);
}

class World {
 public:
  World(std::int64_t seed, Bug planted) : bug(planted), random_(seed, "world", 0) {}

  [[nodiscard]] Seconds now() const { return now_; }
  void at(Seconds time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  void after(Seconds delay, std::function<void()> event) { at(now_ + delay, std::move(event)); }
  /// False if nothing will ever happen again.
  bool step() {
    if (events_.empty()) return false;
    const auto event = events_.extract(events_.begin());
    now_ = std::max(now_, event.key());
    event.mapped()();
    return true;
  }

  bool chance(double probability) { return random_.unit() < probability; }
  Seconds up_to(Seconds most) { return random_.unit() * most; }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low +
           static_cast<std::int64_t>(random_.below(static_cast<std::uint64_t>(high - low + 1)));
  }

  Bug bug;
  std::map<std::string, std::int64_t> happened;

 private:
  space::Random random_;
  Seconds now_ = 0;
  std::multimap<Seconds, std::function<void()>> events_;
};

}  // namespace winnow::simulator

template <>
inline constexpr auto winnow::kNames<winnow::simulator::Bug> = std::to_array<std::string_view>(
    {"none", "late-commit", "no-handover", "lost-queue", "no-lease", "late-signal", "no-rereading",
     "silent-memory", "no-suspension", "ignored-recall"});
