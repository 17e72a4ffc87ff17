#include "cli/fit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "schedule/explain.h"

namespace winnow::cli {
namespace {

using schedule::Dimension;

bool is_stated(const config::Pool& pool, Dimension dimension, const schedule::Shape& shape) {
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

}  // namespace

std::optional<Misfit> find_misfit(const config::Sweep& sweep, const config::Offer& offer,
                                  const Hardware& hardware) {
  const schedule::Node node(offer.capacity);
  for (const config::Request& request : sweep.resources.requests()) {
    const auto dimension = node.lacks(request.shape);
    if (!dimension) continue;
    const auto place = request.origins.find(*dimension);
    const bool stated = is_stated(sweep.pool, *dimension, request.shape);
    std::string message = place != request.origins.end() ? place->second + ": " : "";
    message += "a trial " + schedule::explain_misfit(request.shape, offer.name, node);
    if (*dimension == Dimension::kGpus && !stated) message += explain_gpus(hardware);
    if (*dimension == Dimension::kCpus && !request.cpus_given)
      message += "; say how many with --cpus";
    return Misfit{std::move(message), stated};
  }
  return std::nullopt;
}

std::vector<std::string> find_doubts(const config::Sweep& sweep, const config::Offer& offer,
                                     const Hardware& hardware) {
  std::vector<std::string> doubts;
  const auto& gpus = offer.capacity.gpus;
  const bool chosen_in_env =
      !sweep.document.plain()["env"][visibility_variable(offer.gpu_vendor)].is_null();
  if (!gpus.empty() && !sweep.resources.mentions_gpus() && !chosen_in_env) {
    doubts.push_back(
        fmt::format("{} has {}, but trials get none; pass --gpus 1 to give each one, or --gpus 0 "
                    "if that is meant",
                    offer.name, count_of(std::ssize(gpus), "GPU")));
  }
  if (!hardware.gpu_problem.empty() && !hardware.gpu_tool_missing) {
    doubts.push_back("GPUs may have been missed: " + printable(hardware.gpu_problem));
  }
  return doubts;
}

std::int64_t count_at_once(const config::Sweep& sweep, const config::Request& request,
                           const config::Offer& offer) {
  constexpr std::int64_t kMostCounted = 100'000;
  const std::int64_t limit = std::min(sweep.limits.jobs.value_or(kMostCounted), kMostCounted);
  return schedule::Node(offer.capacity).room_for(request.shape, limit);
}

std::string describe_concurrency(const config::Sweep& sweep, const config::Offer& offer) {
  std::vector<std::int64_t> counts;
  for (const config::Request& request : sweep.resources.requests()) {
    counts.push_back(count_at_once(sweep, request, offer));
  }
  const auto [least, most] = std::ranges::minmax(counts);
  return fmt::format("{}{} at once on {}", least < most ? format_count(least) + " to " : "",
                     format_count(most), offer.name);
}

}  // namespace winnow::cli
