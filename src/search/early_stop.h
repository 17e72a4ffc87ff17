// Says when a trial is not worth finishing, from its reports and those of others.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"

namespace winnow::search {

enum class Rule : std::uint8_t { kAuto, kAsha, kMedian, kPatience };

/// These come from [early_stop].
struct EarlyStopSettings {
  Rule rule = Rule::kAsha;
  double min_step = 1;
  bool finds_min_step = false;  // ASHA then stops nothing in the first ninth of a training.
  std::optional<double> max_step{};
  double eta = 3;
  std::int64_t min_trials = 5;
  double steps = 0;
  double min_delta = 0;
  std::vector<double> rungs{};  // They ascend, and replace those from `min_step`.
  /// ASHA judges by the latest report if true, the best if false, and the reduced one if unset.
  std::optional<bool> strict{};
};

/// A report of the objective holds losses, so lower is better; NaN is the worst.
struct Report {
  double step = 0;
  double latest = 0;
  double reduced = 0;           // This would be the trial's result if it ended here.
  bool has_been_finite = true;  // A report before the first finite one is not judged.
};

/// This is what a rule knows of one learning curve.
struct Curve {
  struct Test {
    int rung = 0;
    double loss = 0;
  };

  std::int64_t id = 0;
  std::optional<Report> last{};
  std::optional<double> best{};
  double best_step = 0;
  std::optional<Test> tested{};  // This is its latest comparison with other curves.
};

struct Cut {
  double loss = 0;
  double threshold = 0;  // The loss did not meet this.
  std::string among;     // It says in words what the threshold is.
};

class EarlyStop {
 public:
  virtual ~EarlyStop() = default;

  /// Takes the report into `curve`, and into what later ones are compared with. Memory is bounded:
  /// only the latest `kWindow` curves count.
  virtual std::optional<Cut> judge(const Report& report, Curve& curve) = 0;

  /// Takes a curve out of what others are compared with. Returns its loss at each rung that it had.
  virtual std::map<int, double> withdraw(std::int64_t /*curve*/) { return {}; }
  /// Returns whether the curve would pass its latest test now.
  [[nodiscard]] virtual bool passes(const Curve& /*curve*/) const { return false; }

  /// Says that a trial has run to its end at this step.
  virtual void on_completed(double /*step*/) {}

  static constexpr std::size_t kWindow = 2000;
};

/// The rule must not be `auto`, which is a Planner's.
std::unique_ptr<EarlyStop> make_early_stop(const EarlyStopSettings& settings);

}  // namespace winnow::search

template <>
inline constexpr auto winnow::kNames<winnow::search::Rule> =
    std::to_array<std::string_view>({"auto", "asha", "median", "patience"});
