// Runs a sweep through TrialScheduler on learning curves that are known in advance, in virtual
// time, with no driver, store or process.
#pragma once

#include <algorithm>
#include <cmath>
#include <ctime>
#include <functional>
#include <map>
#include <vector>

#include "config/sweep.h"
#include "search/trial_scheduler.h"

namespace winnow::test {

struct Training {
  std::vector<std::vector<double>> reports;  // Each step has a value for each objective.
  Seconds pace = 1;                          // One step takes this long.
  Table metrics{};                           // These are the others, at its end.
};

class Replay {
 public:
  using Script = std::function<Training(const Table& params, std::int64_t repeat)>;

  struct Trial {
    search::Choice choice;
    Training training;
    State state = State::kRunning;
    std::size_t step = 0;
    std::int64_t attempts = 0;
    Seconds next_report = 0;
    bool has_been_finite = false;
  };
  struct Completion {
    TrialId trial;
    std::int64_t steps = 0;  // All trials together had run so many by then.
  };

  Replay(const config::Sweep& sweep, Script script, std::size_t in_flight, bool has_checkpoints)
      : script_(std::move(script)),
        in_flight_(in_flight),
        has_checkpoints_(has_checkpoints),
        scheduler_({sweep.space, sweep.search, sweep.objectives, sweep.early_stop}) {
    while (fill_slots()) {
      Trial& trial = **std::ranges::min_element(running_, {}, &Trial::next_report);
      now_ = trial.next_report;
      if (sweep.search.time && now_ > *sweep.search.time) break;
      scheduler_.on_time(now_);
      advance(trial);
    }
  }

  std::map<TrialId, Trial> trials;
  std::vector<Completion> completions;
  std::int64_t steps = 0;
  std::vector<double> decisions;  // These are the CPU seconds that each call for one took.

 private:
  template <class Call>
  auto timed(Call call) {
    const std::clock_t began = std::clock();
    auto result = call();
    decisions.push_back(static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
    return result;
  }

  // Returns whether anything runs.
  bool fill_slots() {
    while (running_.size() < in_flight_) {
      auto next = timed([&] { return scheduler_.next(); });
      if (const auto* wait = std::get_if<search::Wait>(&next)) {
        if (*wait == search::Wait::kForResults) break;
      } else if (const auto* order = std::get_if<search::ResumeTrial>(&next)) {
        start(trials.at(order->trial), order->starts_over);
      } else {
        Trial trial{std::get<search::Choice>(next), {}};
        trial.training = script_(trial.choice.config.params, trial.choice.repeat);
        const TrialId id{std::ssize(trials) + 1};
        start(trials.emplace(id, std::move(trial)).first->second, false);
      }
    }
    return !running_.empty();
  }

  void start(Trial& trial, bool starts_over) {
    scheduler_.on_start(trial.choice, starts_over);
    if (starts_over || !has_checkpoints_) trial.step = 0;
    trial.state = State::kRunning;
    ++trial.attempts;
    trial.next_report =
        now_ + (trial.step < trial.training.reports.size() ? trial.training.pace : 0);
    running_.push_back(&trial);
  }

  void advance(Trial& trial) {
    const auto& reports = trial.training.reports;
    if (trial.step < reports.size()) report(trial);
    if (trial.state != State::kRunning || trial.step < reports.size()) return;
    const bool is_finite =
        std::ranges::all_of(reports.back(), [](double value) { return std::isfinite(value); });
    end(trial, is_finite ? State::kCompleted : State::kFailed);
  }

  void report(Trial& trial) {
    const std::vector<double>& values = trial.training.reports[trial.step++];
    ++steps;
    trial.has_been_finite = trial.has_been_finite || std::isfinite(values[0]);
    trial.next_report += trial.training.pace;
    const search::ObjectiveReport report{.step = static_cast<double>(trial.step),
                                         .value = values[0],
                                         .reduced = values[0],
                                         .has_been_finite = trial.has_been_finite,
                                         .others = {values.begin() + 1, values.end()}};
    const ConfigId config = trial.choice.config.id;
    if (const auto order = scheduler_.on_report(config, trial.choice.trial, report))
      end(trial, order->has_converged ? State::kCompleted : State::kPruned);
    while (const auto stop = timed([&] { return scheduler_.next_paused(); }))
      end(trials.at(stop->trial), State::kPruned);
  }

  void end(Trial& trial, State state) {
    trial.state = state;
    std::erase(running_, &trial);
    TrialResult result{trial.choice.trial, state, {}, static_cast<double>(trial.step)};
    const std::vector<double>& values = trial.training.reports[trial.step - 1];
    if (state != State::kFailed && std::isfinite(values[0])) result.objectives = values;
    result.metrics = trial.training.metrics;
    scheduler_.on_end(trial.choice.config.id, trial.choice.config.params, std::move(result));
    if (state == State::kCompleted) completions.push_back({trial.choice.trial, steps});
    // Comparing rules take a trial up again when the one that beat it fails.
    while (const auto order = scheduler_.next_resumed()) {
      if (order->has_ended) start(trials.at(order->trial), order->starts_over);
    }
  }

  Script script_;
  std::size_t in_flight_;
  bool has_checkpoints_;
  search::TrialScheduler scheduler_;
  std::vector<Trial*> running_;
  Seconds now_ = 0;
};

}  // namespace winnow::test
