#include "model/repeats.h"

namespace winnow {

CombinedResult combine(std::span<const TrialResult> trials, State state) {
  CombinedResult combined;
  std::vector<std::vector<double>> values;
  for (const TrialResult& trial : trials) {
    if (trial.state != state || trial.objectives.empty()) continue;
    combined.trials.push_back(trial.trial);
    values.resize(trial.objectives.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i].push_back(trial.objectives[i]);
  }
  for (std::vector<double>& column : values)
    combined.objectives.push_back(spread_of(std::move(column)));
  return combined;
}

Table mean_metrics(std::span<const TrialResult> trials) {
  Table means;
  for (const TrialResult& trial : trials) {
    for (const auto& entry : trial.metrics) {
      if (trial.state == State::kCompleted && find(means, entry.first) == nullptr)
        means.push_back(entry);
    }
  }
  for (auto& [name, mean] : means) {
    std::vector<double> values;
    for (const TrialResult& trial : trials) {
      const Value* value = trial.state == State::kCompleted ? find(trial.metrics, name) : nullptr;
      if (const auto number = value != nullptr ? value->number() : std::nullopt)
        values.push_back(*number);
    }
    if (!values.empty()) mean = spread_of(values).mean;
  }
  return means;
}

Table judged_metrics(std::span<const TrialResult> trials, std::span<const Objective> objectives) {
  Table metrics = mean_metrics(trials);
  const std::vector<Spread> values = combine(trials).objectives;
  for (std::size_t i = 0; i < std::min(objectives.size(), values.size()); ++i) {
    std::erase_if(metrics, [&](const auto& entry) { return entry.first == objectives[i].metric; });
    metrics.emplace_back(objectives[i].metric, values[i].mean);
  }
  return metrics;
}

std::vector<std::int64_t> missing_repeats(std::set<std::int64_t> existing, std::int64_t repeats) {
  std::vector<std::int64_t> missing;
  for (std::int64_t repeat = 1; std::ssize(existing) < repeats; ++repeat) {
    if (existing.insert(repeat).second) missing.push_back(repeat);
  }
  return missing;
}

std::int64_t count_trials(std::int64_t configs, std::int64_t repeats, std::int64_t more) {
  constexpr std::int64_t kMost = 9'000'000'000'000'000'000;
  return (repeats > 1 && configs > kMost / repeats ? kMost : configs * repeats) + more;
}

}  // namespace winnow
