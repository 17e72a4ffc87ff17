#include "driver/trial_table.h"

#include <algorithm>

#include "base/overloaded.h"

namespace winnow::driver {
namespace {

State state_of(const TrialPhase& phase) {
  return match(
      phase, [](const Stored& stored) { return stored.state; },
      [](const Delayed&) { return State::kQueued; }, [](const Drawn&) { return State::kQueued; },
      [](const SentAhead&) { return State::kQueued; },
      [](const Starting&) { return State::kRunning; },
      [](const Running&) { return State::kRunning; },
      [](const Unconfirmed& end) { return end.judgement.ended.state; });
}

template <class... Phases>
bool is_one_of(const TrialPhase& phase) {
  return (std::holds_alternative<Phases>(phase) || ...);
}

int count_awaiting_retry(const TrialPhase& phase) {
  return is_one_of<Delayed, Unconfirmed>(phase) && state_of(phase) == State::kQueued ? 1 : 0;
}

bool is_allowed(const TrialPhase& from, const TrialPhase& to) {
  const bool is_queued = state_of(from) == State::kQueued;
  return match(
      to, [&](const Stored&) { return !is_one_of<Starting, Running>(from); },
      [&](const Delayed&) { return is_one_of<Unconfirmed>(from) && is_queued; },
      [&](const Drawn&) { return is_one_of<Stored>(from) && is_queued; },
      [&](const Starting&) { return is_one_of<Drawn>(from); },
      [&](const SentAhead&) { return is_one_of<Drawn>(from); },
      [&](const Running&) { return is_one_of<Starting, SentAhead>(from); },
      [&](const Unconfirmed&) { return is_one_of<Starting, Running>(from); });
}

}  // namespace

void TrialTable::add(TrialAdmitted record) {
  const TrialId trial = record.trial;
  ++counts_[State::kQueued];
  load(trial, State::kQueued);
  move(trial, Drawn{}, std::move(record));
}

void TrialTable::load(TrialId trial, State state) {
  const auto [slot, is_new] = index_.try_emplace(trial);
  std::list<Entry>& stored = by_phase_[0];
  if (is_new) slot->second = stored.insert(stored.end(), {trial, Stored{state}});
}

TrialPhase TrialTable::move(TrialId trial, TrialPhase next, std::optional<Change> record) {
  const auto entry = index_.at(trial);
  ensure(is_allowed(entry->phase, next), "a trial moves to a phase that can follow its own");
  counts_.move(state_of(entry->phase), state_of(next));
  awaiting_retry_ += count_awaiting_retry(next) - count_awaiting_retry(entry->phase);
  if (record) batch_.add(std::move(*record));
  if (is_one_of<Delayed>(entry->phase)) releases_.erase(trial);
  if (const auto* delayed = std::get_if<Delayed>(&next)) releases_.set(trial, delayed->until);
  if (is_one_of<Stored>(next) && state_of(next) == State::kQueued)
    lowest_requeued_ = std::min(lowest_requeued_.value_or(trial), trial);
  std::list<Entry>& list = by_phase_.at(next.index());
  list.splice(list.end(), by_phase_.at(entry->phase.index()), entry);
  return std::exchange(entry->phase, std::move(next));
}

void TrialTable::on_edit(Counts counts) {
  for (std::list<Entry>& list : by_phase_) {
    list.remove_if([this](const Entry& entry) {
      if (is_one_of<Starting, SentAhead, Running, Unconfirmed>(entry.phase)) return false;
      awaiting_retry_ -= count_awaiting_retry(entry.phase);
      releases_.erase(entry.trial);
      index_.erase(entry.trial);
      return true;
    });
  }
  // The store has a trial as pruned while its attempt is still being stopped.
  counts.move(State::kPruned, State::kRunning, counts_[State::kRunning] - counts[State::kRunning]);
  counts_ = counts;
}

void TrialTable::release_delayed(Seconds now) {
  while (const auto trial = releases_.take_due(now)) move(*trial, Stored{});
}

std::optional<TrialId> TrialTable::on_commit() {
  for (const Entry& entry : list_of<Stored>()) index_.erase(entry.trial);
  by_phase_[0].clear();
  return std::exchange(lowest_requeued_, std::nullopt);
}

std::shared_ptr<Attempt> TrialTable::attempt(TrialId trial) const {
  if (const auto* running = find<Running>(trial)) return running->attempt;
  const auto* starting = find<Starting>(trial);
  return starting != nullptr ? starting->attempt : nullptr;
}

std::vector<std::shared_ptr<Attempt>> TrialTable::attempts() const {
  std::vector<std::shared_ptr<Attempt>> attempts;
  for (const Running& running : all<Running>()) attempts.push_back(running.attempt);
  for (const Starting& starting : all<Starting>()) attempts.push_back(starting.attempt);
  return attempts;
}

void TrialTable::check_invariants() const {
  Counts live;
  std::size_t entries = 0;
  std::int64_t awaiting_retry = 0;
  for (std::size_t phase = 0; phase < by_phase_.size(); ++phase) {
    for (const Entry& entry : by_phase_.at(phase)) {
      ensure(entry.phase.index() == phase && &*index_.at(entry.trial) == &entry,
             "a trial is listed under its phase");
      ensure(is_one_of<Delayed>(entry.phase) == releases_.all().contains(entry.trial),
             "the delayed trials are those with a time of release");
      ++live[state_of(entry.phase)];
      ++entries;
      awaiting_retry += count_awaiting_retry(entry.phase);
    }
  }
  ensure(entries == index_.size(), "the index has only live trials");
  ensure(awaiting_retry == awaiting_retry_, "the trials that await a retry are counted");
  ensure(live[State::kRunning] == counts_[State::kRunning], "every running trial is live");
  for (std::size_t i = 0; i < kNames<State>.size(); ++i) {
    const auto state = static_cast<State>(i);
    ensure(live[state] <= counts_[state], "the counts include every live trial");
  }
}

}  // namespace winnow::driver
