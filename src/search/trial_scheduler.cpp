#include "search/trial_scheduler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace winnow::search {

namespace {

using Kind = Result::Kind;

// The planner's model serves as the sampler too, unless each stratum needs one of its own.
bool is_guided(const SearchSpec& spec) {
  return spec.is_planned() && spec.settings.method == Method::kGp &&
         std::ranges::none_of(spec.space.parameters(), &space::Parameter::grid);
}

bool has_completed(std::span<const TrialResult> trials) {
  return std::ranges::count(trials, State::kCompleted, &TrialResult::state) > 0;
}

}  // namespace

TrialScheduler::TrialScheduler(SearchSpec spec, const ResumeState& resume_state,
                               std::span<const PastConfig> history, ConfigLookup* store,
                               Executor executor)
    : spec_(spec),
      store_(store),
      search_(spec.space, spec.settings, resume_state, executor, is_guided(spec)),
      results_(spec, history),
      time_spent_(resume_state.time_spent),
      last_trial_(resume_state.last_trial),
      last_config_(resume_state.last_config),
      cursor_(resume_state.cursor) {
  if (resume_state.race) {
    race_.emplace(*resume_state.race, spec.objectives[0]);
    return;
  }
  pending_repeats_.insert(resume_state.pending_repeats.begin(), resume_state.pending_repeats.end());
  if (spec.early_stop || (spec.settings.time && spec.settings.is_adaptive()))
    curves_.emplace(spec, resume_state, history);
  if (spec.is_planned()) {
    planner_.emplace(spec.space, spec.settings, is_guided(spec), std::move(executor),
                     [this] { return situation(); });
  }
  learn(history);
  if (planner_ && resume_state.is_over) planner_->set_idle();
}

void TrialScheduler::learn(std::span<const PastConfig> history) {
  for (const PastConfig& past : history) {
    Result result = results_.result_of(past.params, past.trials).result;
    if (curves_) curves_->describe(past, result);
    if (planner_ && !has_completed(past.trials)) drop_repeats(past.id);
    observe(past.params, result_for_planner(past.params, past.trials, std::move(result)));
  }
}

void TrialScheduler::observe(const Table& params, Result result) {
  if (planner_) planner_->observe(params, result);
  search_.observe(params, std::move(result));
}

// A planner goes by the repeats that have ended, since the others may never run.
Result TrialScheduler::result_for_planner(const Table& params, std::span<const TrialResult> trials,
                                          Result result) const {
  if (!planner_) return result;
  for (const TrialResult& trial : trials) {
    if (trial.state == State::kPruned) result.paused.push_back(trial.trial);
  }
  const bool has_failed = std::ranges::count(trials, State::kFailed, &TrialResult::state) > 0;
  if (!result.paused.empty() && !has_failed) {
    result.kind = Kind::kPruned;
    // Its curve says all that is known of it, and may lack an objective.
    if (!result.curve.points.empty()) result.losses = result.curve.points.back().losses;
    result.losses.resize(spec_.objectives.size(), NAN);
    std::ranges::replace_if(result.losses, [](double loss) { return std::isnan(loss); }, INFINITY);
    if (!result.curve.points.empty()) result.step = result.curve.last_step();
  }
  if (any_pruned_itself(trials)) result.paused.clear();
  if (result.kind != Kind::kPending) return result;
  Result so_far = results_.result_of(params, trials, true).result;
  so_far.curve = std::move(result.curve);
  so_far.pace = result.pace;
  return so_far;
}

PlanRequest TrialScheduler::situation() const {
  PlanRequest request{.may_start_new = search_.remaining() > 0};
  if (!curves_) return request;
  std::int64_t promised = std::ssize(pending_repeats_) + std::ssize(chosen_repeats_);
  for (const auto& [config, running] : running_) {
    if (has_completed(results_.trials_of(config))) promised += std::ssize(running.trials);
  }
  request.steps = curves_->steps();
  request.other_trainings = static_cast<double>(curves_->other_trainings() + promised);
  if (spec_.settings.time) request.time_left = *spec_.settings.time - time_spent_ - now_;
  request.steps_behind = curves_->steps_behind();
  request.startup = curves_->startup();
  request.price = curves_->price();
  return request;
}

