#include "search/gaussian_process.h"

#include <Eigen/Cholesky>
#include <array>
#include <limits>
#include <utility>

#include "search/lbfgs.h"
#include "search/power_transform.h"

namespace winnow::search {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// The hyperparameters are the logarithms of the length scales, followed by these. All of these but
// the power are logarithms too: of variances, and of the spans of earliness over which what rows
// share, and what one curve has to itself, fade.
enum Hyperparameter : std::uint8_t {
  kSignal,
  kTrend,
  kNoise,
  kPower,
  kSharedSpan,
  kOwn,
  kOwnSpan,
  kNonScales
};

// A row has these two columns after its axes.
enum StageColumn : std::uint8_t { kEarliness, kCurve, kStageColumns };

struct Priors {
  std::array<double, kNonScales> means;
  std::array<double, kNonScales> deviations;
  double pessimism;  // Far from any result, a loss is expected to be this much above their mean.
};

// Full trainings are dear, so the search keeps out of the corners. A look at a curve's start is
// cheap, and most rows are early and poor, so there it hopes for more from the unknown.
const Priors& priors_for(bool has_curves) {
  static constexpr Priors kOfResults{{-0.5, 0, -8, 1, 0, 0, 0}, {1, 2, 4, 0.35, 1, 1, 1}, 1.5};
  static constexpr Priors kOfCurves{
      {0.7, -3, -4.5, 1, -0.35, -2.7, 0.4}, {1, 2, 1.2, 1, 1.5, 1, 0.7}, -1.4};
  return has_curves ? kOfCurves : kOfResults;
}

// The level that all curves share is a parabola in the earliness, and bends with this variance.
constexpr double kBendOfLevel = 0.2;

// A linear trend puts the best point at an edge, so it is trusted less than a quadratic one.
constexpr double kLinearShare = 0.3;

// These are Legendre's first two polynomials, shifted to the interval from 0 to 1.
template <class Positions>
auto linear(const Positions& x) {
  return (2 * x) - 1;
}
template <class Positions>
auto quadratic(const Positions& x) {
  return (6 * x * (x - 1)) + 1;
}

}  // namespace

struct GaussianProcess::Kernel {
  /// These are the terms of the covariance between one row and several others.
  struct Parts {
    ArrayXd matern;
    ArrayXd slope;  // This is the derivative of `matern` by the squared distance.
    ArrayXd trend;
    // Only curves have these. The three above have been multiplied by `fade`.
    ArrayXd apart{};
    ArrayXd fade{};
    ArrayXd own{};
    ArrayXd level{};  // All configurations' losses fall together as they train.

    [[nodiscard]] ArrayXd sum() const {
      if (own.size() == 0) return matern + trend;
      return matern + trend + own + level;
    }
  };

  Kernel(const GaussianProcess& process, const VectorXd& hyperparameters)
      : categories(process.categories_),
        has_curves(process.has_curves_),
        axes(std::ssize(categories)),
        inverse_square_scales((-2 * hyperparameters.head(axes)).array().exp()),
        signal(std::exp(hyperparameters[axes + kSignal])),
        trend(std::exp(hyperparameters[axes + kTrend]) / static_cast<double>(axes)),
        noise(std::exp(hyperparameters[axes + kNoise])),
        shared_span(std::exp(hyperparameters[axes + kSharedSpan])),
        own(has_curves ? std::exp(hyperparameters[axes + kOwn]) : 0),
        own_span(std::exp(hyperparameters[axes + kOwnSpan])) {}

  [[nodiscard]] bool is_category(Index axis) const {
    return categories[static_cast<std::size_t>(axis)];
  }

  [[nodiscard]] Parts between(const Eigen::Ref<const MatrixXd>& rows, const VectorXd& row) const {
    ArrayXd squared = ArrayXd::Zero(rows.rows());
    ArrayXd alike = ArrayXd::Zero(rows.rows());
    for (Index axis = 0; axis < axes; ++axis) {
      const auto column = rows.col(axis).array();
      const double x = row[axis];
      if (is_category(axis)) {
        squared += inverse_square_scales[axis] * (column - x).square().min(1);
        alike += 1 - (column - x).square().min(1);
      } else {
        squared += inverse_square_scales[axis] * (column - x).square();
        alike += (kLinearShare * linear(x) * linear(column)) + (quadratic(x) * quadratic(column));
      }
    }
    const ArrayXd distance = (5 * squared).sqrt();
    const ArrayXd decay = signal * (-distance).exp();
    Parts parts{(1 + distance + (distance.square() / 3)) * decay,
                (-5.0 / 6) * (1 + distance) * decay, trend * alike};
    if (has_curves) add_stages(rows, row, parts);
    return parts;
  }

