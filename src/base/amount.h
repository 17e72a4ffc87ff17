// An amount is a quantity of a divisible resource, in ten-thousandths. Sums are exact, so a hundred
// shares of 0.01 fill one CPU and giving them all back leaves exactly one.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace winnow {

struct Amount {
  static constexpr std::int64_t kScale = 10'000;
  static constexpr double kLargest = 1e9;

  std::int64_t units = 0;

  static constexpr Amount whole(std::int64_t count) { return {count * kScale}; }
  /// Rounds down, so that six sixths never add up to more than one. Needs 0 <= value <= kLargest.
  static Amount at_most(double value);

  [[nodiscard]] bool is_whole() const { return units % kScale == 0; }
  [[nodiscard]] std::int64_t floor() const { return units / kScale; }
  [[nodiscard]] std::int64_t ceil() const { return (units + kScale - 1) / kScale; }
  [[nodiscard]] double real() const { return static_cast<double>(units) / kScale; }
  /// Returns text such as "4" or "0.25".
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Amount&) const = default;
  Amount& operator+=(Amount other) {
    units += other.units;
    return *this;
  }
  friend Amount operator-(Amount a, Amount b) { return {a.units - b.units}; }
  friend Amount operator*(Amount a, std::int64_t times) { return {a.units * times}; }
};

}  // namespace winnow
