// SweepResults holds the state and objectives of every trial, and reads details of bounded samples.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "insight/importance.h"
#include "store/reader.h"
#include "store/report_data.h"

namespace winnow::html {

class SweepResults {
 public:
  using Trials = std::vector<TrialId>;

  /// The constructor and the methods throw StoreError.
  SweepResults(store::Reader& reader, bool with_spans);

  [[nodiscard]] store::Reader& reader() const { return reader_; }
  [[nodiscard]] const store::ReportData& report_data() const { return data_; }
  [[nodiscard]] const std::vector<Objective>& objectives() const {
    return data_.metadata.objectives;
  }
  [[nodiscard]] const std::vector<insight::ParameterInfo>& parameters() const {
    return parameters_;
  }

  [[nodiscard]] State state_of(TrialId trial) const { return data_.states[position_of(trial)]; }
  [[nodiscard]] double value_of(TrialId trial, std::size_t objective = 0) const {
    return data_.objectives[objective][position_of(trial)];
  }
  /// A race's results stand apart, since its seeds are not those of the search.
  [[nodiscard]] bool is_listed(TrialId trial) const {
    const State state = state_of(trial);
    return state != State::kDiscarded &&
           !(data_.confirms[position_of(trial)] && state == State::kCompleted);
  }
  /// A trial that is outside the space is listed, but decides nothing.
  [[nodiscard]] bool is_counted(TrialId trial) const {
    return data_.in_space[position_of(trial)] && is_listed(trial);
  }
  /// Returns whether the trial is counted, and completed with a value of every objective.
  [[nodiscard]] bool has_result(TrialId trial) const;

  /// Returns the wanted trials in order of their ids.
  [[nodiscard]] Trials select(const std::function<bool(TrialId)>& wanted) const;
  /// Samples at random, since every nth trial of a grid may share a value. The sample is always the
  /// same, and a smaller one is part of a larger one.
  [[nodiscard]] static Trials sample(Trials trials, std::size_t most);
  /// Returns the best trials that have a result, by the first objective.
  [[nodiscard]] Trials best(std::size_t most) const;
  /// Returns how many trials hold about this many parameter values in all.
  [[nodiscard]] std::size_t trial_limit(std::size_t values) const;

  [[nodiscard]] std::vector<insight::DataPoint> results(
      const Trials& trials, const std::function<double(TrialId)>& value) const;
  /// Returns the latest step that nearly all trials have reached, unless all ran to their end.
  [[nodiscard]] std::optional<double> common_step() const { return common_step_; }
  /// Returns values that compare with each other: those at the common step, or else the results.
  /// A trial that has none gets NaN.
  [[nodiscard]] std::vector<double> comparable(const Trials& trials, std::size_t objective) const;
  [[nodiscard]] insight::Importance importance(std::size_t objective) const;

  static std::size_t position_of(TrialId trial) {
    return static_cast<std::size_t>(trial.value - 1);
  }

 private:
  [[nodiscard]] bool is_measured(TrialId trial) const;
  [[nodiscard]] std::optional<double> find_common_step() const;

  store::Reader& reader_;
  store::ReportData data_;
  std::vector<insight::ParameterInfo> parameters_;
  std::optional<double> common_step_;
};

}  // namespace winnow::html
