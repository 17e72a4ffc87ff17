// Provides nodes as pods. One watch follows all of them, and each gets a `kubectl exec` once it
// runs: what passes through that, unlike through `attach`, is not in the pod's log. Creations and
// deletions are batched, and go one call at a time to keep their order.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "os/spawn.h"
#include "pool/engines/kinds.h"
#include "pool/engines/kubernetes_pod.h"

namespace winnow::pool {
namespace {

constexpr Seconds kConfigTimeout = 30;
constexpr Seconds kCommandTimeout = 60;
constexpr Seconds kWatchInterval = 2;
constexpr Seconds kTimeToAppear = 30;  // A new pod must appear in the watch this soon.
constexpr std::ptrdiff_t kLargestBatch = 100;

Argv cluster_flags(const EngineSettings& settings) {
  Argv flags;
  if (!settings.context.empty()) flags.push_back("--context=" + settings.context);
  if (!settings.kube_namespace.empty()) flags.push_back("--namespace=" + settings.kube_namespace);
  return flags;
}

Argv kubectl(const Argv& cluster, const Argv& words) {
  Argv argv{"kubectl"};
  argv.insert(argv.end(), words.begin(), words.end());
  argv.insert(std::ranges::find(argv, "--"), cluster.begin(), cluster.end());
  return argv;
}

std::string selector(const std::string& group) {
  return fmt::format("--selector={}={}", kGroupLabel, group);
}

Value read_template(const std::string& path) {
  // This only converts the file to JSON, exactly as kubectl reads YAML, and asks no server.
  const os::Captured result = os::capture({"kubectl", "patch", "--local", "--filename=" + path,
                                           "--type=merge", "--patch={}", "--output=json"},
                                          kConfigTimeout);
  if (!result.failure.empty()) throw InputError("cannot read the pod_template: " + result.failure);
  Value pod = parse_json(result.output).value_or(Value());
  if (pod["kind"] != "Pod") throw InputError(quote(path) + " must hold one object, of kind Pod");
  return pod;
}

// This also fixes the context and the namespace, so that a change to the user's configuration
// cannot send later commands elsewhere.
void resolve(EngineSettings& settings) {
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
  const os::Captured result =
      os::capture(kubectl(cluster_flags(settings), {"config", "view", "--minify", "--output=json"}),
                  kConfigTimeout);
  const Value config = parse_json(result.output).value_or(Value());
  const Value& current = first_of(config["contexts"]);
  if (settings.context.empty()) settings.context = current["name"].or_empty<std::string>();
  if (settings.kube_namespace.empty() && !current.is_null()) {
    const Value& chosen = current["context"]["namespace"];
    settings.kube_namespace = chosen.is_null() ? "default" : to_text(chosen);
  }
}

class KubernetesEngine final : public Engine {
 public:
  explicit KubernetesEngine(EngineParts parts)
      : parts_(std::move(parts)),
        cluster_(cluster_flags(parts_.settings)),
        container_(to_text(manifest(0)["spec"]["containers"].or_empty<List>().at(0)["name"])) {}

  void request(RequestId id, const Host* /*host*/) override {
    pods_[id] = {};
    to_create_.push_back(id);
    timer_.fire_soon();
  }

  void on_marker(RequestId id, const BootstrapMarker& marker) override {
    if (marker.kind != BootstrapMarker::Kind::kSetup) return;
    parts_.listener.report(id, protocol::Pending{name_of(id), "running its setup"});
  }

  void describe_node(RequestId id, protocol::Joined& joined) override {
    joined.name = name_of(id);
    // Unless the pod has CPUs of its own, it sees all of the host's, and so do its neighbours.
    Hardware& hardware = joined.hardware;
    if (hardware.pinnable_cpus > parts_.settings.cpus.ceil()) hardware.pinnable_cpus = 0;
  }

  void release(RequestId id, ReleaseReason reason) override {
    if (std::erase(to_create_, id) > 0) {
      parts_.listener.on_released(id);
    } else {
      (reason == ReleaseReason::kLost ? to_delete_gracefully_ : to_delete_).push_back(id);
    }
    if (reason != ReleaseReason::kLost) pods_.erase(id);
    timer_.fire_soon();
  }

