#include "driver/results.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace winnow::driver {
namespace {

// Moves the trial to where its end leaves it, and returns that end.
Unconfirmed leave_unconfirmed(DriverState& state, TrialId trial) {
  const Unconfirmed& end = *state.trials.find<Unconfirmed>(trial);
  const Attempt& attempt = *end.attempt;
  const AttemptEnded& record = end.judgement.ended;
  std::optional<Change> restart;
  if (end.judgement.must_start_over) restart = TrialReopened{trial, true};
  if (record.next_runs != Alone::kNo) {
    state.notify({.kind = Notice::Kind::kRunsAlone, .trial = trial, .detail = record.detail});
  } else if (restart && !attempt.is(&Stopping::was_unpruned) && !state.disk_is_full()) {
    state.notify({.kind = Notice::Kind::kStartsOver, .trial = trial, .detail = record.detail});
  }
  TrialPhase next = Stored{record.state};
  if (record.state == State::kQueued) {
    if (record.outcome == Outcome::kFailed)
      next = Delayed{record.at + retry_delay(attempt.past.failures + 1)};
    if (attempt.is(&Stopping::is_cancelled)) state.cancel_requests.insert(trial);
  }
  return std::get<Unconfirmed>(state.trials.move(trial, std::move(next), std::move(restart)));
}

TrialResult result_of(const Attempt& attempt, const AttemptEnded& record,
                      const config::Sweep& sweep) {
  TrialResult result{attempt.id.trial, record.state, record.objectives};
  if (sweep.search.requirement) result.metrics = attempt.readings.latest();
  const Pruning* pruning = record.state == State::kPruned ? attempt.pruning() : nullptr;
  if (pruning != nullptr) {
    result.objectives = pruning->objectives;
    result.step = pruning->step;
    result.pruned_itself = pruning->order.why == kPrunedItself;
  }
  return result;
}

// It is recorded like a trial that winnow has stopped at its last report.
void note_own_pruning(Attempt& attempt, const config::Sweep& sweep) {
  if (attempt.pruning() != nullptr && !attempt.is_pausing()) return;
  Pruning& pruning = attempt.stop().pruning.emplace(Pruning{{std::string(kPrunedItself)}});
  if (sweep.objectives.size() != 1) return;
  const MetricPoint* last = attempt.readings.last(sweep.objectives[0].metric);
  const double value = attempt.readings.objectives()[0].value_or(NAN);
  if (last == nullptr || !std::isfinite(value)) return;
  pruning.objectives = {value};
  pruning.step = last->step;
}

// A misspelt name would otherwise show only at the end, when nothing ranks.
void warn_of_missing_metric(const DriverState& state, const Attempt& attempt) {
  const auto& requirement = state.sweep.search.requirement;
  if (!requirement) return;
  const std::vector<std::string> reported = attempt.readings.names();
  for (const std::string& metric : requirement->metrics()) {
    if (std::ranges::count(reported, metric) > 0) continue;
    state.notify({Notice::Kind::kTrialWarning, attempt.id.trial, "",
                  "it does not rank, as it did not report " + quote(metric) +
                      ", which search.require names"});
    return;
  }
}

}  // namespace

Results::Results(DriverState& state, const ResumeState& resume_state)
    : state_(state),
      rules_(state.sweep, resume_state, state.started_at),
      health_([&state](NodeId node) {
        const std::vector<WorkerId>& workers = state.fleet.member(node).workers;
        return workers.empty() ? kNever
                               : state.trials.attempt(workers[0].attempt.trial)->started_at;
      }),
      precedent_(resume_state.precedent),
      unvalidated_(resume_state.unvalidated),
      leader_(resume_state.leader),
      announced_(leader_.value_or(Leader()).config),
      usual_duration_(resume_state.usual_duration) {}

