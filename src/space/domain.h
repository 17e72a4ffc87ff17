// The values that one parameter can take. None of them is stored unless it was listed, so a range
// of 10^18 integers costs as little as one of three.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <variant>

#include "base/value.h"
#include "space/random.h"

namespace winnow::space {

/// A range as it was written. The ends and the step are numbers.
struct Range {
  Value min;
  Value max;
  Value step{};  // null for none
  bool log = false;
  bool integer = false;
};

class Domain {
 public:
  /// Keeps the first of values that mean the same. Needs at least one.
  explicit Domain(const List& values);
  /// Throws InputError, without a place, if the range makes no sense.
  explicit Domain(const Range& range);

  /// Nothing for a continuous range.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  /// Needs 0 <= index < size().
  [[nodiscard]] Value at(std::int64_t index) const;
  [[nodiscard]] Value sample(Random& random) const;
  /// Every value if there are `most` at most. Otherwise that many: both ends, and a fixed sample.
  [[nodiscard]] List examples(std::int64_t most) const;
  [[nodiscard]] bool contains(const Value& value) const;
  /// Differs between any two domains whose values, order or distribution differ.
  [[nodiscard]] std::string signature() const;

 private:
  __extension__ using Wide = __int128;

  struct Choices {
    List values;
    std::unordered_set<std::string> canonical;
  };
  /// (first + i * step) * 10^exponent, so that 0.8 + 0.1 is exactly 0.9.
  struct Steps {
    Wide first = 0;
    Wide step = 1;
    int exponent = 0;
    std::int64_t count = 1;
    bool integer = false;
    bool log = false;

    static Steps of(const Range& range);
    [[nodiscard]] Value at(std::int64_t index) const;
    [[nodiscard]] std::int64_t sample(Random& random) const;
    [[nodiscard]] bool contains(const Value& value) const;
  };
  struct Interval {
    double min = 0;
    double max = 0;
    bool log = false;
  };

  std::variant<Choices, Steps, Interval> kind_;
};

}  // namespace winnow::space
