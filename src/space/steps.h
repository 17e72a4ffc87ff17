// Steps are evenly spaced numbers. They are computed in decimal, as (first + i * step) *
// 10^exponent, so that 0.8 + 0.1 is exactly 0.9.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/value.h"

namespace winnow::space {

class Steps {
 public:
  /// Throws InputError, without a location, if there are too many steps to count.
  Steps(const Value& min, const Value& max, const Value& step, bool integer);
  /// Returns the numbers from `low` to `high` that are whole steps away from `origin`; there must
  /// be one. If they are too many to count, only those nearest to the origin are kept.
  static Steps around(const Value& origin, const Value& step, bool integer, double low,
                      double high);

  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Value at(std::int64_t index) const;
  [[nodiscard]] std::optional<std::int64_t> index_of(const Value& value) const;

  // These two convert indexes and numbers, which may lie between steps or past the ends.
  [[nodiscard]] double number_at(double index) const;
  [[nodiscard]] double index_near(double number) const;
  /// Maps `unit`, from 0 to 1, to an index on a log scale. Each value covers the half step on
  /// either side of it, even at the two ends.
  [[nodiscard]] std::int64_t index_on_log_scale(double unit) const;
  [[nodiscard]] std::int64_t nearest(double index) const;

  [[nodiscard]] std::string signature() const;

 private:
  __extension__ using Wide = __int128;

  Wide first_ = 0;
  Wide step_ = 1;
  int exponent_ = 0;
  std::int64_t count_ = 1;
  bool integer_;
};

}  // namespace winnow::space
