#include "pool/engines/slurm_commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"

namespace winnow::pool {
namespace {

constexpr Seconds kCommandTimeout = 30;

bool has_option(const EngineSettings& settings, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(settings.args, [&](const std::string& arg) {
    return std::ranges::any_of(starts, [&](auto start) { return arg.starts_with(start); });
  });
}

// A second --gres would replace ours, so the GPUs go into it. Returns false if there is none.
bool add_to_gres(Argv& args, const std::string& gpus) {
  for (auto arg = args.rbegin(); arg != args.rend(); ++arg) {
    const auto before = std::next(arg);
    if (!arg->starts_with("--gres=") && (before == args.rend() || *before != "--gres")) continue;
    if (arg->ends_with("none")) {
      *arg = replace_all(*arg, "none", gpus);
    } else if (arg->find("gpu") == std::string::npos) {
      *arg += "," + gpus;
    }
    return true;
  }
  return false;
}

// srun reads these as options, and inside a job they describe that job's own tasks.
Argv without_the_jobs_request() {
  Argv argv;
  for (const char* name : {"NTASKS",
                           "NPROCS",
                           "NTASKS_PER_NODE",
                           "NTASKS_PER_CORE",
                           "NTASKS_PER_SOCKET",
                           "NTASKS_PER_GPU",
                           "NTASKS_PER_TRES",
                           "GPUS",
                           "GPUS_PER_NODE",
                           "GPUS_PER_SOCKET",
                           "GPUS_PER_TASK",
                           "GPU_BIND",
                           "TRES_PER_TASK",
                           "TRES_BIND",
                           "CPUS_PER_TASK",
                           "CPUS_PER_GPU",
                           "CPU_BIND",
                           "MEM_PER_NODE",
                           "MEM_PER_CPU",
                           "MEM_PER_GPU",
                           "DISTRIBUTION",
                           "JOBID"}) {
    const std::string variable = std::string("SLURM_") + name;
    if (os::variable(variable.c_str())) argv.insert(argv.end(), {"-u", variable});
  }
  if (!argv.empty()) argv.insert(argv.begin(), "env");
  return argv;
}

// Of two values for one option srun takes the last, so `args` can undo all of `options`.
Argv srun(const EngineSettings& settings, Argv options, const std::string& name) {
  Argv argv = without_the_jobs_request();
  // Without --unbuffered, output is held until a newline.
  argv.insert(argv.end(), {"srun", "--unbuffered", "--mpi=none"});
  // With nothing exported, a job has not even a HOME until a login shell gives it the rest.
  const bool exports = has_option(settings, {"--export"});
  if (!exports) options.emplace_back("--export=NONE");
  argv.insert(argv.end(), options.begin(), options.end());
  argv.insert(argv.end(), settings.args.begin(), settings.args.end());
  const std::string find_home =
      R"(USER=${USER:-$(id -un)}; [ -n "$HOME" ] || eval "HOME=~$USER"; export USER HOME; cd; )";
  const std::string announce =
      fmt::format(R"(echo; echo "{}here $SLURM_JOB_ID $SLURMD_NODENAME"; )", kMarkerPrefix);
  argv.insert(argv.end(), {"--nodes=1", "--ntasks=1", "--job-name=" + name, "/bin/sh", "-c",
                           announce + find_home + start_shell(!exports)});
  return argv;
}

// Unsets the defaults that a user may have set for their own listings, which could hide our jobs.
Argv unfiltered(const std::string& program) {
  Argv argv;
  const std::string prefix = program == "squeue" ? "SQUEUE_" : "SCANCEL_";
  for (const char* filter :
       {"ACCOUNT", "INTERACTIVE", "LICENSES", "PARTITION", "QOS", "STATE", "STATES", "WCKEY"}) {
    if (os::variable((prefix + filter).c_str())) argv.insert(argv.end(), {"-u", prefix + filter});
  }
  if (!argv.empty()) argv.insert(argv.begin(), "env");
  argv.push_back(program);
  if (program == "squeue") argv.insert(argv.end(), {"--all", "--noheader"});
  return argv;
}

std::optional<std::int64_t> integer_variable(const char* name) {
  return parse_integer(os::variable(name).value_or(""));
}

std::string ask_scontrol(Argv words) {
  words.insert(words.begin(), "scontrol");
  const os::Captured answer = os::capture(words, kCommandTimeout);
  if (!answer.failure.empty()) throw SystemError("cannot list this job's nodes: " + answer.failure);
  return std::string(trim(answer.output));
}

std::vector<std::string> expand_node_list(const std::string& list) {
  const std::string names = ask_scontrol({"show", "hostnames", list});
  const auto lines = split(names, '\n');
  return {lines.begin(), lines.end()};
}

// Turns "gpu:a100:2(IDX:0,3),nic(CNT:1)" into "gpu:a100:2,nic:1".
std::string as_gres_option(std::string_view described) {
  const std::string counted = replace_all(described, "(CNT:", ":");
  std::string option;
  bool is_inside = false;
  for (const char c : counted) {
    is_inside = is_inside || c == '(';
    if (!is_inside && c != ')') option += c;
    is_inside = is_inside && c != ')';
  }
  return option;
}

// A job's details have "Nodes=node[1-2] CPU_IDs=0 Mem=500 GRES=gpu:2(IDX:0-1)" for each group of
// like nodes. An array's other tasks may be listed too.
std::map<std::string, std::string> gres_by_node() {
  const std::string id = os::variable("SLURM_JOB_ID").value_or("");
  const std::string jobs = ask_scontrol({"--details", "--oneliner", "show", "job", id});
  std::map<std::string, std::string> gres;
  for (const std::string_view job : split(jobs, '\n')) {
    if (!job.starts_with("JobId=" + id + " ")) continue;
    std::string nodes;
    for (const std::string_view word : split(job, ' ')) {
      if (word.starts_with("Nodes=")) nodes = word.substr(word.find('=') + 1);
      if (!word.starts_with("GRES=") || nodes.empty() || word == "GRES=") continue;
      for (const std::string& node : expand_node_list(std::exchange(nodes, "")))
        gres[node] = as_gres_option(word.substr(word.find('=') + 1));
    }
  }
  return gres;
}

}  // namespace

Argv job_command(EngineSettings settings, const std::string& name, const Argv& extra) {
  Argv options = extra;
  options.push_back(fmt::format("--cpus-per-task={}", settings.cpus.ceil()));
  // Slurm refuses two ways of asking for the same thing.
  if (settings.memory > 0 && !has_option(settings, {"--mem-per-"})) {
    options.push_back(fmt::format("--mem={}M", (settings.memory + kMiB - 1) / kMiB));
  }
  if (settings.gpus > 0 && !has_option(settings, {"--gpus", "-G"})) {
    const std::string gpus = fmt::format("gpu:{}", settings.gpus);
    if (!add_to_gres(settings.args, gpus)) options.push_back("--gres=" + gpus);
  }
  if (settings.walltime) {
    options.push_back(fmt::format("--time={:.0f}", std::ceil(*settings.walltime / 60)));
  }
  return srun(settings, std::move(options), name);
}

Argv cluster_args(const EngineSettings& settings) {
  const auto& args = settings.args;
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool bare = args[i] == "-M" || args[i] == "--clusters" || args[i] == "--cluster";
    if (bare && i + 1 < args.size()) return {"--clusters=" + args[i + 1]};
    if (args[i].starts_with("-M")) return {"--clusters=" + args[i].substr(2)};
    if (args[i].starts_with("--clusters=") || args[i].starts_with("--cluster=")) {
      return {"--clusters" + args[i].substr(args[i].find('='))};
    }
  }
  return {};
}

