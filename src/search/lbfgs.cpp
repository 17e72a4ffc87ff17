#include "search/lbfgs.h"

#include <cmath>
#include <deque>
#include <vector>

namespace winnow::search {
namespace {

using Eigen::VectorXd;

struct Move {
  VectorXd step;
  VectorXd change;  // of the gradient
  double product = 0;
};

// The two-loop recursion (Nocedal 1980).
VectorXd descend(const std::deque<Move>& moves, VectorXd direction) {
  std::vector<double> shares(moves.size());
  for (std::size_t i = moves.size(); i-- > 0;) {
    shares[i] = moves[i].step.dot(direction) / moves[i].product;
    direction -= shares[i] * moves[i].change;
  }
  direction *= moves.back().product / moves.back().change.squaredNorm();
  for (std::size_t i = 0; i < moves.size(); ++i) {
    direction += (shares[i] - (moves[i].change.dot(direction) / moves[i].product)) * moves[i].step;
  }
  return -direction;
}

}  // namespace

double minimize(const Smooth& function, const Box& box, const Effort& effort, VectorXd& point) {
  constexpr std::size_t kMemory = 8;
  point = point.cwiseMax(box.low).cwiseMin(box.high);
  VectorXd gradient(point.size());
  VectorXd next_gradient(point.size());
  double value = function(point, gradient);
  std::deque<Move> moves;
  double shortening = 1;
  for (int used = 1; used < effort.evaluations && std::isfinite(value); ++used) {
    const auto pressed = (point.array() <= box.low.array() && gradient.array() >= 0) ||
                         (point.array() >= box.high.array() && gradient.array() <= 0);
    const VectorXd free = (!pressed).cast<double>();
    const VectorXd slope = gradient.cwiseProduct(free);
    if (!(slope.norm() > 1e-9)) break;
    VectorXd direction = moves.empty() ? VectorXd(slope * (-effort.first_step / slope.norm()))
                                       : descend(moves, slope);
    direction = direction.cwiseProduct(free);
    const VectorXd next = (point + (shortening * direction)).cwiseMax(box.low).cwiseMin(box.high);
    const double next_value = function(next, next_gradient);
    if (!(next_value < value)) {
      shortening /= 4;
      if (shortening > 1e-3) continue;
      if (moves.empty()) break;
      moves.clear();
      shortening = 1;
      continue;
    }
    Move move{next - point, (next_gradient - gradient).cwiseProduct(free)};
    move.product = move.step.dot(move.change);
    if (move.product > 1e-12) moves.push_back(std::move(move));
    if (moves.size() > kMemory) moves.pop_front();
    const bool settled = value - next_value < effort.tolerance && shortening == 1;
    point = next;
    value = next_value;
    gradient = next_gradient;
    shortening = 1;
    if (settled) break;
  }
  return value;
}

}  // namespace winnow::search
