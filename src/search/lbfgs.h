// This finds a local minimum inside a box, by L-BFGS with projected steps.
#pragma once

#include <Eigen/Core>
#include <functional>

namespace winnow::search {

struct Box {
  Eigen::VectorXd low;
  Eigen::VectorXd high;
};

struct MinimizeOptions {
  int evaluations = 0;
  double tolerance = 0;  // A step that gains less than this is the last.
  double first_step = 0;
};

/// Returns the value at a point, which may be infinity or NaN, and sets the gradient.
using Differentiable = std::function<double(const Eigen::VectorXd&, Eigen::VectorXd&)>;

/// Moves `point` toward a minimum, and returns the value there.
double minimize(const Differentiable& function, const Box& box, const MinimizeOptions& options,
                Eigen::VectorXd& point);

}  // namespace winnow::search
