#include "search/lbfgs.h"

#include <cmath>
#include <deque>
#include <vector>

namespace winnow::search {
namespace {

using Eigen::VectorXd;

struct Correction {
  VectorXd step;
  VectorXd change;  // The step changed the gradient by this much.
  double product = 0;
};

// This is the two-loop recursion (Nocedal 1980).
VectorXd search_direction(const std::deque<Correction>& corrections, VectorXd direction) {
  std::vector<double> shares(corrections.size());
  for (std::size_t i = corrections.size(); i-- > 0;) {
    shares[i] = corrections[i].step.dot(direction) / corrections[i].product;
    direction -= shares[i] * corrections[i].change;
  }
  direction *= corrections.back().product / corrections.back().change.squaredNorm();
  for (std::size_t i = 0; i < corrections.size(); ++i) {
    direction += (shares[i] - (corrections[i].change.dot(direction) / corrections[i].product)) *
                 corrections[i].step;
  }
  return -direction;
}

}  // namespace

double minimize(const Differentiable& function, const Box& box, const MinimizeOptions& options,
                VectorXd& point) {
  constexpr std::size_t kMemory = 8;
  point = point.cwiseMax(box.low).cwiseMin(box.high);
  VectorXd gradient(point.size());
  VectorXd next_gradient(point.size());
  double value = function(point, gradient);
  std::deque<Correction> corrections;
  double step_size = 1;
  for (int used = 1; used < options.evaluations && std::isfinite(value); ++used) {
    const auto at_bound = (point.array() <= box.low.array() && gradient.array() >= 0) ||
                          (point.array() >= box.high.array() && gradient.array() <= 0);
    const VectorXd free = (!at_bound).cast<double>();
    const VectorXd slope = gradient.cwiseProduct(free);
    if (!(slope.norm() > 1e-9)) break;
    VectorXd direction = corrections.empty()
                             ? VectorXd(slope * (-options.first_step / slope.norm()))
                             : search_direction(corrections, slope);
    direction = direction.cwiseProduct(free);
    const VectorXd next = (point + (step_size * direction)).cwiseMax(box.low).cwiseMin(box.high);
    const double next_value = function(next, next_gradient);
    if (!(next_value < value)) {
      step_size /= 4;
      if (step_size > 1e-3) continue;
      if (corrections.empty()) break;
      corrections.clear();
      step_size = 1;
      continue;
    }
    Correction correction{next - point, (next_gradient - gradient).cwiseProduct(free)};
    correction.product = correction.step.dot(correction.change);
    if (correction.product > 1e-12) corrections.push_back(std::move(correction));
    if (corrections.size() > kMemory) corrections.pop_front();
    const bool converged = value - next_value < options.tolerance && step_size == 1;
    point = next;
    value = next_value;
    gradient = next_gradient;
    step_size = 1;
    if (converged) break;
  }
  return value;
}

}  // namespace winnow::search
