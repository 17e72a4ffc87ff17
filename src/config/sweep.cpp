#include "config/sweep.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "config/metrics.h"
#include "config/objectives.h"
#include "config/params.h"
#include "config/search.h"
#include "model/records.h"

namespace winnow::config {
namespace {

std::string read_name(const DocumentNode& document, const std::string& default_name) {
  const DocumentNode* node = document.find("name");
  if (node == nullptr) return default_name;
  std::string name = node->text_or_number();
  if (name.empty() || name.size() > 200 || name.find('/') != std::string::npos ||
      printable(name) != name) {
    node->fail(quote(name) + " cannot be a folder's name, so it cannot be the sweep's");
  }
  return name;
}

Limits read_limits(const DocumentNode& table) {
  table.allow_keys("in [limits]", {"jobs", "time", "trial_time", "retries", "max_failures", "grace",
                                   "log_size", "keep_best"});
  Limits limits;
  if (const DocumentNode* jobs = table.find("jobs")) limits.jobs = jobs->integer(1);
  limits.time = read_time_limit(table.find("time"));
  limits.trial_time = read_time_limit(table.find("trial_time"));
  if (const DocumentNode* retries = table.find("retries")) limits.retries = retries->integer(0);
  if (const DocumentNode* most = table.find("max_failures")) limits.max_failures = most->integer(0);
  if (const DocumentNode* grace = table.find("grace")) limits.grace = grace->duration();
  if (const DocumentNode* best = table.find("keep_best")) limits.keep_best = best->integer(0);
  if (const DocumentNode* size = table.find("log_size")) {
    limits.log_size = size->size();
    if (limits.log_size < 1000) size->fail("'log_size' must be at least 1kB");
  }
  return limits;
}

bool chooses_gpus(const DocumentNode& env) {
  return std::ranges::any_of(env.children, [](const DocumentNode& entry) {
    return is_among(entry.key,
                    {"cuda_visible_devices", "rocr_visible_devices", "hip_visible_devices"});
  });
}

void check_gpu_visibility(const DocumentNode& env) {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                           "CUDA_DEVICE_ORDER"}) {
    if (const DocumentNode* entry = env.find(name)) {
      entry->fail(
          fmt::format("{} cannot be set here, because trials ask for GPUs and winnow sets it for "
                      "each; to limit "
                      "the sweep to some GPUs, set it where you start winnow",
                      name));
    }
  }
}

// The port that winnow gives torchrun is only a default, which its flag overrides.
void warn_of_fixed_port(const DocumentNode& command, std::vector<std::string>& warnings) {
  const std::string text = replace_all(to_json(command.plain()), "master-port", "master_port");
  const std::size_t flag = text.find("--master_port");
  if (flag == std::string::npos ||
      !is_digit(text[std::min(text.find_first_not_of("\",= ", flag + 13), text.size())]))
    return;
  warnings.push_back(command.origin +
                     ": trials that run at once cannot share one --master_port; write {@port} for "
                     "the number, or leave the flag out for torchrun");
}

bool measures_speed(const Objective& objective) {
  std::string name = objective.metric;
  std::ranges::replace_if(name, [](char c) { return !is_word_char(c); }, '_');
  return std::ranges::any_of(split(name, '_'), [](std::string_view word) {
    return is_among(word, {"time", "runtime", "walltime", "elapsed", "latency", "throughput",
                           "speed", "fps", "qps", "ms", "sec", "secs", "second", "seconds"});
  });
}

// Trials that share a device slow each other.
schedule::AutoGpu default_gpu(const DocumentNode& env, std::span<const Objective> objectives) {
  if (chooses_gpus(env)) return schedule::AutoGpu::kNo;
  return std::ranges::any_of(objectives, measures_speed) ? schedule::AutoGpu::kWhole
                                                         : schedule::AutoGpu::kPacked;
}

}  // namespace

