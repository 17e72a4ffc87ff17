#include "search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace winnow::search {

Search::Search(const space::Space& space, const Settings& settings, const ResumeState& resume_state,
               Executor executor, bool is_guided)
    : space_(space),
      settings_(settings),
      executor_(std::move(executor)),
      method_(settings_.method),
      has_models_(settings.is_adaptive() && !is_guided),
      has_baseline_left_(settings.baseline && !resume_state.has_baseline),
      remaining_(resume_state.used_up
                     ? 0
                     : std::max<std::int64_t>(settings_.configs() - resume_state.budget_used,
                                              has_baseline_left_ ? 1 : 0)) {
  if (space.size() == 0)
    give_up("no point passes the constraints; see " +
            quote(space.grid_counter().blocking_constraint()));
  const bool whole_grid = method_ == Method::kGrid && settings_.budget == space.size();
  if (whole_grid || std::ranges::none_of(space.parameters(), &space::Parameter::grid)) {
    strata_.push_back({{}, resume_state.budget_used});
    cursor_ = resume_state.cursor;
  } else {
    for (Table& values : space.strata(kMostStrata)) {
      const auto entry = by_values_.emplace(canonical(values), strata_.size()).first;
      const auto used = resume_state.strata.find(entry->first);
      strata_.push_back({std::move(values), used != resume_state.strata.end() ? used->second : 0});
    }
  }
  for (std::size_t index = 0; index < strata_.size(); ++index)
    queue_.emplace(strata_[index].used, index);
}

Search::Stratum& Search::open(std::size_t index) {
  Stratum& stratum = strata_[index];
  if (stratum.space) return stratum;
  stratum.space = by_values_.empty()
                      ? std::shared_ptr<const space::Space>(std::shared_ptr<void>(), &space_)
                      : std::make_shared<space::Space>(space_.narrowed(stratum.values));
  stratum.sampler = make_sampler(*stratum.space, settings_, cursor_, stratum.used);
  if (has_models_) stratum.model.emplace(stratum.space, settings_, executor_);
  return stratum;
}

std::optional<std::size_t> Search::stratum_of(const space::Configuration& params) const {
  if (by_values_.empty()) return 0;
  const auto entry = by_values_.find(canonical(space_.stratum_of(params)));
  return entry != by_values_.end() ? std::optional(entry->second) : std::nullopt;
}

void Search::observe(const space::Configuration& params, Result result) {
  const auto index = has_models_ ? stratum_of(params) : std::nullopt;
  if (!index) return;
  if (auto& model = open(*index).model) model->observe(params, std::move(result));
}

std::optional<Proposal> Search::next(const WasTried& was_tried) {
  constexpr int kSlice = 2048;  // This takes about a millisecond.
  constexpr int kLookUp = 8;
  waiting_ = false;
  for (int effort = 0; effort < kSlice && remaining_ > 0 && !waiting_; ++effort) {
    if (!unchecked_) propose();
    if (!unchecked_) continue;
    const bool repeated = was_tried(unchecked_->key);
    if (proposer_ != nullptr) proposer_->on_checked(repeated);
    auto proposal = std::exchange(unchecked_, std::nullopt);
    effort += kLookUp;
    if (repeated || !proposal) continue;
    take(*proposal);
    return proposal;
  }
  return std::nullopt;
}

bool Search::has_first_left(const WasTried& was_tried) {
  const auto& first = settings_.first;
  while (first_taken_ < first.size() && was_tried(space::key_of(first[first_taken_])))
    ++first_taken_;
  return first_taken_ < first.size() && remaining_ > 0;
}

void Search::take(const Proposal& proposal) {
  --remaining_;
  const std::size_t index = stratum_of(proposal.params).value_or(0);
  Stratum& stratum = strata_[index];
  stratum.has_suggested = false;
  if (queue_.erase({stratum.used++, index}) > 0) queue_.emplace(stratum.used, index);
  observe(proposal.params, {});
}

void Search::propose() {
  proposer_ = nullptr;
  std::optional<space::Configuration> given = std::exchange(offered_, std::nullopt);
  if (std::exchange(has_baseline_left_, false)) {
    given = settings_.baseline;
  } else if (first_taken_ < settings_.first.size()) {
    given = settings_.first[first_taken_++];
  }
  if (given) {
    unchecked_ = {*given, space::key_of(*given), cursor_};
    return;
  }
  try {
    propose_from(queue_.begin()->second);
  } catch (const InputError& error) {
    give_up(error.what());
  }
}

void Search::propose_from(std::size_t index) {
  Stratum& stratum = open(index);
  if (stratum.model && !stratum.has_suggested) {
    const auto suggestion = stratum.model->ask();
    waiting_ = !suggestion;
    if (!suggestion) return;
    if (suggestion->method == Method::kTpe) method_ = Method::kTpe;
    stratum.has_suggested = true;  // The suggestion may turn out to have been tried.
    if (suggestion->params) {
      unchecked_ = {*suggestion->params, space::key_of(*suggestion->params), cursor_};
      return;
    }
  }
  auto candidate = stratum.space->size() == 0 ? std::nullopt : stratum.sampler->propose();
  const bool is_over_constrained =
      candidate && candidate->excluded_by != nullptr && ++excluded_ >= settings_.max_rejected;
  if (!candidate || (is_over_constrained && queue_.size() > 1)) {
    excluded_ = 0;
    queue_.erase(queue_.begin());
    if (queue_.empty()) remaining_ = 0;
  } else if (candidate->excluded_by == nullptr) {
    excluded_ = 0;
    proposer_ = stratum.sampler.get();
    if (by_values_.empty()) cursor_ = proposer_->cursor();
    const Digest key = space::key_of(candidate->params);
    unchecked_ = {std::move(candidate->params), key, cursor_};
  } else if (is_over_constrained) {
    give_up(
        fmt::format("the constraints excluded {} in a row, the last by {}; loosen them, or raise "
                    "search.max_rejected",
                    count_of(excluded_, "point"), quote(candidate->excluded_by->text())));
  }
}

void Search::give_up(std::string problem) {
  problem_ = std::move(problem);
  remaining_ = 0;
}

}  // namespace winnow::search