void Results::on_edit(const ResumeState& resume_state, bool reranks) {
  rules_.on_edit(resume_state, state_.started_at);
  withheld_.clear();  // An edit may have left them outside the space.
  precedent_ = resume_state.precedent;
  unvalidated_ = resume_state.unvalidated;
  leader_ = resume_state.leader;
  ConfigId to_announce = leader_.value_or(Leader()).config;
  // The store has these ends already, but they are yet to be confirmed here.
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>()) {
    const TrialId trial = end.attempt->id.trial;
    std::erase_if(unvalidated_, [&](const Unvalidated& one) { return one.trial == trial; });
    if (reranks || !end.attempt->is_in_space) state_.trials.find<Unconfirmed>(trial)->result = {};
    if (end.attempt->config == to_announce && !end.result.objectives.empty()) to_announce = {};
  }
  if (to_announce == ConfigId() || std::exchange(announced_, to_announce) == to_announce) return;
  const PastConfig best = state_.ports.store.recall(to_announce);
  const CombinedResult combined = combine(best.trials);
  TrialEvent event{TrialEvent::Kind::kBest, {combined.trials.at(0), 0}, best.params};
  for (const Spread& objective : combined.objectives) event.objectives.push_back(objective.mean);
  state_.events.push_back(std::move(event));
}

Outcome Results::on_end(const std::shared_ptr<Attempt>& attempt) {
  const TrialId trial = attempt->id.trial;
  protocol::Ended ended = sum_up(*attempt);
  // A pause is no verdict, so it is forgotten if it came too late, or if the user wants no more.
  if (attempt->is_pausing() &&
      (ended.ending == protocol::Ending::kByItself || attempt->is(&Stopping::is_cancelled)))
    attempt->stop().pruning.reset();
  if (ended.pruned_itself) note_own_pruning(*attempt, state_.sweep);
  // A script that has caught the error may have skipped batches, or made them smaller.
  const bool has_crashed = ended.ending == protocol::Ending::kLost ||
                           (ended.ending == protocol::Ending::kByItself && ended.exit_code != 0);
  if (how_to_run_again(*attempt, ended) != Alone::kNo &&
      (!has_crashed || attempt->pruning() != nullptr))
    ended.why_void = describe_crowding(ended);
  attempt->readings.close();
  if (!ended.why_void.empty() && attempt->is_in_space) {
    state_.scheduler->on_void(attempt->config);
    state_.resume_all();
  }
  Unconfirmed end{attempt, ended.worker.rank,
                  judge(*attempt, ended, state_.sweep, precedent_, state_.now)};
  AttemptEnded& record = end.judgement.ended;
  if (record.outcome == Outcome::kFailed && state_.disk_is_full()) {
    record.outcome = Outcome::kInterrupted;
    record.state = State::kQueued;
    record.detail += ", on a full disk";
  }
  if (record.outcome == Outcome::kFailed || record.state == State::kFailed) {
    state_.ports.observer.on_failure(
        {ended.worker, state_.sweep.is_local() ? "" : attempt->worker(end.rank).node_name,
         attempt->params, record.detail, ended.tail, record.state == State::kQueued});
  }
  note_duration(*attempt, record.outcome);
  if (record.state == State::kCompleted) warn_of_missing_metric(state_, *attempt);
  if (record.state == State::kCompleted && !attempt->is_in_space) ++state_.completed_outside;
  if (record.state != State::kQueued && attempt->is_in_space)
    end.result = state_.scheduler->on_end(attempt->config, attempt->params,
                                          result_of(*attempt, record, state_.sweep));
  // A configuration's result may rest on another repeat that is still in doubt.
  const auto is_sibling = [&](const Unconfirmed& other) {
    return other.attempt->config == attempt->config;
  };
  const bool must_wait = end.judgement.is_in_doubt ||
                         (state_.sweep.search.repeats > 1 && !end.result.objectives.empty() &&
                          std::ranges::any_of(state_.trials.all<Unconfirmed>(), is_sibling));
  end.due = state_.now + kSignalGap;
  attempt->readings.drain(state_.batch.changes(), state_.now);
  const Outcome outcome = record.outcome;
  Change change = record;
  state_.trials.move(trial, std::move(end), std::move(change));
  if (!must_wait) confirm(trial);
  state_.resume_all();
  return outcome;
}

