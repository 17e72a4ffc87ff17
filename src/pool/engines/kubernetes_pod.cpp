#include "pool/engines/kubernetes_pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "pool/bootstrap.h"

namespace winnow::pool {
namespace {

constexpr Seconds kTimeToCopyBack = 20;
constexpr Seconds kTimeToConnect = 60;

// Returns the entry of that name, which is made if needed.
Value& entry(Value& table, std::string_view name) {
  if (table.get<Table>() == nullptr) table = Table();
  Table& entries = *table.get<Table>();
  const auto found = std::ranges::find(entries, name, &Table::value_type::first);
  return found != entries.end() ? found->second : entries.emplace_back(name, Value()).second;
}

void remove_entry(Value& table, std::string_view name) {
  if (auto* entries = table.get<Table>()) {
    std::erase_if(*entries, [&](const auto& one) { return one.first == name; });
  }
}

void set_default(Value& table, std::string_view name, Value value) {
  if (table[name].is_null()) entry(table, name) = std::move(value);
}

std::string pid_file(const std::string& name) {
  return "/dev/shm/" + name + ".pid";
}

// The container's first process waits for the agent to come, passes SIGTERM on to it, and ends with
// it. As process 1, the shell gets only the signals that it traps.
std::string pod_script(const EngineSettings& settings, const std::string& name) {
  const std::string script = fmt::format(
      "trap 'stop=1' TERM; left={1:.0f}; "
      "until [ -s {0} ]; do [ -z \"$stop\" ] && [ $((left -= 1)) -gt 0 ] || exit 1; sleep 1 & wait "
      "$!; done; "
      "read -r agent <{0}; rm {0}; "
      "while kill -0 $agent 2>/dev/null; do [ \"$stop\" != 1 ] || {{ stop=2; kill $agent; }}; "
      "sleep 1 & wait $!; done; exit 0",
      pid_file(name), settings.node_timeout + kTimeToConnect);
  return replace_all(script, "$", "$$");  // Kubernetes would expand $(NAME), and halve $$.
}

void request_resources(const EngineSettings& settings, Value& resources) {
  std::string gpu = "nvidia.com/gpu";
  for (const char* section : {"requests", "limits"}) {
    for (const auto& amount : resources[section].or_empty<Table>()) {
      if (amount.first.ends_with("/gpu")) gpu = amount.first;
    }
  }
  constexpr std::int64_t kUnitsPerMillicore = Amount::kScale / 1000;
  Value& requests = entry(resources, "requests");
  entry(requests, "cpu") =
      fmt::format("{}m", (settings.cpus.units + kUnitsPerMillicore - 1) / kUnitsPerMillicore);
  if (settings.memory > 0) entry(requests, "memory") = std::to_string(settings.memory);
  if (settings.gpus == 0) return;
  entry(requests, gpu) = std::to_string(settings.gpus);
  entry(entry(resources, "limits"), gpu) = std::to_string(settings.gpus);
}

std::string explain(const Value& state) {
  const auto& message = state["message"].or_empty<std::string>();
  return printable(state["reason"].or_empty<std::string>() + (message.empty() ? "" : ": ") +
                   std::string(trim(message)));
}

std::string why_unscheduled(const Value& status) {
  for (const Value& condition : status["conditions"].or_empty<List>()) {
    if (condition["type"] == "PodScheduled" && condition["status"] == "False")
      return explain(condition);
  }
  return "";
}

// Kubernetes would retry for ever after these errors.
bool is_failure(const Value& reason) {
  const auto& word = reason.or_empty<std::string>();
  return word.starts_with("Err") || word.starts_with("Invalid") || word.ends_with("Error") ||
         word.ends_with("BackOff");
}

}  // namespace

const Value& first_of(const Value& list) {
  static const Value none;
  return list.or_empty<List>().empty() ? none : list.or_empty<List>().front();
}

std::string agent_script(const std::string& name) {
  return fmt::format("echo $$ >{} || exit; {}", pid_file(name), start_shell(false));
}

Value make_pod(const EngineSettings& settings, const std::string& group, const std::string& name,
               Seconds grace) {
  Value pod = settings.pod_template;
  entry(pod, "apiVersion") = "v1";
  entry(pod, "kind") = "Pod";
  Value& metadata = entry(pod, "metadata");
  remove_entry(metadata, "namespace");
  entry(metadata, "name") = name;
  entry(entry(metadata, "labels"), kGroupLabel) = group;
  entry(entry(metadata, "labels"), "app.kubernetes.io/managed-by") = "winnow";

  Value& spec = entry(pod, "spec");
  entry(spec, "restartPolicy") = "Never";
  set_default(spec, "terminationGracePeriodSeconds", std::llround(grace + kTimeToCopyBack));
  List containers = spec["containers"].or_empty<List>();
  Value& agent = containers.empty() ? containers.emplace_back() : containers.front();
  set_default(agent, "name", "winnow");
  if (!settings.image.empty()) entry(agent, "image") = settings.image;
  entry(agent, "command") = List{"/bin/sh", "-c", pod_script(settings, name)};
  remove_entry(agent, "args");
  remove_entry(agent, "tty");
  request_resources(settings, entry(agent, "resources"));
  entry(spec, "containers") = std::move(containers);
  return pod;
}

PodState read_pod(const Value& pod, const std::string& container) {
  using Stage = PodState::Stage;
  const Value& status = pod["status"];
  PodState waiting{Stage::kWaiting, "Pending"};
  bool running = false;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& one : status[list].or_empty<List>()) {
      const Value& state = one["state"];
      const bool is_agent = one["name"] == container;
      // A container that the kubelet has lost sight of is also called terminated.
      if (const Value& end = state["terminated"]; is_agent && !end.is_null()) {
        return {end["reason"] == "ContainerStatusUnknown" ? Stage::kFailing : Stage::kEnded,
                explain(end), end["reason"] == "OOMKilled"};
      }
      running = running || (is_agent && !state["running"].is_null());
      if (state["waiting"].is_null() || waiting.stage == Stage::kFailing) continue;
      waiting = {is_failure(state["waiting"]["reason"]) ? Stage::kFailing : Stage::kWaiting,
                 explain(state["waiting"])};
    }
  }
  if (status["phase"] == "Failed") {
    return {Stage::kFailing, status["reason"].is_null() ? "Failed" : explain(status)};
  }
  if (running) return {Stage::kRunning, "Running"};
  if (auto why = why_unscheduled(status); !why.empty()) waiting.reason = std::move(why);
  return waiting;
}

}  // namespace winnow::pool