  void add_stages(const Eigen::Ref<const MatrixXd>& rows, const VectorXd& row, Parts& parts) const {
    const auto earliness = rows.col(axes + kEarliness).array();
    parts.apart = (earliness - row[axes + kEarliness]).abs();
    parts.fade = (1 + (parts.apart / shared_span)) * (-parts.apart / shared_span).exp();
    for (ArrayXd* part : {&parts.matern, &parts.slope, &parts.trend}) *part *= parts.fade;
    parts.own = ArrayXd::Zero(rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) {
      if (rows(i, axes + kCurve) == row[axes + kCurve])
        parts.own[i] = own * std::exp(-parts.apart[i] / own_span);
    }
    const auto product = earliness * row[axes + kEarliness];
    parts.level = product + (kBendOfLevel * product.square());
  }

  // The row must be that of a last step.
  [[nodiscard]] double variance_at(const VectorXd& row) const {
    double alike = 0;
    for (Index axis = 0; axis < axes; ++axis) {
      alike += is_category(axis) ? 1
                                 : kLinearShare * std::pow(linear(row[axis]), 2) +
                                       std::pow(quadratic(row[axis]), 2);
    }
    return signal + (trend * alike) + own;
  }

  const std::vector<bool>& categories;
  bool has_curves;
  Index axes;
  ArrayXd inverse_square_scales;
  double signal;
  double trend;
  double noise;
  double shared_span;
  double own;
  double own_span;
};

// Computes the negative log posterior of the hyperparameters, up to a constant, and its gradient.
class GaussianProcess::Posterior {
 public:
  Posterior(const GaussianProcess& process, const VectorXd& losses)
      : process_(process),
        rows_(process.rows_.topRows(losses.size())),
        transform_(losses, priors_for(process.has_curves_).pessimism) {}

  double operator()(const VectorXd& hyperparameters, VectorXd& gradient) const {
    const Kernel kernel(process_, hyperparameters);
    const Index count = rows_.rows();
    std::vector<Kernel::Parts> columns;
    MatrixXd covariance(count, count);
    for (Index i = 0; i < count; ++i) {
      columns.push_back(kernel.between(rows_.bottomRows(count - i), rows_.row(i)));
      covariance.col(i).tail(count - i) = columns.back().sum();
      covariance(i, i) += kernel.noise;
    }
    const Eigen::LLT<Eigen::Ref<MatrixXd>> cholesky(covariance);
    if (cholesky.info() != Eigen::Success) return std::numeric_limits<double>::infinity();
    const double power = hyperparameters[kernel.axes + kPower];
    const auto fit_cost = [&](double at) {
      const PowerTransform::Transformed transformed = transform_.apply(at);
      return (cholesky.matrixL().solve(transformed.values).squaredNorm() / 2) -
             transformed.log_jacobian;
    };
    const VectorXd weights = cholesky.solve(transform_.apply(power).values);
    const MatrixXd inverse = invert(covariance);
    gradient.setZero();
    for (Index i = 0; i < count; ++i) {
      // Entries below the diagonal stand for those above it too.
      ArrayXd sensitivity = inverse.col(i).tail(count - i) - (weights[i] * weights.tail(count - i));
      sensitivity[0] /= 2;
      add_column(kernel, columns[static_cast<std::size_t>(i)], sensitivity, gradient);
    }
    constexpr double kDifferenceStep = 1e-4;
    gradient[kernel.axes + kPower] =
        (fit_cost(power + kDifferenceStep) - fit_cost(power - kDifferenceStep)) /
        (2 * kDifferenceStep);
    return fit_cost(power) + covariance.diagonal().array().log().sum() +
           add_prior(hyperparameters, gradient);
  }

 private:
  // Computes the lower half of the inverse from the Cholesky factor. Each block of columns needs
  // only the rows from its own on, which takes a third of the work of a plain solve.
  static MatrixXd invert(const MatrixXd& factor) {
    constexpr Index kBlock = 32;
    const Index count = factor.rows();
    MatrixXd inverse = MatrixXd::Identity(count, count);
    for (Index start = 0; start < count; start += kBlock) {
      const Index rest = count - start;
      const auto lower = factor.bottomRightCorner(rest, rest).triangularView<Eigen::Lower>();
      auto block = inverse.block(start, start, rest, std::min(kBlock, rest));
      lower.solveInPlace(block);
      lower.transpose().solveInPlace(block);
    }
    return inverse;
  }

