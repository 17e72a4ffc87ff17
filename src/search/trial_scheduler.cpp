#include "search/trial_scheduler.h"

#include <utility>

namespace winnow::search {

TrialScheduler::TrialScheduler(SearchSpec spec, const ResumeState& resume_state,
                               std::span<const PastConfig> history, ConfigLookup* store,
                               Executor executor)
    : spec_(spec),
      store_(store),
      search_(spec.space, spec.settings, resume_state, std::move(executor)),
      results_(spec, history),
      last_trial_(resume_state.last_trial),
      last_config_(resume_state.last_config),
      pending_repeats_(resume_state.pending_repeats.begin(), resume_state.pending_repeats.end()),
      cursor_(resume_state.cursor) {
  for (const PastConfig& past : history)
    search_.observe(past.params, results_.result_of(past.trials).result);
}

std::variant<Choice, ResumeTrial, Wait> TrialScheduler::next() {
  if (const auto resumed = next_resumed()) return *resumed;
  if (!pending_repeats_.empty()) return choose_repeat();
  if (auto choice = choose_new()) return std::move(*choice);
  if (search_.is_waiting()) return Wait::kForModel;
  return search_.remaining() > 0 ? Wait::kAskAgain : Wait::kForResults;
}

std::optional<ResumeTrial> TrialScheduler::next_resumed() {
  if (to_resume_.empty()) return std::nullopt;
  const ResumeTrial first = to_resume_.front();
  to_resume_.pop_front();
  return first;
}

Choice TrialScheduler::choose_repeat() {
  const auto [config, repeat] = *pending_repeats_.begin();
  const Table* params = results_.params_of(config);
  Choice choice{params != nullptr ? PastConfig{config, *params, {}} : store_->recall(config),
                repeat};
  choice.key = space::key_of(choice.config.params);
  chosen_repeats_.insert(pending_repeats_.extract(pending_repeats_.begin()));
  return choice;
}

std::optional<Choice> TrialScheduler::choose_new() {
  std::optional<KnownConfig> known;
  auto proposal = search_.next([&](const Digest& key) {
    if (unrecorded_.contains(key)) return true;
    if (store_ != nullptr) known = store_->find(key);
    return known && !known->discarded;
  });
  if (!proposal) return std::nullopt;
  unrecorded_.insert(proposal->key);
  cursors_.emplace(++draws_, std::move(proposal->cursor));
  // A configuration that was discarded keeps its id.
  return Choice{.config = {known ? known->id : ConfigId(), std::move(proposal->params), {}},
                .key = proposal->key,
                .draw = draws_};
}

std::optional<TrialAdmitted> TrialScheduler::on_start(Choice& choice, bool starts_over) {
  ConfigId& config = choice.config.id;
  std::optional<TrialAdmitted> record;
  if (choice.trial == TrialId()) {
    choice.trial = {++last_trial_.value};
    if (config == ConfigId()) config = {++last_config_.value};
    // A later run must draw again all that has not started, so it goes on from the oldest.
    if (!cursors_.empty()) cursor_ = cursors_.begin()->second;
    record = {choice.trial, config, choice.key, choice.config.params, cursor_, choice.repeat};
    chosen_repeats_.erase({config, choice.repeat});
  }
  if (cursors_.erase(choice.draw) > 0) {
    started_.push_back(choice.key);
    for (std::int64_t repeat = 2; repeat <= spec_.settings.repeats; ++repeat)
      pending_repeats_.insert({config, repeat});
  }
  results_.on_start(choice.config, choice.trial, choice.repeat, starts_over);
  if (is_pruned(config)) drop_repeats(config);
  return record;
}

std::optional<StopOrder> TrialScheduler::on_report(ConfigId config, TrialId trial,
                                                   const ObjectiveReport& report) {
  auto order = results_.on_report(config, trial, report);
  collect_unpruned();
  if (order && !order->has_converged) drop_repeats(config);
  return order;
}

ConfigResult TrialScheduler::on_end(ConfigId config, const Table& params, TrialResult result) {
  ConfigResult outcome = results_.on_end(config, std::move(result));
  if (outcome.result.kind != Result::Kind::kPending) search_.observe(params, outcome.result);
  collect_unpruned();
  return outcome;
}

void TrialScheduler::on_requeue(ConfigId config, const Table& params, TrialId trial) {
  search_.observe(params, {});
  results_.on_requeue(config, trial);
}

void TrialScheduler::on_void(ConfigId config) {
  results_.on_void(config);
  collect_unpruned();
}

void TrialScheduler::on_recorded() {
  for (const Digest& key : started_) unrecorded_.erase(key);
  started_.clear();
}

void TrialScheduler::drop_repeats(ConfigId config) {
  pending_repeats_.erase(pending_repeats_.lower_bound({config, 0}),
                         pending_repeats_.lower_bound({{config.value + 1}, 0}));
}

void TrialScheduler::collect_unpruned() {
  for (const PastConfig& config : results_.take_unpruned()) {
    std::set<std::int64_t> existing;
    for (const TrialResult& trial : config.trials) {
      existing.insert(trial.repeat);
      if (trial.state == State::kPruned || trial.state == State::kRunning)
        to_resume_.push_back({trial.trial, trial.state == State::kPruned});
    }
    for (const std::int64_t repeat : missing_repeats(existing, spec_.settings.repeats)) {
      if (!chosen_repeats_.contains({config.id, repeat}))
        pending_repeats_.insert({config.id, repeat});
    }
  }
}

std::optional<std::int64_t> TrialScheduler::new_trials_left() const {
  if (spec_.settings.budget == kEndless && search_.remaining() > 0) return std::nullopt;
  return count_trials(search_.remaining() + std::ssize(cursors_), spec_.settings.repeats,
                      std::ssize(pending_repeats_) + std::ssize(chosen_repeats_));
}

}  // namespace winnow::search