void Results::note_duration(const Attempt& attempt, Outcome outcome) {
  if (outcome == Outcome::kFailed) {
    state_.backoff.on_failure(state_.now);
  } else if (outcome == Outcome::kCompleted || outcome == Outcome::kPruned) {
    state_.backoff.on_success();
  } else {
    return;
  }
  const Seconds duration = state_.now - attempt.started_at;
  const Seconds before = usual_duration_.value_or(duration);
  usual_duration_ = before + ((duration - before) / static_cast<double>(++durations_));
}

void Results::close(TrialClosed record, ConfigId config, const Table& params) {
  const TrialId trial = record.trial;
  const State state = record.state;
  if (state == State::kFailed) {
    rules_.on_failure(trial);
    state_.ports.observer.on_failure({{{trial, 0}}, "", params, record.detail, "", false});
  }
  const bool is_in_space = !record.is_shelved;
  state_.events.push_back(
      {TrialEvent::Kind::kEnd, {trial, 0}, params, "", state, record.reason, record.detail});
  state_.trials.move(trial, Stored{state}, std::move(record));
  if (is_in_space) state_.scheduler->on_end(config, params, {trial, state});
  state_.resume_all();
}

void Results::confirm(TrialId trial) {
  const Unconfirmed end = leave_unconfirmed(state_, trial);
  const Attempt& attempt = *end.attempt;
  const AttemptEnded& record = end.judgement.ended;
  state_.add_event(TrialEvent::Kind::kEnd, attempt, &record);
  if (!attempt.is_in_space) return;
  if (!report_to_health(end)) {
    rules_.on_end(trial, record.outcome, record.state);
  } else if (record.state == State::kFailed) {
    withheld_[trial] = {attempt.config, attempt.params};
  }
  if (record.outcome == Outcome::kCompleted && !add_to_precedent(attempt)) return;
  const std::vector<double>& means = end.result.objectives;
  if (means.empty()) return;
  if (!leader_ || state_.sweep.objectives[0].better(means[0], leader_->objective))
    leader_ = {end.result.trial, means[0], attempt.config};
  if (leader_->config == attempt.config &&
      std::exchange(announced_, attempt.config) != attempt.config) {
    state_.add_event(TrialEvent::Kind::kBest, attempt, &record);
    state_.events.back().objectives = means;
  }
  rules_.on_result(end.result.trial, means);
}

// Tells the nodes' health of the end. Returns whether that is a failure which does not count yet.
bool Results::report_to_health(const Unconfirmed& end) {
  const Attempt& attempt = *end.attempt;
  const AttemptEnded& record = end.judgement.ended;
  if (state_.fleet.has_one_node() || attempt.is(&Stopping::is_cancelled) ||
      attempt.is(&Stopping::had_whole_limit))
    return false;
  // A repeat that is pruned along with another may not have got anywhere itself.
  if (record.outcome == Outcome::kPruned && attempt.readings.lacks_an_objective()) return false;
  bool withheld = false;
  for (const Worker& worker : attempt.workers) {
    // The node of a worker that ended early may have gone since, and its id to another.
    const Fleet::Member& member = state_.fleet.member(worker.grant.node);
    const bool is_there =
        member.phase == Fleet::Phase::kLeaving ||
        (member.phase == Fleet::Phase::kReady && member.since <= attempt.started_at);
    if (is_there && (record.outcome != Outcome::kFailed || &worker == &attempt.worker(end.rank)))
      withheld = health_.on_end(worker.grant.node, record, record.at - attempt.started_at);
  }
  return withheld;
}

void Results::make_failure_final(TrialId trial) {
  withheld_.erase(trial);
  rules_.on_failure(trial);
}

void Results::take_failure_back(TrialId trial) {
  state_.reopen(trial, State::kFailed, false);
  if (const auto entry = withheld_.extract(trial))
    state_.scheduler->on_requeue(entry.mapped().first, entry.mapped().second, trial);
}

void Results::confirm_due(Seconds until) {
  while (due() != kNever && due() <= until)
    confirm(state_.trials.all<Unconfirmed>().front().attempt->id.trial);
}