std::variant<Choice, ResumeTrial, Wait> TrialScheduler::next() {
  if (race_) {
    auto entry = race_->next();
    if (!entry) return Wait::kForResults;
    const Digest key = space::key_of(entry->first.params);
    return Choice{.config = std::move(entry->first), .repeat = entry->second, .key = key};
  }
  if (const auto resumed = next_resumed()) return *resumed;
  if (!pending_repeats_.empty()) return choose_repeat();
  if (const auto wait = plan_slot()) return *wait;
  if (const auto resumed = next_resumed()) return *resumed;
  if (auto choice = choose_new()) return std::move(*choice);
  if (search_.is_waiting()) return Wait::kForModel;
  if (search_.remaining() > 0) return Wait::kAskAgain;
  return std::exchange(may_draw_, false) ? Wait::kAskAgain : Wait::kForResults;
}

// Returns nothing if the slot is to be used, by a new configuration or by a trial in `to_resume_`.
std::optional<Wait> TrialScheduler::plan_slot() {
  if (search_.has_baseline_left() || may_draw_) return std::nullopt;
  if (!planner_) return has_trainings_left() ? std::nullopt : std::optional(Wait::kForResults);
  // The planner would take its own choice for started, although one of these goes before it.
  const auto was_tried = [this](const Digest& key) {
    std::optional<KnownConfig> known;
    return has_tried(key, known);
  };
  if (search_.has_first_left(was_tried) && has_trainings_left()) return std::nullopt;
  std::optional<Plan> plan = planner_->next_for_slot();
  if (!plan) return Wait::kForModel;
  if (plan->action == Plan::Action::kNothing) return Wait::kForResults;
  may_draw_ = plan->action == Plan::Action::kStartNew;
  if (plan->params) search_.offer(std::move(*plan->params));
  for (const TrialId trial : plan->resumed.paused) {
    const LearningCurve& curve = plan->resumed.curve;
    if (!curves_) break;
    // Reports that are only counted would not show where the trial goes on.
    const bool starts_over = !curve.states_steps || curves_->price().starts_over(curve.last_step());
    curves_->expect(trial, curve);
    to_resume_.push_back({trial, true, starts_over, true});
  }
  return std::nullopt;
}

bool TrialScheduler::has_trainings_left() const {
  if (!spec_.settings.trainings || !curves_) return true;
  const std::int64_t unstarted =
      count_trials(std::ssize(cursors_) + 1, spec_.settings.repeats,
                   std::ssize(pending_repeats_) + std::ssize(chosen_repeats_));
  return curves_->trainings_at_most() + static_cast<double>(unstarted) <=
         *spec_.settings.trainings + 1e-6;
}

