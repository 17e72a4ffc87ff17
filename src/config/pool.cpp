#include "config/pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "config/resources.h"

namespace winnow::config {
namespace {

constexpr std::int64_t kMaxGpus = 1024;
constexpr std::int64_t kMaxNodes = 100'000;
constexpr Seconds kDefaultHold = 12 * 3600;

Gpu read_gpu(const DocumentNode& node) {
  Gpu gpu;
  const DocumentNode* id = &node;
  if (node.is_table()) {
    node.allow_keys("in a pool's GPU", {"id", "model", "memory"});
    id = node.find("id");
    if (id == nullptr) node.fail("a GPU needs an 'id': its index or UUID");
    if (const DocumentNode* model = node.find("model")) gpu.model = model->text();
    if (const DocumentNode* memory = node.find("memory")) gpu.memory = memory->size();
  }
  gpu.id = id->scalar.number() ? std::to_string(id->integer(0)) : id->text();
  if (!is_shell_safe(gpu.id) || gpu.id.find(',') != std::string::npos) {
    id->fail(quote(gpu.id) + " is not one GPU's index or UUID");
  }
  return gpu;
}

void read_gpus(const DocumentNode& node, Pool& pool) {
  pool.gpus_origin = node.origin;
  const bool listed = node.is_array();
  const std::int64_t count = listed ? std::ssize(node.children) : node.integer(0);
  if (count > kMaxGpus) node.fail("a node may have " + count_of(kMaxGpus, "GPU") + " at most");
  if (!listed) {
    pool.gpu_count = count;
    return;
  }
  auto& gpus = pool.gpu_list.emplace();
  for (const DocumentNode& item : node.children) {
    Gpu gpu = read_gpu(item);
    if (std::ranges::count(gpus, gpu.id, &Gpu::id) > 0)
      item.fail("GPU " + gpu.id + " is listed twice");
    gpus.push_back(std::move(gpu));
  }
}

void check_keys(const DocumentNode& table, EngineType type) {
  std::vector<std::string_view> keys{"type",   "cpus",   "gpus",        "memory",
                                     "custom", "labels", "node_timeout"};
  const auto add = [&](std::initializer_list<std::string_view> more) {
    keys.insert(keys.end(), more);
  };
  if (type == EngineType::kSsh) add({"hosts", "args", "hold"});
  if (type == EngineType::kSlurm) add({"args", "walltime"});
  if (type == EngineType::kKubernetes) add({"image", "namespace", "context", "pod_template"});
  if (type != EngineType::kLocal) add({"workdir", "sync", "include", "exclude", "setup"});
  if (type > EngineType::kSsh) add({"min_nodes", "max_nodes", "max_pending", "idle_timeout"});
  if (const DocumentNode* hosts = table.find("hosts");
      hosts != nullptr && table.find("type") == nullptr) {
    hosts->fail(R"(a pool with 'hosts' needs type = "ssh")");
  }
  for (const char* option : {"partition", "account", "qos", "constraint"}) {
    if (const DocumentNode* node = table.find(option);
        node != nullptr && type == EngineType::kSlurm) {
      node->fail(fmt::format(R"(there is no key '{0}'; write args = ["--{0}=..."])", option));
    }
  }
  table.allow_keys(fmt::format("in a [[pool]] of type \"{}\"", name_of(type)), keys);
}

void read_amounts(const DocumentNode& table, Pool& pool) {
  if (const DocumentNode* cpus = table.find("cpus")) {
    pool.cpus = cpus->amount();
    if (pool.cpus == Amount{}) cpus->fail("a node needs more than 0 CPUs");
  }
  if (const DocumentNode* gpus = table.find("gpus")) read_gpus(*gpus, pool);
  if (const DocumentNode* memory = table.find("memory")) pool.memory = memory->size();
  if (const DocumentNode* custom = table.find("custom")) read_custom(*custom, pool.custom);
  if (const DocumentNode* labels = table.find("labels")) pool.labels = read_labels(*labels);
}

// ssh puts a host's name into the user's ProxyCommand, which a shell runs.
Host read_host(const DocumentNode& node) {
  const std::string& name = node.text();
  const auto is_allowed = [](char c) {
    return is_word_char(c) || std::string_view(".-@:%/+").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.starts_with('-') || name.find("@-") != std::string::npos ||
      !std::ranges::all_of(name, is_allowed)) {
    node.fail(quote(name) + R"( is not one host's name; write hosts = ["a", "user@b"], )" +
              "and options for ssh in 'args'");
  }
  if (name == "local") node.fail("'local' is the name of this machine's own node; write localhost");
  return {name};
}

std::vector<Host> read_hosts(const DocumentNode& table, std::set<std::string>& seen) {
  const DocumentNode* listed = table.find("hosts");
  if (listed == nullptr || listed->one_or_more().empty()) {
    (listed != nullptr ? *listed : table).fail(R"(an ssh pool needs hosts = ["a", "b"])");
  }
  std::vector<Host> hosts;
  for (const DocumentNode& item : listed->one_or_more()) {
    const Host& host = hosts.emplace_back(read_host(item));
    if (!seen.insert(host.name).second) item.fail(quote(host.name) + " is listed twice");
  }
  return hosts;
}

std::vector<std::string> read_args(const DocumentNode& node) {
  if (!node.is_array()) {
    node.fail(R"('args' must be a list with one item for each argument, such as ["-p", "x"])");
  }
  std::vector<std::string> args;
  for (const DocumentNode& item : node.children) {
    args.push_back(item.text_or_number());
  }
  if (!args.empty() && !args[0].starts_with('-')) {
    node.fail("'args' takes options only, and " + quote(args[0]) + " is not one");
  }
  return args;
}

// srun's input and output are the connection to the node, and jobs are found by their name.
void check_srun_args(const DocumentNode& args) {
  constexpr auto kReserved =
      std::to_array<std::string_view>({"--output", "-o", "--input", "-i", "--error", "-e",
                                       "--label", "-l", "--pty", "--job-name", "-J"});
  for (const DocumentNode& item : args.children) {
    const std::string arg = to_text(item.scalar);
    const std::string option = arg.substr(0, arg.starts_with("--") ? arg.find('=') : 2);
    if (std::ranges::count(kReserved, option) == 0) continue;
    item.fail("leave " + option +
              " out of 'args': winnow names the jobs, and keeps each trial's log");
  }
}

Seconds read_duration(const DocumentNode& node) {
  if (to_text(node.scalar).find(':') != std::string::npos) {
    node.fail(quote(node.key) + R"( takes units in place of colons, such as "4h" or "1h30m")");
  }
  if (node.duration() < 1) node.fail(quote(node.key) + " must be at least 1s");
  return node.duration();
}

std::vector<std::string> read_patterns(const DocumentNode& table, std::string_view key,
                                       bool syncs) {
  std::vector<std::string> patterns;
  for (const DocumentNode& item : table.items_of(key)) {
    if (!syncs) item.fail(quote(key) + " needs sync = true");
    const std::string& pattern = patterns.emplace_back(item.text());
    if (pattern.empty() || pattern.starts_with('!') || pattern.starts_with('~'))
      item.fail(quote(pattern) + R"( is not a pattern such as "data/small" or "*.ckpt")");
  }
  return patterns;
}

void read_engine(const DocumentNode& table, EngineSettings& engine) {
  const auto read_text = [&](std::string_view key, std::string& text) {
    if (const DocumentNode* node = table.find(key)) text = node->text();
  };
  read_text("image", engine.image);
  read_text("namespace", engine.kube_namespace);
  read_text("context", engine.context);
  read_text("workdir", engine.workdir);
  read_text("setup", engine.setup);
  if (const DocumentNode* args = table.find("args")) {
    engine.args = read_args(*args);
    if (engine.type == EngineType::kSlurm) check_srun_args(*args);
  }
  if (const DocumentNode* sync = table.find("sync")) engine.sync = sync->flag();
  engine.include = read_patterns(table, "include", engine.sync);
  engine.exclude = read_patterns(table, "exclude", engine.sync);
  if (const DocumentNode* walltime = table.find("walltime"))
    engine.walltime = read_duration(*walltime);
  if (const DocumentNode* timeout = table.find("node_timeout"))
    engine.node_timeout = read_duration(*timeout);
  if (const DocumentNode* pod = table.find("pod_template")) {
    engine.pod_template = pod->is_table() ? pod->plain() : pod->text();
  }
}

schedule::ScalingLimits read_elasticity(const DocumentNode& table, Pool& pool) {
  schedule::ScalingLimits limits;
  if (const DocumentNode* most = table.find("max_nodes"))
    pool.max_nodes = limits.max_nodes = most->integer(1, kMaxNodes);
  if (const DocumentNode* least = table.find("min_nodes")) {
    limits.min_nodes = least->integer(0);
    if (pool.max_nodes && limits.min_nodes > limits.max_nodes) {
      least->fail("'min_nodes' is above 'max_nodes'");
    }
  }
  if (const DocumentNode* pending = table.find("max_pending"))
    limits.max_pending = pending->integer(1);
  if (const DocumentNode* idle = table.find("idle_timeout")) limits.idle_timeout = idle->duration();
  return limits;
}

void make_elastic(const DocumentNode& table, const schedule::ScalingLimits& limits, Pool& pool) {
  const std::string needs = fmt::format("a {} pool needs ", name_of(pool.engine.type));
  if (!pool.cpus) table.fail(needs + "'cpus', the CPUs to request for each node");
  if (!pool.max_nodes) table.fail(needs + "'max_nodes', the most nodes to hold at once");
  pool.elasticity = limits;
  pool.engine.cpus = pool.cpus.value_or(Amount());
  pool.engine.memory = pool.memory.value_or(0);
  pool.engine.gpus = pool.gpu_list ? std::ssize(*pool.gpu_list) : pool.gpu_count.value_or(0);
}

Pool read_pool(const DocumentNode& table, bool in_allocation, std::set<std::string>& hosts) {
  Pool pool;
  const DocumentNode* written = table.find("type");
  const EngineType type = written != nullptr ? written->choice<EngineType>() : EngineType::kLocal;
  check_keys(table, type);
  pool.name = name_of(type);
  pool.origin = table.origin;
  pool.engine.type = type;
  read_amounts(table, pool);
  read_engine(table, pool.engine);
  const schedule::ScalingLimits limits = read_elasticity(table, pool);
  if (type == EngineType::kLocal) {
    pool.engine.hosts = {{"local"}};
  } else if (type == EngineType::kSsh) {
    pool.engine.hosts = read_hosts(table, hosts);
    const DocumentNode* hold = table.find("hold");
    pool.engine.hold = hold != nullptr ? hold->duration() : kDefaultHold;
  } else if (type == EngineType::kKubernetes || !in_allocation) {
    make_elastic(table, limits, pool);
  }
  return pool;
}

}  // namespace

std::vector<Pool> read_pools(const DocumentNode* node, bool in_allocation) {
  const DocumentNode absent;
  const auto tables = (node != nullptr ? *node : absent).one_or_more();
  if (node != nullptr && tables.empty()) node->fail("there is no pool in the list");
  std::vector<Pool> pools;
  std::set<std::string> hosts;
  std::set<EngineType> types;
  for (const DocumentNode& table : tables) {
    Pool& pool = pools.emplace_back(read_pool(table, in_allocation, hosts));
    const EngineType type = pool.engine.type;
    if (types.insert(type).second) continue;
    if (pool.is_local()) table.fail("there can be only one local pool");
    if (type == EngineType::kSlurm && in_allocation) {
      table.fail("inside a Slurm allocation there can be only one slurm pool");
    }
    pool.name += fmt::format(" pool {}", pools.size());
  }
  return pools;
}

std::vector<HostRef> fixed_hosts(const std::vector<Pool>& pools) {
  std::vector<HostRef> hosts;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    for (std::size_t host = 0; host < pools[pool].engine.hosts.size(); ++host) {
      if (!pools[pool].engine.hosts[host].is_drained) hosts.push_back({pool, host});
    }
  }
  return hosts;
}

}  // namespace winnow::config
