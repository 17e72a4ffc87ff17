#include "driver/admission.h"

#include <algorithm>

namespace winnow::driver {
namespace {

constexpr std::size_t kLongestLine = 64;
// A model's choice is the worse for each result that comes in while it waits.
constexpr std::size_t kLongestAdaptiveLine = 4;
// This stands for a search that only time ends.
constexpr double kManyTrials = 1e12;

}  // namespace

Admission::Admission(DriverState& state, const Start& start)
    : state_(state),
      last_earlier_(start.resume_state.last_trial),
      awaits_leases_(!start.earlier_leases.empty()) {
  const std::int64_t queued = start.resume_state.counts[State::kQueued] - start.resume_state.parked;
  if (queued > 0) queued_after_.emplace();
  if (awaits_leases_) held_ = queued;
}

std::optional<Pick> Admission::next() {
  Fleet& fleet = state_.fleet;
  awaited_ = Awaited::kNothing;
  if (!may_draw()) return std::nullopt;
  while (true) {
    if (auto pick = place_from_line()) return pick;
    // Elastic pools go by the line to know which nodes to ask for.
    const bool needs_shapes =
        !fleet.only_shape() && ((line_.empty() && !is_adaptive()) || fleet.is_elastic());
    if (line_.size() >= (is_adaptive() ? kLongestAdaptiveLine : kLongestLine) ||
        !(needs_shapes || fleet.has_room()))
      return std::nullopt;
    auto candidate = draw();
    if (!candidate) return std::nullopt;
    candidate->turn = ++turns_;
    candidate->need = fleet.need_of(candidate->choice.config.params, candidate->past.alone);
    line_.push_back(std::move(*candidate));
  }
}

std::optional<Candidate> Admission::draw_ahead() {
  const bool has_queued =
      state_.trials.counts()[State::kQueued] > state_.parked + state_.trials.count<SentAhead>();
  if (has_queued || !line_.empty() || is_adaptive()) return std::nullopt;
  auto candidate = draw();
  awaited_ = Awaited::kNothing;
  return candidate;
}

// Until a host is ready, an earlier run's trials may still be writing to their logs.
bool Admission::may_draw() const {
  return state_.fleet.is_elastic() || state_.fleet.count(Fleet::Phase::kReady) > 0;
}

std::optional<Pick> Admission::place_from_line() {
  Fleet& fleet = state_.fleet;
  bool reserved = false;
  for (auto at = line_.begin(); at != line_.end(); ++at) {
    const ShapeId shape = at->need.shape;
    schedule::Placement placement = fleet.cluster().place(shape);
    if (!placement.empty() || !fleet.misfit(shape).empty()) {
      Pick pick{std::move(*at), std::move(placement)};
      line_.erase(at);
      return pick;
    }
    reserved = reserved || fleet.only_shape() == shape || fleet.cluster().reserve(shape);
  }
  return std::nullopt;
}

std::optional<Candidate> Admission::draw() {
  std::optional<Candidate> candidate = replay_ ? std::nullopt : draw_queued();
  // It was running when an edit left it out.
  if (candidate && !candidate->choice.config.in_space) {
    outsider_ = std::move(candidate);
    return std::nullopt;
  }
  if (candidate && !(candidate->earlier.unfinished && state_.ports.recover_reports))
    return candidate;
  if (candidate) start_replay(std::move(*candidate));
  if (replay_) return finish_replay();
  auto next = state_.scheduler->next();
  if (auto* choice = std::get_if<search::Choice>(&next)) return Candidate{std::move(*choice)};
  // A resumed trial is drawn from the queue, after the commit that this calls for.
  if (const auto* order = std::get_if<search::ResumeTrial>(&next)) state_.resume(*order);
  const auto* wait = std::get_if<search::Wait>(&next);
  if (wait != nullptr && *wait == search::Wait::kAskAgain) awaited_ = Awaited::kScan;
  if (wait != nullptr && *wait == search::Wait::kForModel) awaited_ = Awaited::kModel;
  return std::nullopt;
}

std::optional<Candidate> Admission::draw_queued() {
  TrialStore& store = state_.ports.store;
  while (queued_after_) {
    auto queued = store.next_queued(*queued_after_);
    if (!queued) break;
    if (state_.trials.contains(queued->id) || is_held(queued->id)) {
      queued_after_ = queued->id;
      continue;
    }
    Candidate candidate{{store.recall(queued->config), queued->repeat, queued->id},
                        queued->past,
                        store.earlier_reports(queued->id)};
    candidate.choice.config.params = std::move(queued->params);
    queued_after_ = queued->id;
    state_.trials.load(queued->id, State::kQueued);
    state_.trials.move(queued->id, Drawn{});
    return candidate;
  }
  queued_after_.reset();
  return std::nullopt;
}

// The trial may have saved a checkpoint past reports that no driver heard, and will not repeat
// them.
void Admission::start_replay(Candidate candidate) {
  const auto job = std::make_shared<std::packaged_task<std::vector<Change>()>>(
      std::bind_front(state_.ports.recover_reports, candidate.earlier));
  replay_ = {std::move(candidate), job->get_future()};
  if (state_.ports.executor) {
    state_.ports.executor([job] { (*job)(); });
  } else {
    (*job)();
  }
}

std::optional<Candidate> Admission::finish_replay() {
  if (!replay_ || replay_->changes.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    awaited_ = Awaited::kLogReplay;
    return std::nullopt;
  }
  Candidate& candidate = replay_->candidate;
  if (const std::vector<Change>& changes = replay_->changes.get(); !changes.empty()) {
    state_.ports.store.commit(changes);
    candidate.earlier = state_.ports.store.earlier_reports(candidate.choice.trial);
  }
  std::optional finished = std::move(candidate);
  replay_.reset();
  return finished;
}

void Admission::put_back(Candidate candidate) {
  const auto place = std::ranges::upper_bound(line_, candidate.turn, {}, &Candidate::turn);
  line_.insert(place, std::move(candidate));
}

bool Admission::withdraw(TrialId trial) {
  if (replay_ && replay_->candidate.choice.trial == trial) {
    replay_.reset();
    return true;
  }
  if (std::erase_if(line_, [&](const Candidate& one) { return one.choice.trial == trial; }) == 0)
    return false;
  state_.fleet.cluster().cancel_reservation();
  return true;
}

void Admission::drop_repeats(ConfigId config) {
  const auto drops = [&](const Candidate& one) {
    const bool is_dropped = one.choice.config.id == config && one.choice.trial == TrialId();
    if (is_dropped) state_.scheduler->discard(one.choice);
    return is_dropped;
  };
  if (std::erase_if(line_, drops) > 0) state_.fleet.cluster().cancel_reservation();
}

void Admission::rewind(TrialId trial) {
  const TrialId before{trial.value - 1};
  queued_after_ = std::min(queued_after_.value_or(before), before);
}

void Admission::on_adopted(TrialId trial) {
  if (!is_held(trial)) return;
  adopted_.insert(trial);
  --held_;
}

void Admission::on_edit() {
  line_.clear();
  replay_.reset();
  queued_after_.emplace();
  state_.fleet.cluster().cancel_reservation();
  held_ = 0;
  for (TrialId after; awaits_leases_ && after < last_earlier_;) {
    const auto queued = state_.ports.store.next_queued(after);
    if (!queued) break;
    after = queued->id;
    if (is_held(after)) ++held_;
  }
}

void Admission::release_held() {
  awaits_leases_ = false;
  held_ = 0;
  queued_after_.emplace();
}

std::optional<ShapeId> Admission::next_shape() const {
  if (!line_.empty()) return line_.front().need.shape;
  return may_draw() && !is_adaptive() ? state_.fleet.only_shape() : state_.fleet.first_shape();
}

double Admission::startable() const {
  const auto new_trials = state_.scheduler->new_trials_left();
  if (!new_trials) return kManyTrials;
  const std::int64_t queued = state_.trials.counts()[State::kQueued] - state_.parked - held_ -
                              state_.trials.awaiting_retry();
  const std::int64_t all = *new_trials + std::max<std::int64_t>(queued, 0) - state_.claims.count();
  return std::min(static_cast<double>(all), kManyTrials);
}

schedule::Demand Admission::demand() {
  Fleet& fleet = state_.fleet;
  schedule::Cluster& cluster = fleet.cluster();
  std::int64_t most = state_.sweep.limits.jobs.value_or(std::numeric_limits<std::int64_t>::max());
  // Room for a part of one more trial is of no use.
  if (const auto shape = fleet.only_shape(); shape && cluster.shape(*shape).workers > 1)
    most = std::min(most, fleet.most_at_once(*shape));
  const double trials =
      std::max(std::min(startable(), static_cast<double>(most - state_.in_flight())), 0.0);

  schedule::Demand demand(cluster.shape_count());
  const auto add = [&](ShapeId shape, double count) {
    demand[shape.index()] += count * static_cast<double>(cluster.shape(shape).workers);
  };
  const double known = std::min(trials, static_cast<double>(line_.size()));
  for (std::size_t i = 0; i < static_cast<std::size_t>(known); ++i)
    add(line_[i].need.shape, trials / known);
  const bool is_guess = line_.empty() && (fleet.only_shape() || !may_draw() || is_adaptive());
  for (ShapeId shape; shape.index() < demand.size(); ++shape.value) {
    if (is_guess && fleet.only_shape().value_or(shape) == shape && fleet.is_in_use(shape))
      add(shape, trials / (fleet.only_shape() ? 1 : static_cast<double>(demand.size())));
    // A trial with several workers may already have room for some.
    double& workers = demand[shape.index()];
    if (workers > 0) workers = std::max(workers - static_cast<double>(cluster.room(shape)), 1.0);
  }
  return demand;
}

}  // namespace winnow::driver