  void add_column(const Kernel& kernel, const Kernel::Parts& parts, const ArrayXd& sensitivity,
                  VectorXd& gradient) const {
    const ArrayXd sloped = sensitivity * parts.slope;
    for (Index axis = 0; axis < kernel.axes; ++axis) {
      const auto column = rows_.col(axis).tail(sensitivity.size()).array();
      const auto apart = (column - column[0]).square();
      gradient[axis] -=
          2 * kernel.inverse_square_scales[axis] *
          (kernel.is_category(axis) ? (sloped * apart.min(1)).sum() : (sloped * apart).sum());
    }
    gradient[kernel.axes + kSignal] += (sensitivity * parts.matern).sum();
    gradient[kernel.axes + kTrend] += (sensitivity * parts.trend).sum();
    gradient[kernel.axes + kNoise] += sensitivity[0] * kernel.noise;
    if (!kernel.has_curves) return;
    const auto spans = parts.apart / kernel.shared_span;
    const ArrayXd own = sensitivity * parts.own;
    gradient[kernel.axes + kSharedSpan] +=
        (sensitivity * (parts.matern + parts.trend) * spans.square() / (1 + spans)).sum();
    gradient[kernel.axes + kOwn] += own.sum();
    gradient[kernel.axes + kOwnSpan] += (own * parts.apart).sum() / kernel.own_span;
  }

  // Each prior is normal, but wider toward long scales, because an axis may not matter at all.
  double add_prior(const VectorXd& hyperparameters, VectorXd& gradient) const {
    const ArrayXd offsets = hyperparameters - process_.default_hyperparameters();
    ArrayXd deviations = 1 + (offsets > 0).cast<double>();
    deviations.tail(kNonScales) =
        Eigen::Map<const ArrayXd>(priors_for(process_.has_curves_).deviations.data(), kNonScales);
    const ArrayXd scores = offsets / deviations;
    gradient.array() += scores / deviations;
    return scores.square().sum() / 2;
  }

  const GaussianProcess& process_;
  MatrixXd rows_;
  PowerTransform transform_;
};

GaussianProcess::GaussianProcess(const std::vector<Axis>& axes) {
  for (const Axis& axis : axes) categories_.push_back(axis.is_category);
  hyperparameters_ = default_hyperparameters();
}

VectorXd GaussianProcess::default_hyperparameters() const {
  const Index axes = std::ssize(categories_);
  VectorXd defaults(axes + kNonScales);
  // Points are further apart in more dimensions (Hvarfner et al. 2024).
  defaults.head(axes).setConstant(std::log(0.25 * std::sqrt(static_cast<double>(axes))));
  for (Index axis = 0; axis < axes; ++axis) {
    if (categories_[static_cast<std::size_t>(axis)]) defaults[axis] += 0.7;
  }
  defaults.tail(kNonScales) =
      Eigen::Map<const VectorXd>(priors_for(has_curves_).means.data(), kNonScales);
  return defaults;
}

VectorXd GaussianProcess::row_of(const Coordinates& point, Stage stage) const {
  VectorXd row(point.size() + kStageColumns);
  row.tail(kStageColumns) << stage.earliness, stage.curve;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const double absent = categories_[axis] ? -2 : 0.5;
    row[static_cast<Index>(axis)] = std::isnan(point[axis]) ? absent : point[axis];
  }
  return row;
}

Index GaussianProcess::columns() const {
  return std::ssize(categories_) + kStageColumns;
}

void GaussianProcess::fit(const VectorXd& losses) {
  Box box{VectorXd::Constant(hyperparameters_.size(), std::log(0.01)),
          VectorXd::Constant(hyperparameters_.size(), std::log(100.0))};
  box.low.tail(kNonScales) << -5, -12, -14, -1.5, -4, -9, -4;
  box.high.tail(kNonScales) << 6, 6, 1, 2.5, 4, 2, 4;
  const Posterior posterior(*this, losses);
  constexpr Index kFewResults = 40;
  const int evaluations = has_curves_ && losses.size() > kFewResults ? 10 : 20;
  const MinimizeOptions options{.evaluations = evaluations, .tolerance = 0.02, .first_step = 0.5};
  const double kept = minimize(posterior, box, options, hyperparameters_);
  // With little data, the last optimum may no longer be the best one.
  if (std::isfinite(kept) && losses.size() > kFewResults) return;
  VectorXd fresh = default_hyperparameters();
  if (!(minimize(posterior, box, options, fresh) >= kept)) hyperparameters_ = fresh;
}

