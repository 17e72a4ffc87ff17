// Implements `winnow nodes`. It connects to hosts, but asks an elastic pool only for a dry run.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "run/preflight_pools.h"
#include "terminal/status_text.h"

namespace winnow::cli {
namespace {

struct Row {
  std::string state;
  config::Offer offer;
  std::string reason{};  // This says why the node cannot be used, or is empty.
  std::vector<std::string> notes{};
  std::optional<std::int64_t> max_nodes{};
};

Row describe_host(const config::Pool& pool, const std::string& name,
                  const run::Runtime::HostReply& reply) {
  Row row{"unreachable", {}, reply.failure};
  row.offer.name = name;
  if (!reply.joined) return row;
  const Hardware& hardware = reply.joined->hardware;
  row = {"ready", config::make_offer(pool, name, hardware)};
  if (!hardware.gpu_restriction.empty()) {
    row.notes.push_back("GPUs are limited by " + hardware.gpu_restriction);
  }
  if (!hardware.gpu_problem.empty()) row.notes.push_back(hardware.gpu_problem);
  if (!row.offer.can_pin) {
    row.notes.emplace_back("trials are not pinned, as it states more CPUs than it has");
  }
  return row;
}

Row try_request(const config::Pool& pool, run::Runtime& runtime) {
  const auto dry_run =
      pool::kind_of(pool.engine.type).groups->dry_run(pool.engine, pool::new_group_name());
  const os::Captured reply = runtime.capture(dry_run.argv, dry_run.input);
  return {reply.failure.empty() ? "on_demand" : "refused",
          config::make_offer(pool, pool.name, {}),
          reply.failure,
          {},
          pool.max_nodes};
}

List gpus_of(const Row& row) {
  List gpus;
  for (const Gpu& gpu : row.offer.capacity.gpus) {
    gpus.emplace_back(Table{{"id", gpu.id}, {"model", gpu.model}, {"memory_bytes", gpu.memory}});
  }
  return gpus;
}

Table as_json(const Row& row) {
  const schedule::Capacity& capacity = row.offer.capacity;
  return {{"name", row.offer.name},
          {"state", row.state},
          {"reason", row.reason.empty() ? Value() : Value(row.reason)},
          {"max_nodes", row.max_nodes},
          {"total", schedule::free_on(schedule::Node(capacity))},
          {"gpus", gpus_of(row)},
          {"labels", Value::list_of(capacity.labels)},
          {"pins", row.offer.can_pin},
          {"notes", Value::list_of(row.notes)}};
}

void print(const Row& row, terminal::Output& out) {
  const schedule::Capacity& capacity = row.offer.capacity;
  if (!row.reason.empty()) {
    out.line(row.offer.name + " cannot be used: " + row.reason);
    return;
  }
  out.line(fmt::format("{}: {}{}", row.offer.name,
                       row.max_nodes ? "up to " + count_of(*row.max_nodes, "node") + " of " : "",
                       schedule::describe(capacity)));
  if (!row.max_nodes) {
    for (const Value& gpu : gpus_of(row)) out.line("  " + terminal::describe_gpu(gpu));
  }
  if (!capacity.labels.empty()) out.line("  labels: " + printable(join(capacity.labels, ", ")));
  for (const std::string& note : row.notes) out.line("  note: " + printable(note));
}

std::vector<Row> probe_pools(const std::vector<config::Pool>& pools, const std::string& folder) {
  const std::vector<config::HostRef> hosts = config::fixed_hosts(pools);
  pool::Pools::Options options = run::pool_options(pools, true);
  // A setup may need the synced files. They go to the cache, so no pool's workdir is changed.
  for (std::size_t i = 0; i < pools.size(); ++i) {
    EngineSettings& engine = options.engines[i];
    engine.sync = engine.sync && !engine.setup.empty() && !engine.hosts.empty();
    engine.workdir.clear();
  }
  std::optional<project::Snapshot> snapshot;
  if (std::ranges::any_of(options.engines, &EngineSettings::sync)) {
    run::plan_syncs(
        snapshot.emplace(project::take_snapshot({.folder = folder, .shares_folders = true})), {},
        "copy-" + pool::token_of(folder), options, [](const std::string& /*line*/) {});
  }
  run::Runtime runtime;
  runtime.connect(std::move(options), hosts);
  runtime.wait([&] {
    return std::ranges::all_of(runtime.replies(), &run::Runtime::HostReply::has_arrived);
  });
  std::vector<Row> rows;
  for (const auto [pool, host] : hosts) {
    rows.push_back(describe_host(pools[pool], pools[pool].engine.hosts[host].name,
                                 runtime.replies()[rows.size()]));
  }
  for (const config::Pool& pool : pools) {
    if (pool.elasticity) rows.push_back(try_request(pool, runtime));
  }
  return rows;
}

}  // namespace

int execute(const Nodes& nodes) {
  const config::DocumentNode document = run::load_document(nodes.source);
  std::vector<config::Pool> pools =
      config::read_pools(document.find("pool"), pool::is_in_allocation());
  run::find_templates(run::pool_folder_of(nodes.source), pools);
  run::resolve_pools(pools);
  const std::vector<Row> rows = probe_pools(pools, run::folder_of(nodes.source.file.value_or("")));

  terminal::Output out;
  if (nodes.json) {
    List all;
    for (const Row& row : rows) all.emplace_back(as_json(row));
    out.line(to_indented_json(Table{{"nodes", std::move(all)}}));
  } else {
    for (const Row& row : rows) print(row, out);
  }
  out.flush();
  const bool any_usable =
      std::ranges::any_of(rows, [](const Row& row) { return row.reason.empty(); });
  return any_usable ? kExitFinished : kExitGaveUp;
}

}  // namespace winnow::cli