std::optional<PauseTrial> TrialScheduler::next_paused() {
  while (planner_ && to_pause_.empty()) {
    const auto stop = planner_->next_stop();
    if (!stop) break;
    for (auto& [config, running] : running_) {
      if (running.key != stop->key || !std::exchange(running.is_judged, false)) continue;
      for (const TrialId trial : running.trials) to_pause_.push_back({trial, stop->why});
    }
  }
  if (to_pause_.empty()) return std::nullopt;
  PauseTrial first = std::move(to_pause_.front());
  to_pause_.pop_front();
  return first;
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

bool TrialScheduler::has_tried(const Digest& key, std::optional<KnownConfig>& known) {
  if (unrecorded_.contains(key)) return true;
  if (store_ != nullptr) known = store_->find(key);
  return known && !known->discarded;
}

std::optional<Choice> TrialScheduler::choose_new() {
  std::optional<KnownConfig> known;
  auto proposal = search_.next([&](const Digest& key) { return has_tried(key, known); });
  if (!proposal) return std::nullopt;
  may_draw_ = false;
  if (planner_) planner_->observe(proposal->params, {});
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
  if (race_) race_->on_start(config, choice.repeat, choice.trial);
  if (cursors_.erase(choice.draw) > 0) {
    started_.push_back(choice.key);
    for (std::int64_t repeat = 2; repeat <= spec_.settings.repeats && !planner_; ++repeat)
      pending_repeats_.insert({config, repeat});
  }
  results_.on_start(choice.config, choice.trial, choice.repeat, starts_over);
  if (is_pruned(config)) drop_repeats(config);
  if (curves_) curves_->on_start(choice.config, choice.trial, starts_over, now_);
  if (planner_) {
    const Table& params = choice.config.params;
    Running& running =
        running_.try_emplace(config, Running{params, space::key_of(params)}).first->second;
    running.trials.insert(choice.trial);
    running.is_judged = !has_completed(results_.trials_of(config));
  }
  return record;
}

std::optional<StopOrder> TrialScheduler::on_report(ConfigId config, TrialId trial,
                                                   const ObjectiveReport& report) {
  const bool has_grown = curves_ && curves_->on_report(trial, report, now_);
  if (const auto running = running_.find(config);
      has_grown && planner_ && running != running_.end() && running->second.is_judged) {
    Result result;
    curves_->describe(config, result);
    planner_->observe(running->second.params, std::move(result));
  }
  auto order = results_.on_report(config, trial, report);
  collect_unpruned();
  if (order && !order->has_converged) drop_repeats(config);
  return order;
}

ConfigResult TrialScheduler::on_end(ConfigId config, const Table& params, TrialResult result) {
  if (race_) {
    race_->on_end(result.trial, &result);
    return {};
  }
  if (curves_) curves_->on_end(result.trial, result.state, now_);
  std::vector<TrialResult> trials;
  if (planner_) {
    const std::span<const TrialResult> known = results_.trials_of(config);
    std::ranges::copy_if(known, std::back_inserter(trials),
                         [&](auto& other) { return other.trial != result.trial; });
    const auto own = std::ranges::find(known, result.trial, &TrialResult::trial);
    if (own != known.end()) result.repeat = own->repeat;
    trials.push_back(result);
    if (result.state == State::kCompleted) add_missing_repeats(config, trials);
    if (const auto running = running_.find(config); running != running_.end()) {
      running->second.trials.erase(result.trial);
      running->second.is_judged = false;
      if (running->second.trials.empty()) running_.erase(running);
    }
  }
  ConfigResult outcome = results_.on_end(config, params, std::move(result));
  Result learned = outcome.result;
  if (curves_) curves_->describe(config, learned);
  if (curves_ && learned.kind != Kind::kPending) curves_->forget(config);
  learned = result_for_planner(params, trials, std::move(learned));
  if (learned.kind != Kind::kPending || planner_) observe(params, std::move(learned));
  collect_unpruned();
  return outcome;
}

void TrialScheduler::on_requeue(ConfigId config, const Table& params, TrialId trial) {
  if (race_) return race_->on_end(trial, nullptr);
  observe(params, {});
  results_.on_requeue(config, trial);
}

void TrialScheduler::on_void(ConfigId config) {
  results_.on_void(config);
  if (curves_) curves_->forget(config);
  collect_unpruned();
}

std::vector<Change> TrialScheduler::take_changes() {
  return curves_ ? curves_->take_changes() : std::vector<Change>();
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
    if (curves_) curves_->forget(config.id);
    for (const TrialResult& trial : config.trials) {
      if (trial.state == State::kPruned || trial.state == State::kRunning)
        to_resume_.push_back({trial.trial, trial.state == State::kPruned});
    }
    add_missing_repeats(config.id, config.trials);
  }
}

void TrialScheduler::add_missing_repeats(ConfigId config, std::span<const TrialResult> trials) {
  std::set<std::int64_t> existing;
  for (const TrialResult& trial : trials) existing.insert(trial.repeat);
  for (const std::int64_t repeat : missing_repeats(existing, spec_.settings.repeats)) {
    if (!chosen_repeats_.contains({config, repeat})) pending_repeats_.insert({config, repeat});
  }
}

std::optional<std::int64_t> TrialScheduler::new_trials_left() const {
  if (race_) return race_->to_make();
  const bool is_spent = planner_ ? planner_->is_idle() && !may_draw_ : !has_trainings_left();
  std::int64_t configs = search_.remaining();
  if (is_spent) {
    configs = search_.has_baseline_left() ? 1 : 0;
  } else if (configs > 0 && (spec_.settings.budget == kEndless || spec_.settings.trainings)) {
    return std::nullopt;
  }
  // A planner that is not idle may yet take a trial up again.
  const std::int64_t resumed = planner_ && !is_spent && configs == 0 ? 1 : 0;
  return count_trials(configs + std::ssize(cursors_), planner_ ? 1 : spec_.settings.repeats,
                      std::ssize(pending_repeats_) + std::ssize(chosen_repeats_) + resumed);
}

}  // namespace winnow::search
