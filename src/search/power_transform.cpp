#include "search/power_transform.h"

#include <algorithm>
#include <cmath>

namespace winnow::search {

PowerTransform::PowerTransform(const Eigen::VectorXd& losses, double pessimism)
    : pessimism_(pessimism) {
  constexpr double kFarthest = 1e9;
  const Eigen::ArrayXd halves = losses.array() / 2;  // Halving keeps differences from overflowing.
  Eigen::ArrayXd sorted = halves;
  std::sort(sorted.begin(), sorted.end());
  const double median = sorted[sorted.size() / 2];
  double scale = median - sorted[0];
  if (scale == 0) {
    const auto above = std::upper_bound(sorted.begin(), sorted.end(), median);
    scale = above != sorted.end() ? *above - median : 1;
  }
  Eigen::ArrayXd scaled(halves.size() + 1);
  scaled << halves, 0;
  scaled = ((scaled - median) / scale).min(kFarthest).max(-kFarthest);
  signs_ = scaled.sign();
  logs_ = scaled.abs().log1p();
}

PowerTransform::Transformed PowerTransform::apply(double power) const {
  Eigen::ArrayXd values(logs_.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    const double own = signs_[i] > 0 ? power : 2 - power;
    values[i] = signs_[i] * (std::abs(own) < 1e-9 ? logs_[i] : std::expm1(own * logs_[i]) / own);
  }
  const Eigen::Index count = values.size() - 1;
  values -= values.head(count).mean();
  const double deviation = std::max(std::sqrt(values.head(count).square().mean()), 1e-12);
  values = (values / deviation) - pessimism_;
  return {values.head(count),
          ((power - 1) * (signs_ * logs_).head(count).sum()) -
              (static_cast<double>(count) * std::log(deviation)),
          values[count]};
}

}  // namespace winnow::search