Sweep read_sweep(DocumentNode document, const LoadContext& context) {
  document.allow_keys(
      "at the top level",
      {"command",  "name",      "workdir", "shared",      "env",       "objective", "params",
       "search",   "resources", "limits",  "pool",        "templates", "metrics",   "early_stop",
       "function", "python",    "fork",    tracker_key(), "booleans",  "hooks",     "base_config"});
  const DocumentNode absent{.origin = document.origin};
  const auto section = [&](std::string_view name) -> const DocumentNode& {
    const DocumentNode* node = document.find(name);
    return node != nullptr ? *node : absent;
  };
  std::vector<std::string> warnings;
  std::string name = read_name(document, context.default_name);
  const bool has_tracker = document.find(tracker_key()) != nullptr;
  space::Space space = read_space(document, warnings);
  std::vector<Objective> objectives = read_objectives(document.items_of("objective"));
  Command command(document, space, objectives, context, warnings);
  const auto early_stop = read_early_stop(document.find("early_stop"), objectives.size());
  const Limits limits = read_limits(section("limits"));
  protocol::MetricRules metrics = read_metrics(section("metrics"), objectives);
  if (command.shares_metrics_file() && limits.jobs != 1) {
    warnings.push_back(
        section("metrics").origin +
        ": all trials write the same metrics file, so one may be given another's "
        "results; put {@dir} in its path, or make it relative and leave 'workdir' out");
  }
  if (limits.keep_best > 0 && objectives.empty())
    section("limits").find("keep_best")->fail("'keep_best' needs an objective to rank by");
  if (const DocumentNode* written = document.find("command");
      written != nullptr && limits.jobs != 1)
    warn_of_fixed_port(*written, warnings);
  const bool ends_at_target =
      has_tracker &&
      std::ranges::any_of(objectives, [](const Objective& one) { return one.target.has_value(); });
  search::Settings search =
      read_search(section("search"), section("params"), space,
                  {ends_at_target, context.foreign_budget_key, objectives.size(),
                   early_stop ? std::optional(early_stop->rule) : std::nullopt});
  if (search.requirement)
    add_required_metrics(*section("search").find("require"), search.requirement->metrics(),
                         metrics);
  std::vector<space::Configuration> given = search.first;
  if (search.baseline) {
    command.check_lacking(*section("search").find("baseline"), *search.baseline, space);
    given.push_back(*search.baseline);
  }
  // Without [resources], the default request has no origin.
  const DocumentNode* needs = document.find("resources");
  Resources resources(needs != nullptr ? *needs : DocumentNode(), space, given,
                      limits.jobs.has_value(), default_gpu(section("env"), objectives), warnings);
  std::vector<Pool> pools = read_pools(document.find("pool"), context.in_allocation);
  if (resources.needs_gpus()) check_gpu_visibility(section("env"));
  Hooks hooks = read_hooks(section("hooks"));
  return {std::move(document), std::move(name),      std::move(space), std::move(objectives),
          std::move(search),   early_stop,           limits,           std::move(metrics),
          std::move(command),  std::move(resources), std::move(pools), std::move(warnings),
          ends_at_target,      std::move(hooks)};
}

DocumentNode Sweep::stored_document() const {
  DocumentNode stored = document;
  std::erase_if(stored.children, [](const DocumentNode& node) { return node.key == "hooks"; });
  return stored;
}

Bindings Sweep::bindings(const Table& params, AttemptId attempt, const std::string& directory,
                         std::string_view port, std::int64_t repeat) const {
  // The seed is the same for every configuration, so that they compare on equal terms.
  const std::uint64_t seed = space::Random(search.seed, "@seed", repeat).bits() >> 33U;
  return {params,
          attempt,
          static_cast<std::int64_t>(seed),
          directory + "/" + trial_folder(attempt.trial),
          port,
          &command.key_paths(),
          &command.spellings(),
          command.config_name()};
}

std::string Sweep::search_fingerprint() const {
  // An adaptive search starts with Sobol's points.
  return fmt::format("{} {}{}",
                     name_of(search.is_adaptive() ? search::Method::kSobol : search.method),
                     search.seed, search.shuffle ? " shuffled" : "");
}

Table Sweep::comparability_keys() const {
  const Value written = document.plain();
  const char* key = command.function() ? "function" : "command";
  Table parts{{key, written[key]}};
  for (const auto& [variable, value] : written["env"].or_empty<Table>()) {
    parts.emplace_back("env." + variable, to_text(value));
  }
  if (const auto& base = command.base_config()) {
    for (const auto& [path, value] : base->values())
      parts.emplace_back("base_config." + path, value);
  }
  for (const auto& [parameter, style] : command.changed_booleans())
    parts.emplace_back("params." + parameter + ".booleans", style);
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    const std::string prefix = i == 0 ? "objective." : fmt::format("objective.{}.", i + 1);
    parts.emplace_back(prefix + "metric", objectives[i].metric);
    parts.emplace_back(prefix + "goal", name_of(objectives[i].goal));
    parts.emplace_back(prefix + "reduce", name_of(objectives[i].reduce));
  }
  parts.emplace_back("search.seed", search.seed);
  return parts;
}

}  // namespace winnow::config
