#include "cli/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/fit.h"
#include "os/host.h"
#include "pool/kubernetes.h"
#include "pool/slurm.h"

namespace winnow::cli {
namespace {

constexpr Seconds kPatientSurvey = 10;  // without its daemon, the driver takes seconds to wake
constexpr Seconds kQuickSurvey = 2;
constexpr Seconds kWaitForStragglers = 1;
constexpr Seconds kTellAfter = 3;
constexpr Seconds kTimeToClearOut = 10;

// Enough for any trial of the sweep.
Hardware plenty(const config::Sweep& sweep) {
  constexpr std::int64_t kCpus = 100'000;
  Hardware hardware;
  hardware.cpus = Amount::whole(kCpus);
  hardware.memory = kGiB * kGiB;
  Gpu gpu;
  std::size_t count = 0;
  for (const config::Request& request : sweep.resources.requests()) {
    const schedule::Shape& shape = request.shape;
    gpu.model += join(shape.gpu_models, " ") + " ";
    gpu.memory = std::max(gpu.memory, shape.gpu_memory * shape.workers);
    count = std::max(count, shape.devices() * static_cast<std::size_t>(shape.workers));
  }
  while (hardware.gpus.size() < count) {
    gpu.id = std::to_string(hardware.gpus.size());
    hardware.gpus.push_back(gpu);
  }
  return hardware;
}

// `answers` are for `asked`.
Survey assemble(const config::Sweep& sweep, const std::vector<config::Seat>& asked,
                const std::vector<Link::Answer>& answers) {
  Survey survey;
  const Hardware assumed = plenty(sweep);
  std::size_t next = 0;
  for (const auto [index, host] : config::fixed_seats(sweep.pools)) {
    const config::Pool& pool = sweep.pools[index];
    const bool was_asked = next < asked.size() && asked[next].pool == index;
    const auto joined = was_asked ? answers[next++].joined : std::nullopt;
    const Hardware& hardware = joined ? joined->hardware : assumed;
    survey.push_back({&pool, config::make_offer(pool, pool.engine.hosts[host].name, hardware),
                      hardware, 1, !joined});
  }
  for (const config::Pool& pool : sweep.pools) {
    if (!pool.elasticity) continue;
    const schedule::NodeKind kind = config::planned_nodes(pool);
    survey.push_back({&pool, config::make_offer(pool, kind.name, {}), {}, kind.count});
  }
  return survey;
}

}  // namespace

bool is_allocation(const config::Pool& pool) {
  return pool.engine.type == EngineType::kSlurm && !pool.elasticity;
}

void settle_pools(std::vector<config::Pool>& pools) {
  for (config::Pool& pool : pools) {
    if (pool.engine.type == EngineType::kKubernetes) {
      config::Node{.origin = pool.origin}.locating([&] { pool::settle_cluster(pool.engine); });
    } else if (is_allocation(pool)) {
      std::vector<Host>& hosts = pool.engine.hosts = pool::allocation_hosts();
      hosts.resize(static_cast<std::size_t>(
          std::min(std::ssize(hosts), pool.max_nodes.value_or(std::ssize(hosts)))));
    }
  }
}

Loaded ready_to_run(Loaded loaded) {
  config::Sweep& sweep = loaded.sweep;
  settle_pools(sweep.pools);
  if (std::ranges::none_of(sweep.pools, is_allocation)) return loaded;
  if (const auto left = pool::allocation_time_left(); left && *left > 0) {
    const Seconds usable = *left - std::min(kTimeToClearOut, *left / 10);
    sweep.limits.time = std::min(sweep.limits.time.value_or(kNever), usable);
  }
  return loaded;
}

pool::Pools::Terms terms_of(const std::vector<config::Pool>& pools, bool patient) {
  pool::Pools::Terms terms;
  for (const config::Pool& pool : pools) terms.engines.push_back(pool.engine);
  terms.survey.gpu_timeout = patient ? kPatientSurvey : kQuickSurvey;
  terms.version = WINNOW_VERSION;
  return terms;
}

Survey survey_to_run(const Loaded& loaded, Link& link, pool::Home home, report::Console& console) {
  const config::Sweep& sweep = loaded.sweep;
  pool::Pools::Terms terms = terms_of(sweep.pools, sweep.resources.needs_gpus());
  terms.home = std::move(home);
  terms.grace = sweep.limits.grace;
  const std::vector<config::Seat> seats = config::fixed_seats(sweep.pools);
  link.connect(std::move(terms), seats);

  const auto answered = [&] {
    return std::ranges::count_if(link.answers(), &Link::Answer::is_given);
  };
  const auto all_answered = [&] { return answered() == std::ssize(seats); };
  const auto suffices = [&] {
    Survey known = assemble(sweep, seats, link.answers());
    std::erase_if(known, [](const Surveyed& node) { return node.is_assumed; });
    return !known.empty() && !find_misfit(sweep, known);
  };
  for (Seconds tell_at = sweep.is_local() ? kNever : os::now() + kTellAfter;
       !all_answered() && !suffices();) {
    link.wait([&, before = answered()] { return answered() > before; }, tell_at);
    if (os::now() < tell_at) continue;
    console.notice(fmt::format("waiting: connecting to {}, and running any setup",
                               count_of(std::ssize(seats) - answered(), "host")));
    tell_at = kNever;
  }
  link.wait(all_answered, os::now() + kWaitForStragglers);
  return assemble(sweep, seats, link.answers());
}

Survey survey_to_plan(const config::Sweep& sweep) {
  const auto local = std::ranges::find_if(sweep.pools, &config::Pool::is_local);
  if (local == sweep.pools.end()) return assemble(sweep, {}, {});
  Link link;
  link.connect(terms_of({*local}, sweep.resources.needs_gpus()), {{0, 0}});
  link.wait([&] { return link.answers()[0].is_given(); });
  if (!link.answers()[0].joined) throw SystemError(link.answers()[0].failure);
  return assemble(sweep, {{static_cast<std::size_t>(local - sweep.pools.begin()), 0}},
                  link.answers());
}

}  // namespace winnow::cli
