// The values that one parameter can take. None of them is stored unless it was listed, so a range
// of 10^18 integers costs as little as one of three.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/value.h"
#include "space/beta.h"
#include "space/random.h"
#include "space/steps.h"
#include "space/truncated_normal.h"

namespace winnow::space {

/// A range as it was written. Each value is a number, or null if it was left out. Only with a mean
/// and a deviation may an end be missing.
struct Range {
  Value min;
  Value max;
  Value step{};
  bool log = false;
  bool integer = false;
  Value mean{};
  Value deviation{};
  Value alpha{};
  Value beta{};
  Value round{};  // each draw becomes the nearest multiple of this, even past the ends
};

/// The shares of all draws that come before a value, and up to its end.
struct Cell {
  double low = 0;
  double high = 0;
};

class Domain {
 public:
  /// Values that mean the same become one, and those of weight 0 are left out. Needs at least one.
  explicit Domain(const List& values, const std::vector<double>& weights = {});
  /// Throws InputError, without a place, if the range makes no sense.
  explicit Domain(const Range& range);

  /// Nothing for a continuous or endless range.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  [[nodiscard]] bool is_listed() const { return std::holds_alternative<Choices>(kind_); }
  [[nodiscard]] bool is_normal() const { return normal_.has_value(); }
  [[nodiscard]] bool is_weighted() const {
    return is_listed() && !std::get<Choices>(kind_).totals.empty();
  }
  /// Needs 0 <= index < size().
  [[nodiscard]] Value at(std::int64_t index) const;
  /// Nothing for a value that it lacks, and in a continuous range.
  [[nodiscard]] std::optional<std::int64_t> index_of(const Value& value) const;
  /// Its own spelling of the value, such as 1.0 for 1. Nothing if it has no such value.
  [[nodiscard]] std::optional<Value> find(const Value& value) const;

  [[nodiscard]] Value sample(Random& random) const;
  /// The value that this share of all draws comes before.
  [[nodiscard]] Value quantile(double share) const;
  /// A number past the ends of a range may lie below 0 or above 1. Nothing for any other value that
  /// it lacks.
  [[nodiscard]] std::optional<Cell> cell_of(const Value& value) const;
  /// Every value if there are `most` at most. Otherwise that many: both ends, and a fixed sample.
  [[nodiscard]] List examples(std::int64_t most) const;
  /// Differs between any two domains whose values, order or distribution differ.
  [[nodiscard]] std::string signature() const;

 private:
  struct Choices {
    List values;
    std::unordered_map<std::string, std::size_t> indexes;  // by canonical text
    std::vector<double> totals;  // of the weights up to each value; empty if none were given
  };
  struct Interval {
    double min = 0;
    double max = 0;
  };

  void make_normal(const Range& range);
  void round_to(const Value& step, bool integer);
  [[nodiscard]] double draw(Interval range, double share) const;
  [[nodiscard]] Interval draw_range() const;
  [[nodiscard]] double cdf(double number) const;

  std::variant<Choices, Steps, Interval> kind_;
  bool log_ = false;
  bool unbounded_ = false;  // its steps stop only where no draw would land
  std::optional<TruncatedNormal> normal_;
  std::optional<Beta> beta_;
  std::optional<Interval> unrounded_;  // what is drawn from, if that is then rounded
};

}  // namespace winnow::space
