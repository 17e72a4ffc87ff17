#include "pool/kubernetes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "os/spawn.h"

namespace winnow::pool {
namespace {

constexpr Seconds kPatience = 30;
constexpr const char* kLabel = "winnow-run";
constexpr Seconds kTimeToCopyBack = 20;
constexpr Seconds kTimeToAttach = 60;

// The entry of that name, which is made if needed.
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

const Value& first_of(const Value& list) {
  static const Value none;
  return list.or_empty<List>().empty() ? none : list.or_empty<List>().front();
}

// A pod that nobody attaches to sees no end of file, so until the driver has spoken it keeps a
// timer. As process 1, the shell gets only the signals that it traps.
std::string pod_script(const EngineSettings& settings) {
  const std::string script = fmt::format(
      "trap 'exit 1' TERM; "
      "{{ trap 'kill $!; exit' TERM; sleep {:.0f} & wait $! && kill $$; }} >/dev/null 2>&1 & "
      "read -r line; kill $!; wait; {}",
      settings.node_timeout + kTimeToAttach, start_shell(false));
  return replace_all(script, "$", "$$");  // Kubernetes would expand $(NAME), and halve $$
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

Value read_template(const std::string& path) {
  // This only converts it to JSON, exactly as kubectl reads YAML, and asks no server.
  const os::Captured answer = os::capture({"kubectl", "patch", "--local", "--filename=" + path,
                                           "--type=merge", "--patch={}", "--output=json"},
                                          kPatience);
  if (!answer.failure.empty()) throw InputError("cannot read the pod_template: " + answer.failure);
  Value pod = parse_json(answer.output).value_or(Value());
  if (pod["kind"] != "Pod") throw InputError(quote(path) + " must hold one object, of kind Pod");
  return pod;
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

// Kubernetes would go on trying these for ever.
bool is_failure(const Value& reason) {
  const auto& word = reason.or_empty<std::string>();
  return word.starts_with("Err") || word.starts_with("Invalid") || word.ends_with("Error") ||
         word.ends_with("BackOff");
}

}  // namespace

void settle_cluster(EngineSettings& settings) {
  if (!os::find_program("kubectl", os::variable("PATH"), "")) {
    throw SystemError("a kubernetes pool needs kubectl, and there is none on PATH");
  }
  if (const auto* path = settings.pod_template.get<std::string>()) {
    settings.pod_template = read_template(*path);
  }
  const Value& pod = settings.pod_template;
  if (settings.image.empty() && first_of(pod["spec"]["containers"])["image"].is_null()) {
    throw InputError("a kubernetes pool needs an 'image', here or in its pod_template");
  }
  if (settings.kube_namespace.empty()) {
    settings.kube_namespace = pod["metadata"]["namespace"].or_empty<std::string>();
  }
  // Inside a pod there may be no configuration, and then nothing that could change.
  const os::Captured answer = os::capture(
      kubectl(cluster_flags(settings), {"config", "view", "--minify", "--output=json"}), kPatience);
  const Value config = parse_json(answer.output).value_or(Value());
  const Value& current = first_of(config["contexts"]);
  if (settings.context.empty()) settings.context = current["name"].or_empty<std::string>();
  if (settings.kube_namespace.empty() && !current.is_null()) {
    const Value& chosen = current["context"]["namespace"];
    settings.kube_namespace = chosen.is_null() ? "default" : to_text(chosen);
  }
}

std::vector<std::string> cluster_flags(const EngineSettings& settings) {
  std::vector<std::string> flags;
  if (!settings.context.empty()) flags.push_back("--context=" + settings.context);
  if (!settings.kube_namespace.empty()) flags.push_back("--namespace=" + settings.kube_namespace);
  return flags;
}

std::vector<std::string> kubectl(const std::vector<std::string>& cluster,
                                 const std::vector<std::string>& words) {
  std::vector<std::string> argv{"kubectl"};
  argv.insert(argv.end(), words.begin(), words.end());
  argv.insert(argv.end(), cluster.begin(), cluster.end());
  return argv;
}

std::string selector(const std::string& group) {
  return fmt::format("--selector={}={}", kLabel, group);
}

Value make_pod(const EngineSettings& settings, const std::string& group, const std::string& name,
               Seconds grace) {
  Value pod = settings.pod_template;
  entry(pod, "apiVersion") = "v1";
  entry(pod, "kind") = "Pod";
  Value& metadata = entry(pod, "metadata");
  remove_entry(metadata, "namespace");
  entry(metadata, "name") = name;
  entry(entry(metadata, "labels"), kLabel) = group;
  entry(entry(metadata, "labels"), "app.kubernetes.io/managed-by") = "winnow";

  Value& spec = entry(pod, "spec");
  entry(spec, "restartPolicy") = "Never";
  set_default(spec, "terminationGracePeriodSeconds", std::llround(grace + kTimeToCopyBack));
  List containers = spec["containers"].or_empty<List>();
  Value& agent = containers.empty() ? containers.emplace_back() : containers.front();
  set_default(agent, "name", "winnow");
  if (!settings.image.empty()) entry(agent, "image") = settings.image;
  entry(agent, "command") = List{"/bin/sh", "-c", pod_script(settings)};
  remove_entry(agent, "args");
  remove_entry(agent, "tty");
  entry(agent, "stdin") = true;
  entry(agent, "stdinOnce") = true;  // so that the agent sees its driver go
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
                explain(end)};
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
