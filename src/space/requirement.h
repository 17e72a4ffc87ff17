// A requirement is a condition on a configuration's results, such as "latency < 20". It may also
// name parameters. Every other name in it is a metric's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "space/expression.h"

namespace winnow::space {

class Requirement {
 public:
  /// Throws InputError, without a location.
  Requirement(std::string_view text, std::span<const std::string> params);

  [[nodiscard]] const std::string& text() const { return whole_.text(); }
  [[nodiscard]] const std::vector<std::string>& metrics() const { return metrics_; }

  /// It does not hold where a metric that it needs is missing, or where it cannot be computed.
  [[nodiscard]] bool holds(const Table& params, const Table& metrics) const;
  /// Returns how far the values are from meeting each part that "and" joins, which is below 0 where
  /// they meet it. A part that is no plain inequality gives 1 or -1, and a missing value NaN.
  [[nodiscard]] std::vector<double> excesses(const Table& params, const Table& metrics) const;

 private:
  struct Part {
    Expression condition;
    std::optional<Expression> excess;
  };

  [[nodiscard]] Table values_of(const Table& params, const Table& metrics) const;

  std::vector<std::string> names_;
  Expression whole_;
  std::vector<std::string> metrics_;
  std::vector<Part> parts_;
};

}  // namespace winnow::space
