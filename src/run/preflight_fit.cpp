#include "run/preflight_fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "schedule/explain.h"

namespace winnow::run {
namespace {

using schedule::Dimension;

bool is_stated(const config::Pool& pool, Dimension dimension, const schedule::Shape& shape) {
  if (!pool.is_local()) return true;  // Its hosts were asked, or assumed to have plenty.
  if (dimension == Dimension::kCpus) return pool.cpus.has_value();
  if (dimension == Dimension::kMemory) return pool.memory.has_value();
  if (dimension != Dimension::kGpus || !(pool.gpu_count || pool.gpu_list)) return false;
  // A model or a size may be detected, where a count alone was stated.
  const std::int64_t count =
      pool.gpu_list ? std::ssize(*pool.gpu_list) : pool.gpu_count.value_or(0);
  return std::cmp_greater(shape.devices(), count);
}

std::string explain_gpus(const Hardware& hardware) {
  if (!hardware.gpu_restriction.empty()) {
    return " (winnow was started with " + printable(hardware.gpu_restriction) + ")";
  }
  return hardware.gpu_problem.empty() ? "" : " (" + printable(hardware.gpu_problem) + ")";
}

std::string hint_for(const NodeOffer& node, const config::Request& request, Dimension lacking) {
  const config::Pool& pool = *node.pool;
  if (lacking == Dimension::kCpus && !request.cpus_given) return "; say how many with --cpus";
  if (!pool.elasticity) {
    const bool was_detected = !(pool.is_local() && is_stated(pool, lacking, request.shape));
    return lacking == Dimension::kGpus && was_detected ? explain_gpus(node.hardware) : "";
  }
  if (lacking == Dimension::kMemory && !pool.memory) return "; state 'memory' in the pool";
  if (lacking != Dimension::kGpus) return "";
  if (pool.engine.gpus == 0) return "; state 'gpus' in the pool";
  if (std::cmp_less(pool.engine.gpus, request.shape.devices())) return "";
  return "; list them in the pool, as gpus = [{ id = 0, model = \"A100\", memory = \"40GB\" }]";
}

config::Request without_auto_gpu(config::Request request) {
  if (request.shape.devices() == 0) request.shape.auto_gpu = schedule::AutoGpu::kNo;
  return request;
}

std::vector<schedule::NodeKind> kinds_of(const PoolOffers& offers) {
  std::vector<schedule::NodeKind> kinds;
  for (const NodeOffer& node : offers)
    kinds.push_back({node.offer.name, node.offer.capacity, node.count});
  return kinds;
}

bool is_stated_enough(const NodeOffer& node, const schedule::Shape& shape) {
  const config::Pool& pool = *node.pool;
  const bool gpus_known = pool.gpu_count && shape.gpu_memory == 0 && shape.gpu_models.empty();
  return !node.is_assumed ||
         ((shape.cpus.units == 0 || pool.cpus) && (shape.memory == 0 || pool.memory) &&
          (shape.devices() == 0 || gpus_known));
}

}  // namespace

std::optional<Misfit> find_misfit(const config::Sweep& sweep, const PoolOffers& offers) {
  const std::vector<schedule::NodeKind> kinds = kinds_of(offers);
  for (const config::Request& request : sweep.resources.requests()) {
    const std::string why = schedule::explain_misfit(request.shape, kinds);
    if (why.empty()) continue;
    const NodeOffer& first = offers.at(0);
    const auto lacking = schedule::Node(first.offer.capacity).lacks(request.shape);
    const Dimension dimension = lacking.value_or(Dimension::kCpus);
    const auto place = lacking ? request.origins.find(dimension) : request.origins.end();
    const std::string& origin = place != request.origins.end() ? place->second : request.origin;
    const bool anywhere = std::ranges::all_of(offers, [&](const NodeOffer& node) {
      return is_stated(*node.pool, dimension, request.shape);
    });
    std::string hint = lacking ? hint_for(first, request, dimension) : "";
    if (schedule::explain_misfit(without_auto_gpu(request).shape, kinds).empty())
      hint = "; each worker gets a GPU of its own, unless you pass --gpus 0 or a share";
    return Misfit{fmt::format("{}{}a trial {}{}", origin, origin.empty() ? "" : ": ", why, hint),
                  anywhere};
  }
  return std::nullopt;
}

std::vector<std::string> find_warnings(const config::Sweep& sweep, const PoolOffers& offers) {
  const auto missed_gpus = std::ranges::find_if(offers, [](const NodeOffer& node) {
    return !node.hardware.gpu_problem.empty() && !node.hardware.gpu_tool_missing;
  });
  const auto overstated = std::ranges::find_if(offers, [](const NodeOffer& node) {
    return is_allocation(*node.pool) && node.offer.capacity.cpus > node.hardware.cpus;
  });
  std::vector<std::string> warnings;
  if (overstated != offers.end()) {
    warnings.push_back(fmt::format("the pool states {} CPUs, but this allocation has {} on {}",
                                   overstated->offer.capacity.cpus.text(),
                                   overstated->hardware.cpus.text(), overstated->offer.name));
  }
  if (missed_gpus != offers.end()) {
    warnings.push_back(fmt::format("GPUs may have been missed{}: {}",
                                   sweep.is_local() ? "" : " on " + missed_gpus->offer.name,
                                   printable(missed_gpus->hardware.gpu_problem)));
  }
  return warnings;
}

std::optional<std::int64_t> count_at_once(const config::Sweep& sweep,
                                          const config::Request& request,
                                          const PoolOffers& offers) {
  constexpr std::int64_t kMostCounted = 100'000;
  const schedule::Shape& shape = request.shape;
  if (!std::ranges::all_of(offers, [&](auto& node) { return is_stated_enough(node, shape); })) {
    return std::nullopt;
  }
  const std::int64_t trials = std::min(sweep.limits.jobs.value_or(kMostCounted), kMostCounted);
  const std::int64_t limit = std::min(trials * shape.workers, 10 * kMostCounted);
  return schedule::room_in(kinds_of(offers), shape, limit) / shape.workers;
}

std::string describe_concurrency(const config::Sweep& sweep, const PoolOffers& offers) {
  PoolOffers known = offers;
  const std::size_t silent =
      std::erase_if(known, [](const NodeOffer& node) { return node.is_assumed; });
  if (known.empty()) return "no host has answered yet";
  std::vector<std::int64_t> counts;
  for (const config::Request& request : sweep.resources.requests()) {
    counts.push_back(count_at_once(sweep, request, known).value_or(0));
    if (request.shape.auto_gpu == schedule::AutoGpu::kPacked)
      counts.push_back(count_at_once(sweep, without_auto_gpu(request), known).value_or(0));
  }
  std::int64_t nodes = 0;
  for (const NodeOffer& node : known) nodes += node.count;
  std::string where = nodes == 1 ? known[0].offer.name : count_of(nodes, "host");
  if (known.back().pool->elasticity) where = "up to " + count_of(nodes, "node");
  if (silent > 0) where += fmt::format(" (of {})", nodes + static_cast<std::int64_t>(silent));
  const auto [least, most] = std::ranges::minmax(counts);
  return fmt::format("{}{} at once on {}", least < most ? format_count(least) + " to " : "",
                     format_count(most), where);
}

}  // namespace winnow::run