Argv group_command(const std::string& program, const std::string& name, const Argv& cluster,
                   const Argv& extra) {
  Argv argv = unfiltered(program);
  argv.insert(argv.end(), {fmt::format("--user={}", os::user_id()), "--name=" + name});
  argv.insert(argv.end(), cluster.begin(), cluster.end());
  argv.insert(argv.end(), extra.begin(), extra.end());
  return argv;
}

std::optional<Seconds> parse_slurm_time(std::string_view text) {
  const auto halves = split(text, '-');
  const auto days = halves.size() == 2 ? parse_integer(halves[0]) : 0;
  if (!days || halves.size() > 2) return std::nullopt;
  Seconds time = 0;
  for (const std::string_view part : split(halves.back(), ':')) {
    const auto count = parse_integer(part);
    if (!count) return std::nullopt;
    time = (time * 60) + static_cast<double>(*count);
  }
  return time + (static_cast<double>(*days) * 86400);
}

std::vector<std::int64_t> parse_cpus_per_node(std::string_view text) {
  constexpr std::int64_t kMostNodes = 1'000'000;
  std::vector<std::int64_t> counts;
  for (const std::string_view group : split(text, ',')) {
    const std::size_t open = std::min(group.find("(x"), group.size());
    const auto cpus = parse_integer(group.substr(0, open));
    const auto nodes =
        open == group.size() ? 1 : parse_integer(group.substr(open + 2, group.size() - open - 3));
    if (!cpus || !nodes || *cpus < 1 || *nodes < 1 || *nodes > kMostNodes) return {};
    counts.insert(counts.end(), static_cast<std::size_t>(*nodes), *cpus);
  }
  return counts;
}

