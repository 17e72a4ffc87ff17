// Holds at most one time for each key, and finds the earliest.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "base/units.h"

namespace winnow::driver {

template <class Key>
class DueTimes {
 public:
  void set(Key key, Seconds time) {
    erase(key);
    by_key_.emplace(key, time);
    by_time_.emplace(time, key);
  }

  void erase(Key key) {
    if (const auto entry = by_key_.extract(key)) by_time_.erase({entry.mapped(), key});
  }

  [[nodiscard]] Seconds first() const {
    return by_time_.empty() ? kNever : by_time_.begin()->first;
  }

  /// Takes out a key whose time has come, if there is one.
  std::optional<Key> take_due(Seconds now) {
    if (first() > now) return std::nullopt;
    const Key key = by_time_.begin()->second;
    erase(key);
    return key;
  }

  [[nodiscard]] const std::map<Key, Seconds>& all() const { return by_key_; }

 private:
  std::map<Key, Seconds> by_key_;
  std::set<std::pair<Seconds, Key>> by_time_;
};

}  // namespace winnow::driver
