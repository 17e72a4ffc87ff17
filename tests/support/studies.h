// Runs a search against a function, and checks that each proposal is in the space and new.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <vector>

#include "search/search.h"
#include "support/sweeps.h"

namespace winnow::test {

class Study {
 public:
  using Function = std::function<search::Result(const Table&)>;

  explicit Study(const std::string& toml,
                 const std::string& objective = "{ metric = 'loss', goal = 'min' }")
      : sweep_(sweep_of("command = 'x'\nobjective = " + objective + "\n" + toml)) {}

  /// As from an earlier run, perhaps in another space.
  void recall(const Table& params, const search::Result& result) {
    past_.emplace_back(params, result);
  }
  /// Starts the search anew at random moments, with or without its cursor, and fails some lookups.
  void disturb(std::int64_t seed) { faults_.emplace(seed, "faults", 0); }

  /// In the order proposed.
  std::vector<Table> run(const Function& function, std::size_t in_flight) {
    std::vector<Table> order;
    std::size_t told = 0;
    for (search::Search search = resume(); search.remaining() > 0;) {
      const auto proposal = ask(search);
      if (!proposal) continue;
      order.push_back(proposal->params);
      for (; order.size() - told >= in_flight; ++told) {
        recall(order[told], function(order[told]));
        search.observe(order[told], past_.back().second);
      }
      if (!happens()) continue;
      if (happens()) standing_.cursor.clear();
      std::destroy_at(&search);
      std::construct_at(&search, resume());
    }
    return order;
  }

 private:
  bool happens() { return faults_ && faults_->below(5) == 0; }

  search::Search resume() {
    search::Search search(sweep_.space, sweep_.search, standing_);
    for (const auto& [params, result] : past_) search.observe(params, result);
    return search;
  }

  std::optional<search::Proposal> ask(search::Search& search) {
    std::optional<search::Proposal> proposal;
    try {
      proposal = search.next([this](const Digest& key) {
        if (happens()) throw StoreLocked();
        return tried_.contains(key);
      });
    } catch (const StoreLocked&) {
      return std::nullopt;
    }
    if (!proposal) return std::nullopt;
    ensure(sweep_.space.contains(proposal->params), "a proposal is in the space");
    ensure(tried_.insert(proposal->key).second, "a proposal is new");
    standing_.cursor = proposal->cursor;
    ++standing_.budget_used;
    ++standing_.strata[canonical(sweep_.space.stratum_of(proposal->params))];
    return proposal;
  }

  config::Sweep sweep_;
  ResumeState standing_;
  std::set<Digest> tried_;
  std::vector<std::pair<Table, search::Result>> past_;
  std::optional<space::Random> faults_;
};

}  // namespace winnow::test
