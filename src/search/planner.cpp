#include "search/planner.h"

#include <algorithm>

#include "search/plan_option.h"

namespace winnow::search {
namespace {

using Kind = Result::Kind;

constexpr std::size_t kMostStoppedConsidered = 16;
constexpr int kDrawsForASampler = 8;

// These are in standard deviations of the transformed losses.
// With its whole budget left, a search expects to beat its best so far by this much.
constexpr double kAmbition = 1.4;
constexpr double kAmbitionOfAFront = 0.2;
constexpr double kWorseThanAny = 10;
// Once no new configuration may start, one that is this far from winning is not finished.
constexpr double kHopeless = 2;

// The likely winner is finished at once while fewer trials than this share of the trainings have.
constexpr double kShareToFinish = 0.2;
constexpr double kShareOfAFront = 0.6;
// It is also finished once the time left is less than so many times what it needs.
constexpr double kTimeInHand = 5;
// A trial that would start over is stopped only for an option that is worth so many times as much.
constexpr double kMarginToStartOver = 4;

bool can_go_on(const Observation& one) {
  return one.result.kind == Kind::kPruned && one.in_space && !one.result.paused.empty();
}

}  // namespace

struct Planner::State {
  State(const space::Space& space, const Settings& search, bool chooses)
      : settings(search), suggests(chooses), history(space), model(settings, history) {}

  const Settings& settings;
  bool suggests;
  History history;
  GpModel model;
  LastRungs last_rungs;
  std::int64_t decisions = 0;
  /// Trials are judged against this until it starts. A slot gets a new one if there is more to
  /// know.
  std::optional<Coordinates> suggestion;
  std::size_t known_at_suggestion = 0;
};

class Planner::Decision {
 public:
  Decision(State& state, const PlanRequest& request)
      : state_(state),
        settings_(state.settings),
        history_(state.history),
        model_(state.model),
        request_(request),
        running_(history_.pending(history_.all().size())),
        due_(pass_rungs(state, request)),
        budget_(settings_, history_, state.last_rungs, request),
        random_(settings_.seed, "@planner", state.decisions) {}

  Plan run() {
    if (due_.empty() && !request_.has_free_slot) return {};
    ++state_.decisions;
    if (!model_.fit(budget_.trainings_spent())) {
      if (request_.has_free_slot) fill_slot_blindly();
      return std::move(plan_);
    }
    weigh_members();
    std::erase_if(due_, [this](const Observation* one) { return is_protected(*one); });
    if (due_.empty() && !request_.has_free_slot) return {};
    weigh_new();
    for (const Observation* one : due_) judge(*option_of(*one));
    if (request_.has_free_slot) fill_slot();
    return std::move(plan_);
  }

 private:
  struct Weighed {
    PlanOption option;
    double worth = 0;  // It stays 0 if the option is out of the question.
  };

  // Returns the running trials that have reached a rung.
  static Observations pass_rungs(State& state, const PlanRequest& request) {
    const PlanBudget before(state.settings, state.history, state.last_rungs, request);
    Observations due = state.history.pending(state.history.all().size());
    std::erase_if(due, [&](const Observation* one) { return !before.is_at_a_rung(*one); });
    for (const Observation* one : due) state.last_rungs[one->key] = state.history.step_of(*one);
    return due;
  }

  [[nodiscard]] PlanOption describe(const Observation* one, const Coordinates& point) const {
    return {{settings_, history_, model_, budget_, request_}, one, point};
  }

  [[nodiscard]] bool has_a_front() const { return model_.processes().size() > 1; }

  [[nodiscard]] bool can_finish(const PlanOption& option, double reserved) const {
    constexpr double kTimeToSpare = 1.1;
    return kTimeToSpare * option.time_needed() <= request_.time_left.value_or(INFINITY) &&
           option.steps_needed() <= budget_.steps_left() - reserved;
  }

  // The options are the running trials, and the stopped ones whose forecasts are the best.
  void choose_options() {
    Observations stopped;
    for (const Observation* one : model_.training_set().members()) {
      if (one->result.kind == Kind::kPending) options_.push_back({describe(one, one->point)});
      if (can_go_on(*one)) stopped.push_back(one);
    }
    for (std::size_t objective = 0; objective < model_.processes().size(); ++objective) {
      std::ranges::stable_sort(stopped, std::greater(),
                               [&](auto* one) { return model_.forecast(*one)[objective]; });
      for (std::size_t i = 0; i < kMostStoppedConsidered && !stopped.empty(); ++i) {
        options_.push_back({describe(stopped.back(), stopped.back()->point)});
        stopped.pop_back();
      }
    }
  }

