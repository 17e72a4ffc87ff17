// Nodes as pods. One watch follows all of them, and each gets a `kubectl attach` once it runs.
// Creations and deletions are batched, and go one call at a time so that they keep their order.
#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "pool/kubernetes.h"

namespace winnow::pool {
namespace {

constexpr Seconds kPatience = 60;
constexpr Seconds kWatchInterval = 2;
constexpr Seconds kTimeToShow = 30;  // for a pod to appear in the watch
constexpr std::ptrdiff_t kLargestBatch = 100;

class KubernetesEngine final : public Engine {
 public:
  explicit KubernetesEngine(EngineParts parts)
      : parts_(std::move(parts)),
        cluster_(cluster_flags(parts_.settings)),
        container_(to_text(manifest(0)["spec"]["containers"].or_empty<List>().at(0)["name"])),
        alarm_(parts_.loop, [this] { advance(); }) {}

  void request(Ticket ticket, const Host* /*host*/) override {
    pods_[ticket] = {};
    to_create_.push_back(ticket);
    alarm_.fire_soon();
  }

  void on_cue(Ticket ticket, const Cue& cue) override {
    if (cue.kind != Cue::Kind::kSetup) return;
    parts_.requester.report(ticket, protocol::Pending{name_of(ticket), "running its setup"});
  }

  void introduce(Ticket ticket, protocol::Joined& joined) override {
    joined.name = name_of(ticket);
    // Unless it has CPUs of its own, it sees all of the host's, and so do its neighbours.
    Hardware& hardware = joined.hardware;
    if (hardware.pinnable_cpus > parts_.settings.cpus.ceil()) hardware.pinnable_cpus = 0;
  }

  void dispose(Ticket ticket, Parting parting) override {
    if (std::erase(to_create_, ticket) > 0) {
      disposed_.push_back(ticket);
    } else {
      (parting == Parting::kLost ? to_delete_gently_ : to_delete_).push_back(ticket);
    }
    if (parting != Parting::kLost) pods_.erase(ticket);
    alarm_.fire_soon();
  }

 private:
  struct Pod {
    bool attached = false;
    Seconds overdue_at = kNever;  // if the watch has not shown it by then
  };

  [[nodiscard]] std::string name_of(Ticket ticket) const {
    return parts_.name + "-" + std::to_string(ticket);
  }

  [[nodiscard]] Value manifest(Ticket ticket) const {
    return make_pod(parts_.settings, parts_.name, name_of(ticket), parts_.grace);
  }

  void advance() {
    for (const Ticket ticket : std::exchange(disposed_, {})) parts_.requester.on_disposed(ticket);
    if (!question_) {
      if (!to_delete_.empty()) {
        remove(take_batch(to_delete_), {"--now"});
      } else if (!to_delete_gently_.empty()) {
        remove(take_batch(to_delete_gently_), {});
      } else if (!to_create_.empty()) {
        create(take_batch(to_create_));
      }
    }
    if (!watch_ && !pods_.empty()) watch();
    const Seconds now = os::now();
    for (const Ticket ticket : unattached()) {
      const Seconds overdue_at = pods_.at(ticket).overdue_at;
      if (now >= overdue_at) {
        parts_.requester.fail(ticket, "its pod has disappeared");
      } else if (overdue_at != kNever) {
        alarm_.fire_by(overdue_at);
      }
    }
  }

  static std::vector<Ticket> take_batch(std::vector<Ticket>& tickets) {
    const auto end = tickets.begin() + std::min(std::ssize(tickets), kLargestBatch);
    std::vector<Ticket> batch(tickets.begin(), end);
    tickets.erase(tickets.begin(), end);
    return batch;
  }

  [[nodiscard]] std::vector<Ticket> unattached() const {
    std::vector<Ticket> tickets;
    for (const auto& [ticket, pod] : pods_) {
      if (!pod.attached) tickets.push_back(ticket);
    }
    return tickets;
  }

  void create(const std::vector<Ticket>& batch) {
    List items;
    for (const Ticket ticket : batch) {
      items.push_back(manifest(ticket));
      pods_.at(ticket).overdue_at = os::now() + kPatience + kTimeToShow;
    }
    const Table all{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items)}};
    ask({"create", "--filename=-", "--output=name"}, to_json(all),
        [this, batch](const os::Captured& answer) {
          for (const Ticket ticket : batch) {
            if (answer.output.find("/" + name_of(ticket) + "\n") != std::string::npos) continue;
            parts_.requester.fail(ticket, answer.failure);
          }
        });
  }

