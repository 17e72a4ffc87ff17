// Finds a local minimum inside a box, by L-BFGS with projected steps.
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
  double tolerance = 0;  // a step that gains less is the last
  double first_step = 0;
};

/// Gives the value at a point and sets the gradient. It may give infinity or NaN.
using Differentiable = std::function<double(const Eigen::VectorXd&, Eigen::VectorXd&)>;

/// Moves `point`, and returns the value there.
double minimize(const Differentiable& function, const Box& box, const MinimizeOptions& options,
                Eigen::VectorXd& point);

}  // namespace winnow::search