 private:
  struct Pod {
    bool connected = false;
    Seconds overdue_at = kNever;  // The watch must have shown the pod by this time.
  };

  [[nodiscard]] std::string name_of(RequestId id) const {
    return parts_.group + "-" + std::to_string(id);
  }

  [[nodiscard]] Value manifest(RequestId id) const {
    return make_pod(parts_.settings, parts_.group, name_of(id), parts_.grace);
  }

  void advance() {
    if (!command_.is_running()) {
      if (!to_delete_.empty()) {
        remove(take_batch(to_delete_), {"--now"});
      } else if (!to_delete_gracefully_.empty()) {
        remove(take_batch(to_delete_gracefully_), {});
      } else if (!to_create_.empty()) {
        create(take_batch(to_create_));
      }
    }
    if (!watch_ && !pods_.empty()) watch();
    const Seconds now = os::now();
    for (const RequestId id : unconnected()) {
      const Seconds overdue_at = pods_.at(id).overdue_at;
      if (now >= overdue_at) {
        parts_.listener.fail(id, "its pod has disappeared");
      } else if (overdue_at != kNever) {
        timer_.fire_by(overdue_at);
      }
    }
  }

  static std::vector<RequestId> take_batch(std::vector<RequestId>& ids) {
    const auto end = ids.begin() + std::min(std::ssize(ids), kLargestBatch);
    std::vector<RequestId> batch(ids.begin(), end);
    ids.erase(ids.begin(), end);
    return batch;
  }

  [[nodiscard]] std::vector<RequestId> unconnected() const {
    std::vector<RequestId> ids;
    for (const auto& [id, pod] : pods_) {
      if (!pod.connected) ids.push_back(id);
    }
    return ids;
  }

  void create(const std::vector<RequestId>& batch) {
    List items;
    for (const RequestId id : batch) {
      items.push_back(manifest(id));
      pods_.at(id).overdue_at = os::now() + kCommandTimeout + kTimeToAppear;
    }
    const Table all{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items)}};
    run({"create", "--filename=-", "--output=name"}, to_json(all),
        [this, batch](const os::Captured& result) {
          for (const RequestId id : batch) {
            if (result.output.find("/" + name_of(id) + "\n") != std::string::npos) continue;
            parts_.listener.fail(id, result.failure);
          }
        });
  }

  // What this fails to delete goes with the rest of the group, at the end of the run.
  void remove(const std::vector<RequestId>& batch, Argv words) {
    words.insert(words.begin(), {"delete", "pods", "--wait=false", "--ignore-not-found"});
    for (const RequestId id : batch) words.push_back(name_of(id));
    run(words, "", [this, batch](const os::Captured& /*result*/) {
      for (const RequestId id : batch) parts_.listener.on_released(id);
    });
  }

  void run(const Argv& words, std::string_view input, os::AsyncCapture::Callback read) {
    command_.start({kubectl(cluster_, words)}, input, kCommandTimeout,
                   [this, read = std::move(read)](const os::Captured& result) {
                     read(result);
                     advance();
                   });
  }

  // A watch starts by listing the pods that there are. The server ends it now and then.
  void watch() {
    if (os::now() < watched_at_ + kWatchInterval) {
      timer_.fire_by(watched_at_ + kWatchInterval);
      return;
    }
    watched_at_ = os::now();
    partial_line_.clear();
    const auto argv = kubectl(cluster_, {"get", "pods", selector(parts_.group), "--watch",
                                         "--output-watch-events", "--output=json"});
    watch_.emplace(
        parts_.loop, os::CommandSpec{.argv = argv, .dies_with_parent = true},
        os::Command::Callbacks{.on_output = [this](auto bytes) { on_events(bytes); },
                               .on_end = [this](bool succeeded) { on_watch_end(succeeded); }});
  }