  // What this fails to delete goes with the rest of the group, at the end of the run.
  void remove(const std::vector<Ticket>& batch, std::vector<std::string> words) {
    words.insert(words.begin(), {"delete", "pods", "--wait=false", "--ignore-not-found"});
    for (const Ticket ticket : batch) words.push_back(name_of(ticket));
    ask(words, "", [this, batch](const os::Captured& /*answer*/) {
      for (const Ticket ticket : batch) parts_.requester.on_disposed(ticket);
    });
  }

  void ask(const std::vector<std::string>& words, std::string_view input,
           std::function<void(const os::Captured&)> read) {
    question_.emplace(parts_.loop, kubectl(cluster_, words), input, kPatience,
                      [this, read = std::move(read)](const os::Captured& answer) {
                        question_.reset();
                        read(answer);
                        advance();
                      });
  }

  // It starts by listing the pods that there are. The server ends it now and then.
  void watch() {
    if (os::now() < watched_at_ + kWatchInterval) {
      alarm_.fire_by(watched_at_ + kWatchInterval);
      return;
    }
    watched_at_ = os::now();
    unread_.clear();
    const auto argv = kubectl(cluster_, {"get", "pods", selector(parts_.name), "--watch",
                                         "--output-watch-events", "--output=json"});
    watch_.emplace(parts_.loop, os::Program{.argv = argv, .dies_with_parent = true},
                   os::Command::Callbacks{.on_output = [this](auto bytes) { on_events(bytes); },
                                          .on_end = [this](bool well) { on_watch_end(well); }});
  }

  void on_watch_end(bool well) {
    const std::string why = last_words(watch_ ? watch_->complaints() : "");
    watch_.reset();
    // Pods keep their place in the queue through an outage of the API server.
    const bool refused = !well && !watch_has_worked_;
    for (const Ticket ticket : unattached()) {
      pods_.at(ticket).overdue_at = os::now() + kPatience + kTimeToShow;
      if (refused) parts_.requester.fail(ticket, why);
    }
    advance();
  }

  // One event on each line.
  void on_events(std::string_view bytes) {
    unread_ += bytes;
    const std::size_t end = unread_.rfind('\n') + 1;
    const std::string lines = unread_.substr(0, end);
    unread_.erase(0, end);
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto event = parse_json(line)) on_event((*event)["type"], (*event)["object"]);
    }
  }

  void on_event(const Value& type, const Value& object) {
    using Stage = PodState::Stage;
    const auto& name = object["metadata"]["name"].or_empty<std::string>();
    const Ticket ticket = parse_integer(split(name, '-').back()).value_or(0);
    const auto found = pods_.find(ticket);
    if (found == pods_.end() || name != name_of(ticket)) return;
    Pod& pod = found->second;
    Requester& requester = parts_.requester;
    const PodState state = read_pod(object, container_);
    pod.overdue_at = kNever;
    watch_has_worked_ = true;
    if (pod.attached) {
      if (state.stage == Stage::kEnded) requester.report(ticket, protocol::LeaseEnded{os::now()});
      if (type == "DELETED") pods_.erase(ticket);
    } else if (type == "DELETED" || !object["metadata"]["deletionTimestamp"].is_null()) {
      requester.fail(ticket, "its pod was deleted before it started");
    } else if (state.stage == Stage::kWaiting) {
      requester.report(ticket, protocol::Pending{name, state.reason});
    } else if (state.stage == Stage::kRunning) {
      pod.attached = true;
      requester.connect(
          ticket,
          {kubectl(cluster_, {"attach", "--stdin", "--quiet", "--container=" + container_, name})});
    } else {
      requester.fail(ticket, "its pod failed: " + state.reason);
    }
  }

  EngineParts parts_;
  std::vector<std::string> cluster_;
  std::string container_;
  os::Timer alarm_;
  std::optional<os::AsyncCapture> question_;
  std::optional<os::Command> watch_;
  Seconds watched_at_ = 0;
  bool watch_has_worked_ = false;
  std::string unread_;
  std::map<Ticket, Pod> pods_;
  std::vector<Ticket> to_create_;
  std::vector<Ticket> to_delete_;
  std::vector<Ticket> to_delete_gently_;
  std::vector<Ticket> disposed_;
};

}  // namespace

std::unique_ptr<Engine> make_kubernetes_engine(EngineParts parts) {
  return std::make_unique<KubernetesEngine>(std::move(parts));
}

}  // namespace winnow::pool
