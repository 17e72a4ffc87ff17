// The `gp` sampler chooses the Gaussian processes' training set and when to refit them, and
// suggests the point with the highest expected improvement.
#include <algorithm>

#include "search/acquisition.h"
#include "search/model.h"

namespace winnow::search {
namespace {

using Eigen::Index;
using Kind = Result::Kind;
using Observations = std::vector<const Observation*>;

constexpr std::size_t kMostTrainingPoints = 256;
constexpr std::size_t kMostPending = 64;
// The processes are refitted once more than one result in this many is new.
constexpr std::size_t kResultsForARefit = 12;

// These are in standard deviations of the transformed losses. Without a margin over pending trials,
// a confident model would start near-copies of them.
constexpr double kNothingToGain = 1e-3;
constexpr double kMarginOverPending = 0.01;
constexpr double kMarginToExplore = 0.03;

// Returns the results with the best first. If they are too many, half of the set is the best ones,
// a quarter is the latest, and a quarter is a fixed sample.
Observations choose_training_set(const History& history) {
  Observations ranking = history.ranked(kMostTrainingPoints / 2);
  if (ranking.size() <= kMostTrainingPoints) return ranking;
  const auto latest = ranking.begin() + (kMostTrainingPoints / 2);
  const auto sampled = latest + (kMostTrainingPoints / 4);
  std::partial_sort(latest, sampled, ranking.end(), std::greater<>());
  std::ranges::partial_sort(sampled, ranking.begin() + kMostTrainingPoints, ranking.end(), {},
                            &Observation::key);
  ranking.resize(kMostTrainingPoints);
  return ranking;
}

// A pruned trial is rated no better than the median completed one, and a failure worse than any.
Eigen::VectorXd losses_of(const Observations& training_set, std::size_t objective) {
  std::vector<double> completed;
  std::vector<double> known;
  for (const Observation* one : training_set) {
    if (one->result.kind == Kind::kFailed) continue;
    known.push_back(one->result.losses[objective] / 4);  // Dividing leaves room for worse losses.
    if (one->result.kind == Kind::kCompleted) completed.push_back(known.back());
  }
  std::ranges::sort(completed);
  const auto [best, worst] = std::ranges::minmax(known);
  const double median = completed.empty() ? best : completed[completed.size() / 2];
  Eigen::VectorXd losses(training_set.size());
  for (Index i = 0; const Observation* one : training_set) {
    if (one->result.kind == Kind::kFailed) {
      losses[i++] = worst + (worst > best ? (worst - best) / 4 : std::max(std::abs(worst), 1.0));
    } else {
      losses[i++] = std::max(one->result.losses[objective] / 4,
                             one->result.kind == Kind::kPruned ? median : best);
    }
  }
  return losses;
}

class GpModel final : public Model {
 public:
  std::optional<Coordinates> suggest(const History& history, space::Random& random) override {
    const std::size_t axes = history.encoder().axes().size();
    const std::size_t finished = history.finished();
    if (axes == 0 || finished < 3 || finished == history.count(Kind::kFailed) ||
        history.all().size() < std::clamp<std::size_t>(axes + 2, 5, 10)) {
      return std::nullopt;
    }
    // Once the best region has nothing more to give, every other trial looks elsewhere: in a
    // category that the process rates as poor, or where it promises a real gain.
    const bool exploring = exhausted_ && random.below(2) == 0;
    if (exploring && random.below(3) > 0) {
      if (auto point = suggest_in_a_branch(history, random)) return point;
    }
    const Observations training_set = choose_training_set(history);
    Observations all = training_set;
    std::ranges::copy(history.pending(kMostPending), std::back_inserter(all));
    while (processes_.size() < training_set[0]->result.losses.size())
      processes_.emplace_back(history.encoder().axes());
    Eigen::MatrixXd rows(all.size(), axes);
    for (Index i = 0; const Observation* one : all)
      rows.row(i++) = processes_[0].row_of(one->point);
    // The more results there are, the less a refit changes and the more it costs.
    const bool refit =
        finished < fitted_at_ || finished - fitted_at_ > training_set.size() / kResultsForARefit;
    if (refit) fitted_at_ = finished;
    for (std::size_t k = 0; k < processes_.size(); ++k)
      processes_[k].train(rows, losses_of(training_set, k), refit);

    const ExpectedImprovement improvement(results_to_beat(all, exploring ? kMarginToExplore : 0),
                                          random);
    const std::size_t centres =
        std::min<std::size_t>(processes_.size() == 1 ? 8 : 32, training_set.size());
    auto found = maximize_acquisition({processes_, improvement, all, centres}, history, random);
    if (!found) return std::nullopt;
    if (!exploring) exhausted_ = processes_.size() == 1 && found->score < std::log(kNothingToGain);
    return std::move(found->point);
  }

 private:
  // Returns fitted losses, since the lowest of noisy losses is partly luck. Results outside the
  // space cannot be had again, and count only if there are no others.
  [[nodiscard]] std::vector<Losses> results_to_beat(const Observations& all, double margin) const {
    const bool any_in_space = std::ranges::any_of(all, &Observation::in_space);
    std::vector<Losses> results;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (any_in_space && !all[i]->in_space) continue;
      const double gain = margin + (all[i]->result.kind == Kind::kPending ? kMarginOverPending : 0);
      Losses& losses = results.emplace_back();
      for (const GaussianProcess& process : processes_)
        losses.push_back(process.fitted()[static_cast<Index>(i)] - gain);
    }
    return results;
  }

  std::vector<GaussianProcess> processes_;
  std::size_t fitted_at_ = 0;
  bool exhausted_ = false;
};

}  // namespace

std::unique_ptr<Model> make_gp() {
  return std::make_unique<GpModel>();
}

}  // namespace winnow::search