void Results::confirm_if_queued(TrialId trial) {
  const auto* end = state_.trials.find<Unconfirmed>(trial);
  if (end != nullptr && end->judgement.ended.state == State::kQueued) confirm(trial);
}

std::int64_t Results::revoke(const WorkerTest& was_signalled) {
  std::vector<Unconfirmed> revoked;
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>()) {
    if (end.judgement.is_in_doubt && std::ranges::any_of(end.attempt->workers, was_signalled))
      revoked.push_back(end);
  }
  std::set<ConfigId> reopened;
  for (const Unconfirmed& end : revoked) {
    const Attempt& attempt = *end.attempt;
    state_.trials.move(attempt.id.trial, Stored{},
                       AttemptRevoked{attempt.id, end.judgement.ended.outcome == Outcome::kFailed});
    state_.add_event(TrialEvent::Kind::kEnd, attempt);
    state_.events.back().state = State::kQueued;
    if (attempt.is_in_space) {
      state_.scheduler->on_requeue(attempt.config, attempt.params, attempt.id.trial);
    } else if (end.judgement.ended.state == State::kCompleted) {
      --state_.completed_outside;
    }
    reopened.insert(attempt.config);
  }
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>()) {
    if (reopened.contains(end.attempt->config))
      state_.trials.find<Unconfirmed>(end.attempt->id.trial)->result = {};
  }
  return std::ssize(revoked);
}

Seconds Results::due() const {
  const auto ends = state_.trials.all<Unconfirmed>();
  return ends.empty() ? kNever : ends.front().due;
}

bool Results::may_end_soon() const {
  const config::Sweep& sweep = state_.sweep;
  const auto has_target = [](const Objective& objective) { return objective.target.has_value(); };
  if (!sweep.limits.max_failures && std::ranges::none_of(sweep.objectives, has_target))
    return false;
  std::int64_t failures = 0;
  for (const Unconfirmed& end : state_.trials.all<Unconfirmed>()) {
    if (reaches_targets(sweep.objectives, end.result.objectives)) return true;
    failures += end.judgement.ended.state == State::kFailed ? 1 : 0;
  }
  return failures > 0 && rules_.would_exceed(failures);
}

// Returns false if the precedent then shows that the attempt's configuration does not count.
bool Results::add_to_precedent(const Attempt& attempt) {
  constexpr std::size_t kMostWatched = 5000;
  const bool was_stopped_early = attempt.pruning() != nullptr;
  ResultKinds kinds;
  for (const Objective& objective : state_.sweep.objectives) {
    const MetricPoint* last = attempt.readings.last(objective.metric);
    if (last == nullptr) return true;  // An earlier attempt reported it.
    if (kinds.empty() && !was_stopped_early && attempt.id.number == 1)
      precedent_.add_last_step(last->step);
    kinds.push_back(last->kind);
  }
  const bool has_risen = precedent_.add_kinds(kinds);
  const bool is_outranked = precedent_.outranks(kinds);
  if (is_outranked || (unvalidated_.size() < kMostWatched && lacks_validation(kinds))) {
    // One that patience stopped may never have got to its first validation.
    unvalidated_.push_back(
        {attempt.id.trial, attempt.config, attempt.params, kinds, was_stopped_early});
  }
  if (!has_risen && !is_outranked) return true;
  bool counts = true;
  std::erase_if(unvalidated_, [&](const Unvalidated& one) {
    if (!precedent_.outranks(one.kinds)) return false;
    withdraw(one);
    counts = counts && one.config != attempt.config;
    return true;
  });
  return counts;
}

void Results::withdraw(const Unvalidated& one) {
  if (leader_ && leader_->trial == one.trial) leader_.reset();
  if (one.might_validate) {
    state_.reopen(one.trial, State::kCompleted, true);
    state_.scheduler->on_requeue(one.config, one.params, one.trial);
    return;
  }
  state_.trials.load(one.trial, State::kCompleted);
  close({one.trial, State::kFailed, Reason::kNoMetric, std::string(kLackedValidation), state_.now},
        one.config, one.params);
}

}  // namespace winnow::driver
