#include "driver/admission.h"

#include <algorithm>

namespace winnow::driver {
namespace {

constexpr std::size_t kLongestLine = 64;
// A model's choice is the worse for each result that comes in while it waits.
constexpr std::size_t kLongestAdaptiveLine = 4;

}  // namespace

Admission::Admission(const config::Sweep& sweep, const ResumeState& resume_state,
                     const Ports& ports, Fleet& fleet)
    : store_(ports.ledger),
      fleet_(fleet),
      search_(sweep.space, sweep.search, resume_state, ports.executor),
      endless_(sweep.search.budget == search::kEndless),
      adaptive_(sweep.search.is_adaptive()),
      repeats_(sweep.search.repeats),
      pending_repeats_(resume_state.pending_repeats.begin(), resume_state.pending_repeats.end()),
      repeats_left_(std::ssize(pending_repeats_)),
      last_earlier_(resume_state.last_trial),
      last_trial_(resume_state.last_trial),
      last_config_(resume_state.last_config),
      cursor_(resume_state.cursor) {
  if (resume_state.counts[State::kQueued] > 0) queued_after_.emplace();
}

std::optional<Pick> Admission::next() {
  searching_ = false;
  if (!may_draw()) return std::nullopt;
  while (true) {
    if (auto pick = place_from_line()) return pick;
    // Elastic pools go by the line to know which nodes to ask for.
    const bool needs_shapes =
        !fleet_.only_shape() && ((line_.empty() && !adaptive_) || fleet_.is_elastic());
    if (line_.size() >= (adaptive_ ? kLongestAdaptiveLine : kLongestLine) ||
        !(needs_shapes || fleet_.has_room()) || !extend_line()) {
      return std::nullopt;
    }
  }
}

// Until a host is ready, an earlier run's trials may still be writing to their logs.
bool Admission::may_draw() const {
  return fleet_.is_elastic() || fleet_.count(Fleet::Phase::kReady) > 0;
}

std::optional<Pick> Admission::place_from_line() {
  schedule::Cluster& cluster = fleet_.cluster();
  bool reserved = false;
  for (auto at = line_.begin(); at != line_.end(); ++at) {
    const ShapeId shape = at->need.shape;
    schedule::Placement placement = cluster.place(shape);
    if (!placement.empty() || !fleet_.misfit(shape).empty()) {
      Pick pick{std::move(*at), std::move(placement)};
      line_.erase(at);
      return pick;
    }
    reserved = reserved || fleet_.only_shape() || cluster.reserve(shape);
  }
  return std::nullopt;
}

bool Admission::extend_line() {
  auto candidate = draw_queued();
  if (!candidate) candidate = draw_repeat();
  if (!candidate) candidate = draw_new();
  if (!candidate) return false;
  candidate->turn = ++turns_;
  candidate->need = fleet_.need_of(candidate->params);
  line_.push_back(std::move(*candidate));
  return true;
}

std::optional<Candidate> Admission::draw_queued() {
  while (queued_after_) {
    if (holding_earlier_) queued_after_ = std::max(*queued_after_, last_earlier_);
    auto queued = store_.next_queued(*queued_after_);
    if (!queued) break;
    if (taken_.contains(queued->id) || delayed_.contains(queued->id)) {
      queued_after_ = queued->id;
      continue;
    }
    EarlierReports earlier = store_.earlier_reports(queued->id);
    PastConfig past = store_.recall(queued->config);
    queued_after_ = queued->id;
    taken_.insert(queued->id);
    return Candidate{.params = std::move(queued->params),
                     .config = queued->config,
                     .repeat = queued->repeat,
                     .siblings = std::move(past.trials),
                     .trial = queued->id,
                     .past = queued->past,
                     .earlier = std::move(earlier)};
  }
  queued_after_.reset();
  return std::nullopt;
}

std::optional<Candidate> Admission::draw_repeat() {
  Candidate candidate;
  if (!begun_.empty()) {
    Begun& begun = begun_.front();
    candidate = {.params = begun.params, .config = begun.config, .repeat = begun.next++};
    if (begun.next > repeats_) begun_.pop_front();
  } else if (!pending_repeats_.empty()) {
    PastConfig past = store_.recall(pending_repeats_.front().config);
    candidate = {.params = std::move(past.params),
                 .config = past.id,
                 .repeat = pending_repeats_.front().repeat,
                 .siblings = std::move(past.trials)};
    pending_repeats_.pop_front();
  } else {
    return std::nullopt;
  }
  candidate.key = space::key_of(candidate.params);
  return candidate;
}

void Admission::drop_repeats(ConfigId config) {
  if (repeats_ == 1) return;
  std::vector<std::int64_t>& dropped = dropped_repeats_[config];
  const std::int64_t before = std::ssize(dropped);
  std::erase_if(begun_, [&](const Begun& begun) {
    for (std::int64_t repeat = begun.next; begun.config == config && repeat <= repeats_; ++repeat)
      dropped.push_back(repeat);
    return begun.config == config;
  });
  // They are in order of their configurations.
  const auto pending_repeats =
      std::ranges::equal_range(pending_repeats_, config, {}, &PendingRepeat::config);
  for (const PendingRepeat& one : pending_repeats) dropped.push_back(one.repeat);
  pending_repeats_.erase(pending_repeats.begin(), pending_repeats.end());
  const std::size_t in_line = std::erase_if(line_, [&](const Candidate& one) {
    const bool is_dropped = one.config == config && !one.trial;
    if (is_dropped) dropped.push_back(one.repeat);
    return is_dropped;
  });
  repeats_left_ -= std::ssize(dropped) - before;
  if (in_line > 0) fleet_.cluster().cancel_reservation();
}

void Admission::note_dropped_repeats(const PastConfig& past) {
  if (std::ranges::count(past.trials, State::kPruned, &TrialResult::state) == 0) return;
  std::int64_t missing = repeats_ - std::ssize(past.trials);
  for (std::int64_t repeat = 1; missing > 0; ++repeat) {
    if (std::ranges::count(past.trials, repeat, &TrialResult::repeat) > 0) continue;
    dropped_repeats_[past.id].push_back(repeat);
    --missing;
  }
}

void Admission::restore_repeats(ConfigId config) {
  const auto dropped = dropped_repeats_.extract(config);
  if (!dropped) return;
  for (const std::int64_t repeat : dropped.mapped()) {
    pending_repeats_.insert(
        std::ranges::upper_bound(pending_repeats_, config, {}, &PendingRepeat::config),
        {config, repeat});
    ++repeats_left_;
  }
}

std::optional<Candidate> Admission::draw_new() {
  std::optional<KnownConfig> known;
  auto proposal = search_.next([&](const Digest& key) {
    if (drawn_.contains(key)) return true;
    known = store_.find(key);
    return known && !known->discarded;
  });
  if (!proposal) {
    searching_ = search_.remaining() > 0 && !search_.is_waiting();
    return std::nullopt;
  }
  drawn_.insert(proposal->key);
  cursors_.emplace(turns_ + 1, std::move(proposal->cursor));
  return Candidate{.params = std::move(proposal->params),
                   .config = known ? std::optional(known->id) : std::nullopt,
                   .key = proposal->key,
                   .from_search = true};
}

std::optional<TrialAdmitted> Admission::admit(Candidate& candidate) {
  if (candidate.trial) {
    settled_.push_back(*candidate.trial);
    return std::nullopt;
  }
  ++last_trial_.value;
  if (!candidate.config) candidate.config = ConfigId{++last_config_.value};
  candidate.trial = last_trial_;
  // A later run must draw again all that is still in line, so it starts from the oldest.
  if (!cursors_.empty()) cursor_ = cursors_.begin()->second;
  TrialAdmitted admitted{last_trial_,      *candidate.config, candidate.key,
                         candidate.params, cursor_,           candidate.repeat};
  if (!candidate.from_search) {
    --repeats_left_;
    return admitted;
  }
  cursors_.erase(candidate.turn);
  admitted_.push_back(candidate.key);
  repeats_left_ += repeats_ - 1;
  if (repeats_ > 1) begun_.push_back({admitted.config, candidate.params});
  return admitted;
}

void Admission::put_back(Candidate candidate) {
  const auto place = std::ranges::upper_bound(line_, candidate.turn, {}, &Candidate::turn);
  line_.insert(place, std::move(candidate));
}

void Admission::hold_earlier(bool held) {
  holding_earlier_ = held;
  if (!held) queued_after_.emplace();
}

void Admission::requeue(TrialId trial) {
  end_delay(trial);
  requeued_.insert(trial);
}

void Admission::requeue_at(TrialId trial, Seconds time) {
  requeue(trial);
  delayed_.emplace(trial, time);
  releases_.emplace(time, trial);
}

bool Admission::release_delayed(Seconds now) {
  const bool any = next_release() <= now;
  while (next_release() <= now) requeue(releases_.begin()->second);
  return any;
}

void Admission::end_delay(TrialId trial) {
  if (const auto delay = delayed_.extract(trial)) releases_.erase({delay.mapped(), trial});
}

bool Admission::withdraw(TrialId trial) {
  end_delay(trial);
  if (requeued_.erase(trial) > 0) return true;
  if (std::erase_if(line_, [&](const Candidate& one) { return one.trial == trial; }) > 0) {
    fleet_.cluster().cancel_reservation();
  } else {
    const auto queued = store_.next_queued(TrialId{trial.value - 1});
    if (!queued || queued->id != trial || !taken_.insert(trial).second) return false;
  }
  settled_.push_back(trial);
  return true;
}

void Admission::on_commit() {
  for (const Digest& key : std::exchange(admitted_, {})) drawn_.erase(key);
  for (const TrialId trial : std::exchange(settled_, {})) taken_.erase(trial);
  if (requeued_.empty()) return;
  const TrialId before{requeued_.begin()->value - 1};
  queued_after_ = std::min(queued_after_.value_or(before), before);
  requeued_.clear();
}

std::optional<std::int64_t> Admission::new_left() const {
  if (endless_ && search_.remaining() > 0) return std::nullopt;
  return count_trials(search_.remaining() + std::ssize(cursors_), repeats_, repeats_left_);
}

std::optional<ShapeId> Admission::next_shape() const {
  if (!line_.empty()) return line_.front().need.shape;
  return may_draw() && !adaptive_ ? fleet_.only_shape() : ShapeId{0};
}

schedule::Demand Admission::demand(double trials) const {
  const schedule::Cluster& cluster = fleet_.cluster();
  schedule::Demand demand(cluster.shape_count());
  const auto add = [&](ShapeId shape, double count) {
    demand[shape.index()] += count * static_cast<double>(cluster.shape(shape).workers);
  };
  const double known = std::min(trials, static_cast<double>(line_.size()));
  for (std::size_t i = 0; i < static_cast<std::size_t>(known); ++i) {
    add(line_[i].need.shape, trials / known);
  }
  for (ShapeId shape; line_.empty() && shape.index() < demand.size(); ++shape.value) {
    if (fleet_.only_shape() || !may_draw() || adaptive_)
      add(shape, trials / static_cast<double>(demand.size()));
  }
  return demand;
}

}  // namespace winnow::driver
