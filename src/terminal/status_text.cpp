#include "terminal/status_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

namespace winnow::terminal {
namespace {

std::string size_of(const Value& bytes) {
  return format_size(bytes.or_empty<std::int64_t>());
}

std::string describe_use(const Value& node) {
  const Value& total = node["total"];
  const Value& free = node["free"];
  std::string text = fmt::format("{} of {} CPUs", readable(free["cpus"]), readable(total["cpus"]));
  if (total["gpus"].number() > 0) {
    text += fmt::format(", {} of {} GPUs", readable(free["gpus"]), readable(total["gpus"]));
  }
  if (total["memory_bytes"].number() > 0) {
    text += fmt::format(", {} of {} of memory", size_of(free["memory_bytes"]),
                        size_of(total["memory_bytes"]));
  }
  for (const auto& [name, amount] : total["custom"].or_empty<Table>()) {
    text +=
        fmt::format(", {} of {} {}", readable(free["custom"][name]), readable(amount), quote(name));
  }
  return text;
}

std::string describe_holder(const Value& holder) {
  const Value& needs = holder["needs"];
  std::vector<std::string> parts;
  if (const std::string ids = joined(holder["cpus"]); !ids.empty()) {
    parts.push_back("CPU " + ids);
  } else if (const auto cpus = needs["cpus"].number()) {
    parts.push_back(readable(needs["cpus"]) + (*cpus > 1 ? " CPUs" : " CPU"));
  }
  if (const std::string ids = joined(holder["gpus"]); !ids.empty()) {
    std::string share;
    if (needs["gpus"].is_null() && !needs["gpu_memory_bytes"].is_null())
      share = size_of(needs["gpu_memory_bytes"]) + " of ";
    if (needs["gpus"].get<double>() != nullptr) share = readable(needs["gpus"]) + " of ";
    parts.push_back(share + "GPU " + ids);
  }
  if (!needs["memory_bytes"].is_null()) parts.push_back(size_of(needs["memory_bytes"]));
  for (const auto& [name, amount] : needs["custom"].or_empty<Table>()) {
    parts.push_back(readable(amount) + " " + quote(name));
  }
  if (holder["returning_bytes"].number() > 0) {
    parts.push_back("copying " + size_of(holder["returning_bytes"]) + " back");
  }
  const Seconds age = std::max(os::now() - holder["started_at"].number().value_or(0), 0.0);
  const std::string rank =
      needs["workers"].is_null() ? "" : " (rank " + readable(holder["rank"]) + ")";
  return fmt::format("trial {}{}, for {}{}{}", readable(holder["trial"]), rank,
                     format_duration(age), parts.empty() ? "" : ": ", join(parts, "; "));
}

void print_node(const Value& node, Output& out) {
  constexpr std::size_t kMostHolders = 20;
  const Value& state = node["state"];
  const std::string head =
      fmt::format("{} ({})", readable(node["name"]), replace_all(readable(state), "_", " "));
  if (state == "ready" || state == "paused" || state == "starting" || state == "set_aside") {
    out.line(head + " has free: " + describe_use(node));
  } else {
    out.line(head + (node["reason"].is_null() ? "" : ": " + readable(node["reason"])));
  }
  for (const Value& gpu : node["gpus"].or_empty<List>()) {
    if (gpu["used_by"].is_null()) continue;
    out.line(fmt::format("  {} is in use by {}", describe_gpu(gpu), readable(gpu["used_by"])));
  }
  const List& holders = node["holders"].or_empty<List>();
  for (std::size_t i = 0; i < std::min(holders.size(), kMostHolders); ++i) {
    out.line("  " + describe_holder(holders[i]));
  }
  if (holders.size() > kMostHolders) {
    out.line(fmt::format("  and {} more", holders.size() - kMostHolders));
  }
}

void print_nodes(const List& nodes, Output& out) {
  constexpr int kMostOfAState = 20;
  std::map<std::string, std::int64_t> counts;
  for (const Value& node : nodes) {
    if (++counts[readable(node["state"])] <= kMostOfAState) print_node(node, out);
  }
  for (const auto& [state, count] : counts) {
    if (count <= kMostOfAState) continue;
    out.line(fmt::format("and {} more ({}); --json lists all", format_count(count - kMostOfAState),
                         state));
  }
}

void print_values(std::string_view title, const Value& values, Output& out) {
  if (values.or_empty<Table>().empty()) return;
  out.line(title);
  for (const auto& [name, value] : values.or_empty<Table>()) {
    out.line("  " + printable(name + " = " + to_text(value)));
  }
}

void print_attempt(const Value& attempt, const std::string& directory, Output& out) {
  std::string line = fmt::format("attempt {}: {} on {}", readable(attempt["attempt"]),
                                 readable(attempt["outcome"]), readable(attempt["node"]));
  if (const auto end = attempt["finished_at"].number(); end && attempt["outcome"] != "lost") {
    line += " after " + format_duration(*end - attempt["started_at"].number().value_or(*end));
  }
  if (attempt["outcome"] != "interrupted" && attempt["outcome"] != "pruned" &&
      !attempt["detail"].is_null()) {
    line += ": " + readable(attempt["detail"]);
  }
  out.line(line);
  for (const Value& worker : attempt["workers"].or_empty<List>()) {
    out.line(fmt::format("  rank {}: {} on {}", readable(worker["rank"]),
                         readable(worker["outcome"]), readable(worker["node"])));
  }
  std::vector<std::string> used = describe_devices(attempt["gpus"], attempt["cpus"]);
  if (const auto time = attempt["cpu_s"].number())
    used.push_back(format_duration(*time) + " of CPU time");
  if (!attempt["max_rss_bytes"].is_null()) {
    used.push_back("at most " + size_of(attempt["max_rss_bytes"]) + " of memory");
  }
  if (const auto share = attempt["gpu_utilization"].number()) {
    used.push_back(fmt::format("at most {} of GPU memory, and {:.0f}% of its time",
                               size_of(attempt["max_gpu_memory_bytes"]), 100 * *share));
  }
  if (!used.empty()) out.line("  used " + join(used, "; "));
  if (!attempt["code_version"].is_null()) out.line("  code: " + readable(attempt["code_version"]));
  const std::string log = directory + "/" + to_text(attempt["log"]);
  if (os::exists(log)) out.line("  log: " + os::shown(log));
}

}  // namespace

std::string describe_gpu(const Value& gpu) {
  std::vector<std::string> known;
  if (gpu["model"] != "") known.push_back(readable(gpu["model"]));
  if (gpu["memory_bytes"].number() > 0) known.push_back(size_of(gpu["memory_bytes"]));
  return "GPU " + readable(gpu["id"]) + (known.empty() ? "" : " (" + join(known, ", ") + ")");
}

void print_status(const Value& status, Output& out) {
  const Value& driver = status["driver"];
  out.line(readable(status["name"]) + ": " +
           (status["alive"] == true ? fmt::format("running, as process {} on {}",
                                                  readable(driver["pid"]), readable(driver["host"]))
                                    : "not running"));
  Counts counts;
  for (const auto& [name, count] : status["counts"].or_empty<Table>()) {
    if (const auto state = from_name<State>(name)) counts[*state] = count.or_empty<std::int64_t>();
  }
  const std::int64_t unstarted = status["unstarted"].or_empty<std::int64_t>();
  out.line("trials: " + describe_counts(counts) +
           (unstarted > 0 ? "; " + format_count(unstarted) + " not started" : ""));
  if (const Value& best = status["best"]; !best.is_null()) {
    out.line(fmt::format("best: {} with {}", describe_result(best),
                         describe_values(best["params"].or_empty<Table>())));
    if (const Value& race = best["confirmation"]; !race["objective"].is_null()) {
      const auto part = [&](const char* name) {
        return race["objective"][name].number().value_or(0);
      };
      out.line(fmt::format("  on fresh seeds: {:.4g} ({:.4g} to {:.4g}); verdict: {}", part("mean"),
                           part("low"), part("high"), readable(race["verdict"])));
    }
  }
  print_nodes(status["nodes"].or_empty<List>(), out);
  bool pending = false;
  for (const Value& wait : status["waiting"].or_empty<List>()) {
    if (wait["reason"] == "pending") {
      pending = true;  // Each is listed above, with its reason.
    } else {
      out.line("waiting: " + readable(wait["message"]));
    }
  }
  if (pending) {
    out.line("waiting: for the pending nodes to start");
  }
}

void print_trial(const Value& trial, const std::string& directory, Output& out) {
  std::string line = fmt::format("trial {}: {}", readable(trial["id"]), readable(trial["state"]));
  if (!trial["reason"].is_null()) line += " (" + readable(trial["reason"]) + ")";
  if (!trial["detail"].is_null()) line += ": " + readable(trial["detail"]);
  out.line(line);
  if (!trial["objective"].is_null()) out.line("objective: " + to_text(trial["objective"]));
  if (trial["in_space"] == 0) out.line("it is no longer in the space, so it does not rank");
  if (trial["confirms"] == 1) out.line("it ran on a fresh seed, for winnow confirm");
  if (trial["is_baseline"] == 1) {
    out.line("this is the baseline");
  } else if (!trial["gain"].is_null()) {
    out.line("gain over the baseline: " + readable(trial["gain"]));
  }
  print_values("parameters:", trial["params"], out);
  print_values("latest metrics:", trial["metrics"], out);
  for (const Value& attempt : trial["attempts"].or_empty<List>()) {
    print_attempt(attempt, directory, out);
  }
  out.line("folder: " + os::shown(directory + "/" + to_text(trial["dir"])));
  if (!trial["reproduce"].is_null()) out.line("to reproduce:\n  " + to_text(trial["reproduce"]));
}

}  // namespace winnow::terminal
