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
constexpr double kSlack = 1e-9;  // Steps are decimal, and logarithms inexact.

double or_worst(double loss) {
  return std::isfinite(loss) ? loss : kWorst;
}

// The losses that trials had at one point of their curves.
class Rung {
 public:
  void add(std::int64_t curve, double loss) {
    sorted_.insert(std::ranges::upper_bound(sorted_, loss), loss);
    in_order_.push_back({curve, loss});
    if (in_order_.size() > EarlyStop::kWindow) remove(in_order_.front().curve);
  }

  std::optional<double> remove(std::int64_t curve) {
    const auto entry = std::ranges::find(in_order_, curve, &Entry::curve);
    if (entry == in_order_.end()) return std::nullopt;
    const double loss = entry->loss;
    sorted_.erase(std::ranges::lower_bound(sorted_, loss));
    in_order_.erase(entry);
    return loss;
  }

  [[nodiscard]] const std::vector<double>& sorted() const { return sorted_; }

 private:
  struct Entry {
    std::int64_t curve = 0;
    double loss = 0;
  };

  std::vector<double> sorted_;
  std::deque<Entry> in_order_;
};

// A rule that compares curves with each other.
class Comparison : public EarlyStop {
 public:
  std::map<int, double> withdraw(std::int64_t curve) final {
    std::map<int, double> losses;
    for (auto& [number, rung] : rungs) {
      if (const auto loss = rung.remove(curve)) losses.emplace(number, *loss);
    }
    return losses;
  }

 protected:
  std::map<int, Rung> rungs;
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
class Asha final : public Comparison {
 public:
  explicit Asha(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    if (curve.last && report.step <= curve.last->step) return std::nullopt;
    const int before = curve.last ? rung_at(curve.last->step) : -1;
    const double best = extend(curve, report);
    // Of rungs that one report passes together only the highest counts, or it would be cut twice.
    const int number = rung_at(report.step);
    if (number == before || !report.has_been_finite) return std::nullopt;
    const double entered = settings_.strict ? report.latest : report.reduced;
    const double judged = settings_.strict == false ? best : entered;
    Rung& rung = rungs[number];
    rung.add(curve.id, or_worst(entered));
    curve.tested = {number, or_worst(judged)};
    if (passes(curve) || is_too_early(number)) return std::nullopt;
    return Cut{judged, rung.sorted()[kept_of(rung) - 1],
               fmt::format("the cut for the best {} of {} at the rung of step {}", kept_of(rung),
                           rung.sorted().size(), format_rounded(step_of(number)))};
  }

  [[nodiscard]] bool passes(const Curve& curve) const override {
    if (!curve.tested) return true;
    const Rung& rung = rungs.at(curve.tested->rung);
    const double loss = curve.tested->loss;
    return loss != kWorst && (rung.sorted().empty() || loss <= rung.sorted()[kept_of(rung) - 1]);
  }

  void on_completed(double step) override {
    last_steps_ += step;
    ++completed_;
  }

 private:
  [[nodiscard]] bool is_too_early(int rung) const {
    if (!settings_.finds_min_step) return false;
    const double last_step =
        settings_.max_step.value_or(completed_ > 0 ? last_steps_ / completed_ : kWorst);
    return step_of(rung) * 9 < last_step * (1 - kSlack);
  }

  [[nodiscard]] std::size_t kept_of(const Rung& rung) const {
    return static_cast<std::size_t>(
        std::ceil(static_cast<double>(rung.sorted().size()) / settings_.eta));
  }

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
  double last_steps_ = 0;  // This is their sum over the completed trials.
  double completed_ = 0;
};

// Curves are compared at each step that has two significant digits, so that those which report at
// different steps still meet, and long ones cost little.
class Median final : public Comparison {
 public:
  explicit Median(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    if (curve.last && report.step <= curve.last->step) return std::nullopt;
    const std::optional<Report> last = curve.last;
    const double best = extend(curve, report);
    if (!report.has_been_finite || report.step < settings_.min_step ||
        report.step >= settings_.max_step.value_or(kWorst))
      return std::nullopt;
    const int mark = mark_at(report.step);
    if (last) {
      const int first =
          last->step < settings_.min_step ? mark_at(settings_.min_step) : mark_at(last->step) + 1;
      if (first > mark) return std::nullopt;
      for (int passed = first; passed < mark && last->has_been_finite; ++passed)
        rungs[passed].add(curve.id, or_worst(last->latest));
    }
    Rung& rung = rungs[mark];
    std::optional<Cut> cut;
    if (const double median = median_of(rung); best > median) {
      cut = {best, median,
             "the median of " + count_of(std::ssize(rung.sorted()), "other trial") + " there"};
    }
    rung.add(curve.id, or_worst(report.latest));
    curve.tested = {mark, best};
    return cut;
  }

  [[nodiscard]] bool passes(const Curve& curve) const override {
    if (!curve.tested) return true;
    Rung others = rungs.at(curve.tested->rung);
    others.remove(curve.id);
    return curve.tested->loss <= median_of(others);
  }

 private:
  // Too few curves stop nothing.
  [[nodiscard]] double median_of(const Rung& rung) const {
    const std::vector<double>& losses = rung.sorted();
    if (std::ssize(losses) < std::min<std::int64_t>(settings_.min_trials, kWindow)) return kWorst;
    return (losses[(losses.size() - 1) / 2] / 2) + (losses[losses.size() / 2] / 2);
  }

  static int mark_at(double step) {
    step = std::clamp(step, 1e-6, 1e15) * (1 + kSlack);
    const double decade = std::floor(std::log10(step));
    return static_cast<int>((decade * 90) + std::floor(step / std::pow(10, decade - 1)));
  }

  EarlyStopSettings settings_;
};

class Patience final : public EarlyStop {
 public:
  explicit Patience(EarlyStopSettings settings) : settings_(std::move(settings)) {}

  std::optional<Cut> judge(const Report& report, Curve& curve) override {
    if (!report.has_been_finite) return std::nullopt;
    const double loss = or_worst(report.latest);
    const double threshold = curve.best.value_or(kWorst) - settings_.min_delta;
    // An attempt that goes back before the best step has started over.
    if (!curve.best || loss < threshold || report.step < curve.best_step) {
      curve = {curve.id, report, loss, report.step};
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
