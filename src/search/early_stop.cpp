#include "search/early_stop.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "base/number.h"
#include "base/text.h"

namespace winnow::search {
namespace {

constexpr double kWorst = std::numeric_limits<double>::infinity();
constexpr double kSlack = 1e-9;  // steps are decimal, and logarithms inexact

double or_worst(double loss) {
  return std::isfinite(loss) ? loss : kWorst;
}

// The losses that trials had at one point of their curves.
class Rung {
 public:
  void add(double loss) {
    sorted_.insert(std::ranges::upper_bound(sorted_, loss), loss);
    in_order_.push_back(loss);
    if (in_order_.size() <= EarlyStop::kWindow) return;
    sorted_.erase(std::ranges::lower_bound(sorted_, in_order_.front()));
    in_order_.pop_front();
  }

  [[nodiscard]] const std::vector<double>& sorted() const { return sorted_; }

 private:
  std::vector<double> sorted_;
  std::deque<double> in_order_;
};

// Takes a later report into the curve, and returns its best so far.
double extend(Curve& curve, const Report& report) {
  curve.last = report;
  const double best = std::min(curve.best.value_or(kWorst), or_worst(report.latest));
  curve.best = best;
  return best;
}

// Asynchronous successive halving (Li et al. 2020), in the form that stops trials and never pauses
// them.
class Asha final : public EarlyStop {
 public:
  explicit Asha(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    if (curve.last && report.step <= curve.last->step) return std::nullopt;
    const int before = curve.last ? rung_at(curve.last->step) : -1;
    const double best = extend(curve, report);
    // Of rungs that one report passes together only the highest counts, or it would be cut twice.
    const int number = rung_at(report.step);
    if (number == before) return std::nullopt;
    const double entered = settings_.strict ? report.latest : report.reduced;
    const double judged = settings_.strict == false ? best : entered;
    const double loss = or_worst(judged);
    Rung& rung = rungs_[number];
    rung.add(or_worst(entered));
    const std::size_t count = rung.sorted().size();
    const auto kept =
        static_cast<std::size_t>(std::ceil(static_cast<double>(count) / settings_.eta));
    const double threshold = rung.sorted()[kept - 1];
    if (loss <= threshold && loss != kWorst) return std::nullopt;
    return Cut{judged, threshold,
               fmt::format("the cut for the best {} of {} at the rung of step {}", kept, count,
                           format_rounded(step_of(number)))};
  }

 private:
  [[nodiscard]] double step_of(int rung) const {
    if (!settings_.rungs.empty()) return settings_.rungs[static_cast<std::size_t>(rung)];
    return settings_.min_step * std::pow(settings_.eta, rung);
  }

  // The highest at or below the step; -1 for none. None lies at or past `max_step`.
  [[nodiscard]] int rung_at(double step) const {
    if (const auto& listed = settings_.rungs; !listed.empty())
      return static_cast<int>(std::ranges::upper_bound(listed, step) - listed.begin()) - 1;
    const auto exponent = [&](double at) {
      return std::log(at / settings_.min_step) / std::log(settings_.eta);
    };
    if (step <= 0) return -1;
    double number = std::floor(exponent(step) + kSlack);
    if (settings_.max_step)
      number = std::min(number, std::ceil(exponent(*settings_.max_step) - kSlack) - 1);
    return static_cast<int>(std::clamp(number, -1.0, 1e4));
  }

  EarlyStopSettings settings_;
  std::map<int, Rung> rungs_;
};

// Curves are compared at each step that has two significant digits, so that those which report at
// different steps still meet, and long ones cost little.
class Median final : public EarlyStop {
 public:
  explicit Median(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    if (curve.last && report.step <= curve.last->step) return std::nullopt;
    const std::optional<Report> last = curve.last;
    const double best = extend(curve, report);
    if (report.step < settings_.min_step || report.step >= settings_.max_step.value_or(kWorst))
      return std::nullopt;
    const int mark = mark_at(report.step);
    if (last) {
      const int first =
          last->step < settings_.min_step ? mark_at(settings_.min_step) : mark_at(last->step) + 1;
      if (first > mark) return std::nullopt;
      for (int passed = first; passed < mark; ++passed) marks_[passed].add(or_worst(last->latest));
    }
    Rung& rung = marks_[mark];
    const std::vector<double>& others = rung.sorted();
    std::optional<Cut> cut;
    if (std::ssize(others) >= std::min<std::int64_t>(settings_.min_trials, kWindow)) {
      const double median = (others[(others.size() - 1) / 2] / 2) + (others[others.size() / 2] / 2);
      if (best > median)
        cut = {best, median,
               "the median of " + count_of(std::ssize(others), "other trial") + " there"};
    }
    rung.add(or_worst(report.latest));
    return cut;
  }

 private:
  static int mark_at(double step) {
    step = std::clamp(step, 1e-6, 1e15) * (1 + kSlack);
    const double decade = std::floor(std::log10(step));
    return static_cast<int>((decade * 90) + std::floor(step / std::pow(10, decade - 1)));
  }

  EarlyStopSettings settings_;
  std::map<int, Rung> marks_;
};

class Patience final : public EarlyStop {
 public:
  explicit Patience(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    const double loss = or_worst(report.latest);
    const double threshold = curve.best.value_or(kWorst) - settings_.min_delta;
    // An attempt that goes back before the best step has started over.
    if (!curve.best || loss < threshold || report.step < curve.best_step) {
      curve = {report, loss, report.step};
      return std::nullopt;
    }
    if (report.step - curve.best_step < settings_.steps * (1 - kSlack)) return std::nullopt;
    return Cut{report.latest, threshold,
               "what it had to beat since step " + format_rounded(curve.best_step)};
  }

 private:
  EarlyStopSettings settings_;
};

}  // namespace

std::unique_ptr<EarlyStop> make_early_stop(const EarlyStopSettings& settings) {
  if (settings.rule == Rule::kAsha) return std::make_unique<Asha>(settings);
  if (settings.rule == Rule::kMedian) return std::make_unique<Median>(settings);
  return std::make_unique<Patience>(settings);
}

}  // namespace winnow::search
