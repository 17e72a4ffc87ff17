#include "config/live_edit.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace winnow::config {
namespace {

[[noreturn]] void refuse(const std::string& origin, const std::string& what) {
  throw InputError((origin.empty() ? "" : origin + ": ") + what +
                   " cannot change while the sweep runs; stop it, and run it again");
}

bool is_reached_alike(const Pool& one, const Pool& other) {
  EngineSettings engine = one.engine;
  engine.hosts = other.engine.hosts;
  return engine == other.engine && one.gpu_count == other.gpu_count &&
         one.gpu_list == other.gpu_list &&
         one.elasticity.has_value() == other.elasticity.has_value();
}

class PoolMerger {
 public:
  explicit PoolMerger(std::vector<Pool> running) : pools_(std::move(running)) {
    for (Pool& pool : pools_) {
      for (Host& host : pool.engine.hosts) host.is_drained = true;
      if (!pool.elasticity) continue;
      pool.max_nodes = pool.elasticity->max_nodes = pool.elasticity->min_nodes = 0;
    }
  }

  void add_elastic(const Pool& edited) {
    const auto same = std::ranges::find_if(pools_, [&](const Pool& pool) {
      return pool.max_nodes == 0 && is_reached_alike(pool, edited) &&
             pool.labels == edited.labels && pool.custom == edited.custom;
    });
    (same != pools_.end() ? *same : pools_.emplace_back()) = edited;
  }

  void add_hosts(const Pool& edited) {
    std::optional<std::size_t> home;
    std::vector<Host> added;
    for (const Host& host : edited.engine.hosts) {
      const auto index = keep(host, edited);
      if (!index) added.push_back(host);
      if (!home) home = index;
    }
    if (!home) {
      pools_.push_back(edited);
      return;
    }
    std::ranges::move(added, std::back_inserter(pools_[*home].engine.hosts));
  }

  std::vector<Pool> take() { return std::move(pools_); }

 private:
  // Returns the running pool that has the host, if one does.
  std::optional<std::size_t> keep(const Host& host, const Pool& edited) {
    for (std::size_t index = 0; index < pools_.size(); ++index) {
      Pool& pool = pools_[index];
      const auto known = std::ranges::find(pool.engine.hosts, host.name, &Host::name);
      if (known == pool.engine.hosts.end()) continue;
      if (!is_reached_alike(pool, edited) ||
          successors_.try_emplace(index, &edited).first->second != &edited)
        refuse(edited.origin,
               "the GPUs of " + quote(host.name) + ", its pool, and how it is reached and set up");
      known->is_drained = false;
      EngineSettings engine = std::move(pool.engine);
      pool = edited;
      pool.engine = std::move(engine);
      return index;
    }
    return std::nullopt;
  }

  std::vector<Pool> pools_;
  std::map<std::size_t, const Pool*> successors_;  // Each running pool becomes one edited pool.
};

}  // namespace

void check_live_edit(const Sweep& running, const Sweep& edited) {
  const Value before = running.document.plain();
  const Value after = edited.document.plain();
  const auto origin_of = [&](std::string_view key) {
    const DocumentNode* node = edited.document.find(key);
    return node != nullptr ? node->origin : edited.document.origin;
  };
  for (const Value* document : {&after, &before}) {
    for (const auto& [key, value] : document->or_empty<Table>()) {
      const bool is_free = is_among(key, {"params", "search", "resources", "limits", "pool",
                                          "hooks", "objective"}) ||
                           key == "early_stop";
      if (!is_free && canonical(before[key]) != canonical(after[key]))
        refuse(origin_of(key), quote(key));
    }
  }
  const Table keys_before = running.comparability_keys();
  const Table keys_after = edited.comparability_keys();
  for (const Table* keys : {&keys_after, &keys_before}) {
    for (const auto& [key, value] : *keys) {
      if (canonical(Value(keys_before)[key]) != canonical(Value(keys_after)[key]))
        refuse(origin_of(split(key, '.')[0]), quote(key));
    }
  }
  if (running.limits.grace != edited.limits.grace) refuse(origin_of("limits"), "'limits.grace'");
  if (running.metrics.names != edited.metrics.names)
    refuse(origin_of("search"), "the metrics that 'search.require' names");
  for (std::size_t i = 0; const auto& file : edited.command.templates()) {
    if (file.digest != running.command.templates().at(i++).digest)
      refuse(file.origin, "the template " + quote(file.source));
  }
}

std::vector<Pool> merge_pools(std::vector<Pool> running, const std::vector<Pool>& edited) {
  PoolMerger merger(std::move(running));
  for (const Pool& pool : edited)
    pool.elasticity ? merger.add_elastic(pool) : merger.add_hosts(pool);
  return merger.take();
}

void take_edit(Sweep& running, Sweep edited) {
  std::vector<Objective> objectives = std::move(running.objectives);
  std::ranges::copy(edited.objectives, objectives.begin());
  running = std::move(edited);
  running.objectives = std::move(objectives);
}

}  // namespace winnow::config