bool is_in_allocation() {
  return integer_variable("SLURM_JOB_ID").has_value();
}

std::vector<Host> allocation_hosts() {
  const auto cpus = parse_cpus_per_node(os::variable("SLURM_JOB_CPUS_PER_NODE").value_or(""));
  const auto lines = expand_node_list(os::variable("SLURM_JOB_NODELIST").value_or(""));
  if (lines.size() != cpus.size()) {
    throw SystemError(
        "SLURM_JOB_ID is set, but SLURM_JOB_NODELIST and SLURM_JOB_CPUS_PER_NODE do not describe "
        "an allocation; unset it to have winnow ask for jobs of its own");
  }
  std::vector<Host> hosts;
  auto gres = gres_by_node();
  for (const std::string& name : lines) hosts.push_back({name, cpus[hosts.size()], gres[name]});
  return hosts;
}

std::optional<Seconds> allocation_time_left() {
  const std::string job = "--jobs=" + os::variable("SLURM_JOB_ID").value_or("");
  Argv argv = unfiltered("squeue");
  argv.insert(argv.end(), {job, "--format=%L"});
  const os::Captured answer = os::capture(argv, kCommandTimeout);
  // The id of an array's last task is also that of the whole array, and so lists all its tasks.
  std::optional<Seconds> least;
  for (const std::string_view line : split(answer.output, '\n')) {
    if (const auto left = parse_slurm_time(trim(line)))
      least = std::min(*left, least.value_or(kNever));
  }
  return least;
}

// Only a cluster that confines its jobs shows them no more than their share.
void describe_allocated_host(const Host& host, protocol::Joined& joined) {
  joined.address = host.name;
  joined.hardware.cpus = Amount::whole(host.allotted_cpus);
  const std::int64_t mebibytes =
      integer_variable("SLURM_MEM_PER_NODE")
          .value_or(integer_variable("SLURM_MEM_PER_CPU").value_or(0) * host.allotted_cpus);
  if (mebibytes > 0) joined.hardware.memory = mebibytes * kMiB;
}

// With --overlap the step does not wait for other steps, such as the one that runs winnow. Without
// --gres, it would ask for the GPUs of the whole job, or for those of one task.
Argv step_command(const EngineSettings& settings, const Host& host) {
  Argv options{"--overlap", "--nodelist=" + host.name,
               fmt::format("--cpus-per-task={}", host.allotted_cpus)};
  if (!host.gres.empty() && !has_option(settings, {"--gpus", "-G"}))
    options.push_back("--gres=" + host.gres);
  return srun(settings, std::move(options), "winnow");
}

}  // namespace winnow::pool
