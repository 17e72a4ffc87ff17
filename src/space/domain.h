// A domain is the set of values that one parameter can take. Only listed values are stored, so a
// range of 10^18 integers costs as little as a range of three.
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

/// A Range holds the keys of a range as the user wrote them. Each is a number, or null if it was
/// left out. An end may be missing only if there is a mean and a deviation.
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
  Value round{};  // Each draw is rounded to a multiple of this, even past the ends.
};

/// A Cell holds the probabilities that a draw is below a value, and that it is at most that value.
struct Cell {
  double low = 0;
  double high = 0;
};

class Domain {
 public:
  /// Merges equal values and leaves out those of weight 0. At least one value must remain.
  explicit Domain(const List& values, const std::vector<double>& weights = {});
  /// Throws InputError, without a location, if the range makes no sense.
  explicit Domain(const Range& range);

  /// Returns nothing for a continuous or unbounded range.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  [[nodiscard]] bool is_listed() const { return std::holds_alternative<Choices>(kind_); }
  [[nodiscard]] bool is_normal() const { return normal_.has_value(); }
  [[nodiscard]] bool is_weighted() const {
    return is_listed() && !std::get<Choices>(kind_).totals.empty();
  }
  /// Requires 0 <= index < size().
  [[nodiscard]] Value at(std::int64_t index) const;
  /// Returns nothing if the domain lacks the value or is continuous.
  [[nodiscard]] std::optional<std::int64_t> index_of(const Value& value) const;
  /// Returns the domain's own form of the value, such as 1.0 for 1, or nothing if it lacks it.
  [[nodiscard]] std::optional<Value> find(const Value& value) const;

  [[nodiscard]] Value sample(Random& random) const;
  /// Returns the value below which this share of all draws falls.
  [[nodiscard]] Value quantile(double share) const;
  /// A number outside a range may give a cell below 0 or above 1. Any other value that the domain
  /// lacks gives nothing.
  [[nodiscard]] std::optional<Cell> cell_of(const Value& value) const;
  /// Returns all values or, if there are more than `most`, both ends and a fixed sample.
  [[nodiscard]] List examples(std::int64_t most) const;
  /// Returns text that differs whenever the values, their order or their distribution differ.
  [[nodiscard]] std::string signature() const;

 private:
  struct Choices {
    List values;
    std::unordered_map<std::string, std::size_t> indexes;  // The key is the canonical text.
    std::vector<double> totals;  // These are the cumulative weights, if any were given.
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
  bool unbounded_ = false;  // The steps then stop only where no draw would land.
  std::optional<TruncatedNormal> normal_;
  std::optional<Beta> beta_;
  std::optional<Interval> unrounded_;  // With `round`, draws come from this interval.
};

}  // namespace winnow::space