void GaussianProcess::train(const MatrixXd& rows, const VectorXd& losses, bool refit) {
  rows_ = rows;
  const bool has_curves = rows.col(std::ssize(categories_) + kEarliness).maxCoeff() > 0;
  if (std::exchange(has_curves_, has_curves) != has_curves) {
    hyperparameters_ = default_hyperparameters();
    refit = true;
  }
  if (refit) fit(losses);
  const Kernel kernel(*this, hyperparameters_);
  const Index count = rows.rows();
  const Index known = losses.size();
  MatrixXd covariance(count, count);
  for (Index i = 0; i < count; ++i) {
    covariance.col(i).tail(count - i) =
        kernel.between(rows.bottomRows(count - i), rows.row(i)).sum();
  }
  double noise = kernel.noise;
  for (int tries = 0; tries < 10; ++tries, noise *= 10) {
    factor_ = covariance;
    factor_.diagonal().array() += noise;
    if (Eigen::LLT<Eigen::Ref<MatrixXd>>(factor_).info() == Eigen::Success) break;
  }
  const auto [transformed, log_jacobian, zero] =
      PowerTransform(losses, priors_for(has_curves_).pessimism)
          .apply(hyperparameters_[kernel.axes + kPower]);
  zero_ = zero;
  const auto lower =
      std::as_const(factor_).topLeftCorner(known, known).triangularView<Eigen::Lower>();
  weights_ = lower.transpose().solve(lower.solve(transformed));
}

double GaussianProcess::mean_at(const VectorXd& row) const {
  const Kernel kernel(*this, hyperparameters_);
  return kernel.between(rows_.topRows(weights_.size()), row).sum().matrix().dot(weights_);
}

GaussianProcess::Joint GaussianProcess::predict_jointly(const MatrixXd& rows) const {
  const Kernel kernel(*this, hyperparameters_);
  const Index known = weights_.size();
  MatrixXd cross_covariance(known, rows.rows());
  MatrixXd covariance(rows.rows(), rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    cross_covariance.col(i) = kernel.between(rows_.topRows(known), rows.row(i)).sum();
    covariance.col(i) = kernel.between(rows, rows.row(i)).sum();
  }
  const VectorXd means = cross_covariance.transpose() * weights_;
  const auto lower = factor_.topLeftCorner(known, known).triangularView<Eigen::Lower>();
  lower.solveInPlace(cross_covariance);
  covariance -= cross_covariance.transpose().lazyProduct(cross_covariance);
  return {means, covariance, kernel.noise};
}

std::vector<GaussianProcess::Prediction> GaussianProcess::predict_all(const MatrixXd& rows) const {
  if (rows.rows() == 0) return {};  // Eigen would take the address of the first row.
  const Kernel kernel(*this, hyperparameters_);
  MatrixXd cross_covariance(rows_.rows(), rows.rows());
  for (Index i = 0; i < rows.rows(); ++i)
    cross_covariance.col(i) = kernel.between(rows_, rows.row(i)).sum();
  const VectorXd means = cross_covariance.topRows(weights_.size()).transpose() * weights_;
  factor_.triangularView<Eigen::Lower>().solveInPlace(cross_covariance);
  std::vector<Prediction> all;
  for (Index i = 0; i < rows.rows(); ++i) {
    const double variance = kernel.variance_at(rows.row(i)) - cross_covariance.col(i).squaredNorm();
    all.push_back({means[i], std::sqrt(std::max(variance, 1e-12))});
  }
  return all;
}

GaussianProcess::Prediction GaussianProcess::predict(const VectorXd& row) const {
  const Kernel kernel(*this, hyperparameters_);
  const Kernel::Parts parts = kernel.between(rows_, row);
  const VectorXd cross_covariance = parts.sum();
  const auto lower = factor_.triangularView<Eigen::Lower>();
  const VectorXd solved = lower.solve(cross_covariance);
  const VectorXd sensitivity = lower.transpose().solve(solved);
  const Index known = weights_.size();
  Prediction result{cross_covariance.head(known).dot(weights_),
                    std::sqrt(std::max(kernel.variance_at(row) - solved.squaredNorm(), 1e-12)),
                    VectorXd::Zero(row.size()), VectorXd::Zero(row.size())};
  for (Index axis = 0; axis < kernel.axes; ++axis) {
    if (kernel.is_category(axis)) continue;
    const double x = row[axis];
    // The trend's slope toward a position p is on_linear * linear(p) + on_quadratic * quadratic(p).
    const double on_linear = kernel.trend * 2 * kLinearShare;
    const double on_quadratic = kernel.trend * 6 * linear(x);
    const ArrayXd column = rows_.col(axis);
    ArrayXd of_trend = (on_linear * linear(column)) + (on_quadratic * quadratic(column));
    if (kernel.has_curves) of_trend *= parts.fade;
    const VectorXd slope =
        (2 * kernel.inverse_square_scales[axis] * parts.slope * (x - column)) + of_trend;
    const double own_slope = (on_linear * linear(x)) + (on_quadratic * quadratic(x));
    result.mean_gradient[axis] = slope.head(known).dot(weights_);
    result.deviation_gradient[axis] = (own_slope - slope.dot(sensitivity)) / result.deviation;
  }
  return result;
}

}  // namespace winnow::search