  void on_watch_end(bool succeeded) {
    const std::string why = stderr_summary(watch_ ? watch_->stderr_tail() : "");
    watch_.reset();
    // Pods keep their place in the queue through an outage of the API server.
    const bool refused = !succeeded && !watch_has_worked_;
    for (const RequestId id : unconnected()) {
      pods_.at(id).overdue_at = os::now() + kCommandTimeout + kTimeToAppear;
      if (refused) parts_.listener.fail(id, why);
    }
    advance();
  }

  // Each line holds one event.
  void on_events(std::string_view bytes) {
    partial_line_ += bytes;
    const std::size_t end = partial_line_.rfind('\n') + 1;
    const std::string lines = partial_line_.substr(0, end);
    partial_line_.erase(0, end);
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto event = parse_json(line)) on_event((*event)["type"], (*event)["object"]);
    }
  }

  void on_event(const Value& type, const Value& object) {
    using Stage = PodState::Stage;
    const auto& name = object["metadata"]["name"].or_empty<std::string>();
    const RequestId id = parse_integer(split(name, '-').back()).value_or(0);
    const auto found = pods_.find(id);
    if (found == pods_.end() || name != name_of(id)) return;
    Pod& pod = found->second;
    EngineListener& listener = parts_.listener;
    const PodState state = read_pod(object, container_);
    pod.overdue_at = kNever;
    watch_has_worked_ = true;
    if (pod.connected) {
      if (state.stage == Stage::kEnded)
        listener.report(id, protocol::LeaseEnded{os::now(), state.ran_out_of_memory});
      if (type == "DELETED") pods_.erase(id);
    } else if (type == "DELETED" || !object["metadata"]["deletionTimestamp"].is_null()) {
      listener.fail(id, "its pod was deleted before it started");
    } else if (state.stage == Stage::kWaiting) {
      listener.report(id, protocol::Pending{name, state.reason});
    } else if (state.stage == Stage::kRunning) {
      pod.connected = true;
      listener.connect(
          id, {kubectl(cluster_, {"exec", "--stdin", "--quiet", "--container=" + container_, name,
                                  "--", "/bin/sh", "-c", agent_script(name)})});
    } else {
      listener.fail(id, "its pod failed: " + state.reason);
    }
  }

  EngineParts parts_;
  Argv cluster_;
  std::string container_;
  os::Timer timer_{parts_.loop, [this] { advance(); }};
  os::AsyncCapture command_{parts_.loop};
  std::optional<os::Command> watch_;
  Seconds watched_at_ = 0;
  bool watch_has_worked_ = false;
  std::string partial_line_;
  std::map<RequestId, Pod> pods_;
  std::vector<RequestId> to_create_;
  std::vector<RequestId> to_delete_;
  std::vector<RequestId> to_delete_gracefully_;
};

std::unique_ptr<Engine> make_engine(EngineParts parts) {
  return std::make_unique<KubernetesEngine>(std::move(parts));
}

bool is_cluster_flag(const std::string& flag) {
  return flag.starts_with("--context=") || flag.starts_with("--namespace=");
}

Argv delete_pods(const std::string& group, const Argv& cluster, bool graceful) {
  Argv words{"delete", "pods", selector(group), "--wait=false"};
  if (!graceful) words.emplace_back("--now");
  return kubectl(cluster, words);
}

Argv list_pods(const std::string& group, const Argv& cluster) {
  return kubectl(cluster, {"get", "pods", selector(group), "--output=name"});
}

GroupCommands::DryRun dry_run(const EngineSettings& settings, const std::string& group) {
  return {kubectl(cluster_flags(settings), {"create", "--dry-run=server", "--filename=-"}),
          to_json(make_pod(settings, group, group, 0))};
}

constexpr GroupCommands kPods{"pods",      cluster_flags, is_cluster_flag,
                              delete_pods, list_pods,     dry_run};

}  // namespace

EngineKind kubernetes_kind() {
  return {.make_engine = make_engine, .resolve = resolve, .groups = &kPods};
}

}  // namespace winnow::pool