  // Until a trial has completed, one is finished whatever that costs.
  void choose_winner(const ExpectedImprovement& over_results) {
    constexpr double kAdvantageOfRunning = 1.02;
    const std::size_t completed = history_.count(Kind::kCompleted);
    double most = 0;
    for (const Weighed& weighed : options_) {
      const PlanOption& option = weighed.option;
      const bool is_contender = (option.step() > 0 || !option.is_running()) &&
                                (option.chance_to_meet() >= 0.5 || !has_result_) &&
                                (can_finish(option, 0) || completed == 0);
      const double gain = option.gain_at(0, over_results) * option.chance_to_meet() *
                          (option.is_running() ? kAdvantageOfRunning : 1);
      if (!is_contender || gain <= most) continue;
      most = gain;
      winner_ = &weighed;
    }
    if (winner_ == nullptr) return;
    reserved_ = std::max(winner_->option.steps_needed(), 0.0);
    is_winner_urgent_ =
        !budget_.knows_lengths() || !has_result_ ||
        kTimeInHand * winner_->option.time_needed() >= request_.time_left.value_or(INFINITY) ||
        static_cast<double>(completed) <
            (has_a_front() ? kShareOfAFront : kShareToFinish) * budget_.trainings_spent();
  }

  void weigh_members() {
    choose_options();
    std::vector<Losses> results;
    for (const Observation* one : model_.training_set().members()) {
      if (one->result.can_rank() && one->in_space) results.push_back(model_.forecast(*one));
    }
    has_result_ = !results.empty();
    if (!has_result_) results.emplace_back(model_.processes().size(), kWorseThanAny);
    // An option that would lengthen the front counts, however far from its ends it lies.
    Losses furthest = results[0];
    for (const Weighed& weighed : options_)
      std::ranges::transform(furthest, model_.forecast(*weighed.option.of()), furthest.begin(),
                             std::ranges::max);
    choose_winner(ExpectedImprovement(results, random_, furthest));
    if (winner_ != nullptr) results.push_back(model_.forecast(*winner_->option.of()));
    // What only beats today's best by a little will itself be beaten before the budget ends.
    ambition_ =
        (has_a_front() ? kAmbitionOfAFront : kAmbition) * std::sqrt(budget_.share_left(reserved_));
    for (Losses& losses : results) {
      for (double& loss : losses) loss -= ambition_;
    }
    const ExpectedImprovement& improvement = improvement_.emplace(results, random_, furthest);
    const bool is_ending = !request_.may_start_new && budget_.counts_configurations();
    for (Weighed& weighed : options_) {
      const PlanOption& option = weighed.option;
      const bool is_hopeless = is_ending && option.gain_at(-kHopeless, improvement) == 0;
      if (&weighed == winner_ || (can_finish(option, reserved_) && !is_hopeless))
        weighed.worth = option.worth(improvement);
    }
  }

  void update_suggestion() {
    std::size_t known = history_.count(Kind::kCompleted) + history_.count(Kind::kFailed);
    for (const Observation& one : history_.all()) known += history_.curve_of(one).size();
    const bool is_stale = request_.has_free_slot && known != state_.known_at_suggestion;
    if (!state_.suggests || (state_.suggestion && !is_stale)) return;
    state_.suggestion = model_.is_starting() ? model_.suggest_a_start(random_)
                                             : model_.suggest_fitted(random_, ambition_);
    state_.known_at_suggestion = known;
  }

  // A plain sampler's next configuration is worth what a random one is.
  void weigh_new() {
    if (!request_.may_start_new || !improvement_) return;
    update_suggestion();
    const int draws = state_.suggestion ? 1 : kDrawsForASampler;
    for (int draw = 0; draw < draws; ++draw) {
      Coordinates point = state_.suggestion.value_or(history_.encoder().draw(random_));
      history_.encoder().snap(point, random_);
      const PlanOption option = describe(nullptr, point);
      if (can_finish(option, reserved_)) new_worth_ += option.worth(*improvement_) / draws;
    }
    if (new_worth_ > 0 && model_.is_starting()) new_worth_ = INFINITY;
  }

  // Before any trial has ended, a limited number of configurations must not all go on a few steps.
  [[nodiscard]] bool holds_back_configurations() const {
    return !budget_.knows_lengths() && !model_.is_starting() &&
           std::ssize(history_.all()) > settings_.configs() / 3;
  }

  [[nodiscard]] const Weighed* option_of(const Observation& one) const {
    const auto found =
        std::ranges::find(options_, &one, [](const Weighed& other) { return other.option.of(); });
    return found != options_.end() ? &*found : nullptr;
  }

  [[nodiscard]] bool must_finish(const Weighed& weighed) const {
    return &weighed == winner_ && is_winner_urgent_;
  }

  [[nodiscard]] bool is_protected(const Observation& one) const {
    const Weighed* weighed = option_of(one);
    return weighed == nullptr || must_finish(*weighed) || settings_.is_baseline(one.key) ||
           holds_back_configurations();
  }

  [[nodiscard]] const Weighed* best_stopped() const {
    const Weighed* best = nullptr;
    for (const Weighed& weighed : options_) {
      if (weighed.option.is_running() || weighed.worth == 0) continue;
      if (must_finish(weighed)) return &weighed;
      if (best == nullptr || weighed.worth > best->worth) best = &weighed;
    }
    return best;
  }

  void judge(const Weighed& weighed) {
    const PlanOption& option = weighed.option;
    const Weighed* stopped = best_stopped();
    double rival = std::max(new_worth_, stopped != nullptr ? stopped->worth : 0);
    if (stopped != nullptr && must_finish(*stopped) && !has_result_) rival = INFINITY;
    const double margin =
        std::lerp(1.0, kMarginToStartOver, option.steps_at_risk() / option.step());
    if (weighed.worth > 0 && weighed.worth * margin >= rival) return;
    std::string why = rival > 0 ? "other trials promised more" : "it had little chance to win";
    if (&weighed != winner_ && !can_finish(option, reserved_))
      why = "what was left of the budget could not finish it";
    plan_.stops.push_back({option.of()->key, std::move(why)});
  }

  // While lengths are a guess, the trials under way may end at any step, and use up the budget.
  [[nodiscard]] bool may_overrun() const {
    if (budget_.knows_lengths() || !settings_.trainings || running_.empty()) return false;
    const double at_most =
        TrialCosts::kGuessOverFurthest * request_.steps / model_.costs().training();
    return 2 * std::max(static_cast<double>(running_.size()), at_most) > *settings_.trainings + 1;
  }

  void fill_slot() {
    const Weighed* stopped = best_stopped();
    if (may_overrun() && (stopped == nullptr || !must_finish(*stopped))) return;
    const bool has_nothing = running_.empty() && history_.count(Kind::kCompleted) == 0;
    if (stopped != nullptr &&
        (must_finish(*stopped) || stopped->worth >= new_worth_ || holds_back_configurations())) {
      resume(*stopped->option.of());
    } else if (new_worth_ > 0 ||
               (has_nothing && request_.may_start_new && budget_.steps_left() > 0)) {
      start_new();
    }
  }

  // No report has come yet, or none that the model can learn from.
  void fill_slot_blindly() {
    const std::size_t begun = running_.size() + history_.count(Kind::kCompleted) + 1;
    const double trainings = static_cast<double>(begun) * static_cast<double>(settings_.repeats);
    const auto stopped = std::ranges::find_if(history_.all(), can_go_on);
    if (request_.may_start_new && trainings <= settings_.trainings.value_or(INFINITY)) {
      start_new();
    } else if (stopped != history_.all().end() && running_.empty()) {
      resume(*stopped);
    }
  }

  void start_new() {
    plan_.action = Plan::Action::kStartNew;
    std::optional<Coordinates> point = std::exchange(state_.suggestion, std::nullopt);
    if (!point && state_.suggests && model_.is_starting()) point = model_.suggest_a_start(random_);
    if (point) plan_.params = history_.encoder().decode(*point);
  }

  void resume(const Observation& one) {
    plan_.action = Plan::Action::kResume;
    plan_.resumed = one.result;
    plan_.resumed_key = one.key;
    state_.last_rungs[one.key] = history_.step_of(one);
  }

  State& state_;
  const Settings& settings_;
  const History& history_;
  GpModel& model_;
  const PlanRequest& request_;
  Observations running_;
  Observations due_;
  PlanBudget budget_;
  space::Random random_;
  std::vector<Weighed> options_;
  bool has_result_ = false;
  const Weighed* winner_ = nullptr;  // It is expected to beat every completed trial by the most.
  bool is_winner_urgent_ = false;
  double reserved_ = 0;  // The winner needs so many steps to finish.
  double ambition_ = 0;
  std::optional<ExpectedImprovement> improvement_;
  double new_worth_ = 0;
  Plan plan_;
};

Planner::Planner(const space::Space& space, const Settings& settings, bool suggests)
    : state_(std::make_unique<State>(space, settings, suggests)) {}

Planner::~Planner() = default;

Plan Planner::plan(PlanRequest request) {
  History& history = state_->history;
  for (auto& [params, result] : request.news) {
    if (result.kind != Kind::kPending) state_->last_rungs.erase(space::key_of(params));
    history.add(params, std::move(result));
  }
  Plan plan = Decision(*state_, request).run();
  // The next request may come before the caller has carried this plan out.
  if (plan.action == Plan::Action::kResume) history.change_kind(plan.resumed_key, Kind::kPending);
  for (const Plan::Stop& stop : plan.stops) history.change_kind(stop.key, Kind::kPruned);
  if (plan.params) history.note_suggested(*plan.params);
  return plan;
}

}  // namespace winnow::search
