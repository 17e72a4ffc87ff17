// Provides nodes as Slurm jobs. Each `srun` waits in the queue, and then is the pipe to the node's
// agent. One `squeue` now and then, for all of them, adds why they wait and when they end.
#include <algorithm>
#include <map>
#include <set>

#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "pool/engines/hosts.h"
#include "pool/engines/kinds.h"
#include "pool/engines/slurm_commands.h"

namespace winnow::pool {
namespace {

constexpr Seconds kFirstPollDelay = 0.3;
constexpr Seconds kShortestInterval = 2;
constexpr Seconds kLongestInterval = 30;
constexpr Seconds kCommandTimeout = 60;

// Slurm keeps such a job in the queue, though no amount of waiting will start it.
bool can_never_start(std::string_view reason) {
  constexpr auto kReasons = std::to_array<std::string_view>(
      {"PartitionConfig", "PartitionTimeLimit", "BadConstraints", "InvalidAccount", "InvalidQOS",
       "AccountNotAllowed", "QOSNotAllowed", "PartitionNodeLimit"});
  return std::ranges::count(kReasons, reason) > 0 || reason.ends_with("PerJob") ||
         reason.ends_with("PerJobLimit") || reason.ends_with("PerNode") ||
         reason.starts_with("QOSMin");
}

// In these states the node itself has confirmed the end. NODE_FAIL is not among them.
bool has_ended(std::string_view state) {
  constexpr auto kStates = std::to_array<std::string_view>(
      {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED", "OUT_OF_MEMORY"});
  return std::ranges::count(kStates, state) > 0;
}

class SlurmEngine final : public Engine {
 public:
  explicit SlurmEngine(EngineParts parts) : parts_(std::move(parts)) {}

  void request(RequestId id, const Host* /*host*/) override {
    jobs_[id] = {};
    timer_.fire_soon();
  }

  // srun prints the job's id only if the job has to wait.
  void on_stderr(RequestId id, std::string_view stderr_tail) override {
    const auto job = jobs_.find(id);
    const std::size_t end = stderr_tail.find(" queued and waiting");
    if (job == jobs_.end() || !job->second.id.empty() || end == std::string_view::npos) return;
    set_job_id(job->second, split(stderr_tail.substr(0, end), ' ').back());
  }

  void on_marker(RequestId id, const BootstrapMarker& marker) override {
    if (marker.kind != BootstrapMarker::Kind::kJobStarted) return;
    Job& job = jobs_.at(id);
    const auto words = split(marker.text, ' ');
    job.stage = Stage::kStarted;
    job.node = words.back();
    job.ends_at = os::now() + parts_.settings.walltime.value_or(kNever);
    set_job_id(job, words[0]);
    parts_.listener.report(id, protocol::Pending{printable(job.node), "running its setup"});
    if (job.ends_at != kNever) parts_.listener.report(id, protocol::Expires{job.ends_at});
  }

  void describe_node(RequestId id, protocol::Joined& joined) override {
    joined.name = joined.address = jobs_.at(id).node;
  }

  void release(RequestId id, ReleaseReason reason) override {
    Job& job = jobs_.at(id);
    if (reason == ReleaseReason::kUnhealthy && is_shell_safe(job.node))
      excluded_nodes_.insert(job.node);
    // A job that was not lost has ended with its srun.
    if (reason == ReleaseReason::kLost && !job.id.empty()) {
      job.stage = Stage::kLost;
      job.ends_at = os::now() + parts_.settings.node_timeout + parts_.grace;
      to_cancel_.push_back(job.id);
      poll_soon();
    } else {
      jobs_.erase(id);
    }
    parts_.listener.on_released(id);
  }

 private:
  enum class Stage : std::uint8_t { kQueued, kStarted, kEndKnown, kLost };
  struct Job {
    Stage stage = Stage::kQueued;
    std::string id;
    std::string node;
    Seconds ends_at = kNever;  // A lost job is forgotten at this time.
  };

  void set_job_id(Job& job, std::string_view text) {
    if (parse_integer(text)) job.id = text;
    poll_soon();
  }

  void poll_soon() {
    interval_ = kShortestInterval;
    poll_at_ = std::min(poll_at_, std::max(os::now() + kFirstPollDelay, polled_at_ + interval_));
    timer_.fire_soon();
  }

  void advance() {
    for (auto job = jobs_.upper_bound(last_submitted_); job != jobs_.end(); ++job)
      submit(job->first);
    if (command_.is_running()) return;
    if (!to_cancel_.empty()) {
      run("scancel", std::exchange(to_cancel_, {}), [this](auto& /*result*/) { advance(); });
    } else if (os::now() >= poll_at_) {
      poll_queue();
    } else if (poll_at_ != kNever) {
      timer_.fire_by(poll_at_);
    }
  }

  void submit(RequestId id) {
    last_submitted_ = id;
    Argv extra;
    if (!excluded_nodes_.empty()) {
      extra.push_back("--exclude=" +
                      join(std::vector(excluded_nodes_.begin(), excluded_nodes_.end()), ","));
    }
    parts_.listener.connect(id, {job_command(parts_.settings, parts_.group, extra), true});
  }

  void poll_queue() {
    const Seconds now = os::now();
    std::erase_if(jobs_, [&](const auto& job) {
      return job.second.stage == Stage::kLost && job.second.ends_at < now;
    });
    poll_at_ = kNever;
    if (std::ranges::all_of(jobs_,
                            [](auto& job) { return job.second.stage == Stage::kEndKnown; })) {
      return;
    }
    polled_at_ = now;
    poll_at_ = now + interval_;
    interval_ = std::min(interval_ * 2, kLongestInterval);
    run("squeue", {"--states=all", "--format=%i|%T|%L|%r"}, [this](const os::Captured& result) {
      read_queue(result.output);
      advance();
    });
  }

  void read_queue(const std::string& output) {
    std::map<std::string, RequestId, std::less<>> ids;
    for (const auto& [id, job] : jobs_) ids.emplace(job.id, id);
    for (const std::string_view line : split(output, '\n')) {
      const auto fields = split(line, '|');
      const auto id = ids.find(fields[0]);
      if (fields.size() < 4 || id == ids.end() || !jobs_.contains(id->second)) continue;
      update(id->second, fields[1], parse_slurm_time(fields[2]), printable(fields[3]));
    }
  }

  void update(RequestId id, std::string_view state, std::optional<Seconds> left,
              const std::string& reason) {
    Job& job = jobs_.at(id);
    EngineListener& listener = parts_.listener;
    if (job.stage == Stage::kLost && has_ended(state)) {
      jobs_.erase(id);
      // Without cgroups, keepers can outlive the job, and stop their trials at their own pace.
      listener.report(id, protocol::LeaseEnded{os::now() + parts_.grace, state == "OUT_OF_MEMORY"});
    } else if (job.stage == Stage::kStarted && state == "RUNNING") {
      job.stage = Stage::kEndKnown;
      const Seconds ends_at = polled_at_ + left.value_or(kNever);
      if (ends_at < job.ends_at - kShortestInterval)
        listener.report(id, protocol::Expires{ends_at});
    } else if (job.stage == Stage::kQueued && state == "PENDING" && can_never_start(reason)) {
      listener.fail(id, "Slurm would never start its job (" + reason + ")");
    } else if (job.stage == Stage::kQueued) {
      const bool has_reason = state == "PENDING" && reason != "None";
      listener.report(id,
                      protocol::Pending{"job " + job.id, has_reason ? reason : printable(state)});
    }
  }

  void run(const std::string& program, const Argv& extra, const os::AsyncCapture::Callback& done) {
    command_.start({group_command(program, parts_.group, cluster_args(parts_.settings), extra)}, "",
                   kCommandTimeout, done);
  }

  EngineParts parts_;
  os::Timer timer_{parts_.loop, [this] { advance(); }};
  os::AsyncCapture command_{parts_.loop};
  std::map<RequestId, Job> jobs_;
  RequestId last_submitted_ = 0;
  Argv to_cancel_;
  std::set<std::string> excluded_nodes_;
  Seconds polled_at_ = 0;
  Seconds poll_at_ = kNever;
  Seconds interval_ = kShortestInterval;
};

std::unique_ptr<Engine> make_engine(EngineParts parts) {
  if (parts.settings.hosts.empty()) return std::make_unique<SlurmEngine>(std::move(parts));
  return make_host_engine(std::move(parts), step_command, describe_allocated_host);
}

void configure_agent(const EngineSettings& settings, protocol::Remote& remote) {
  remote.signalled_as_a_job = true;
  // A job whose srun was killed together with its watcher outlives its task.
  if (settings.hosts.empty()) remote.if_abandoned = {"/bin/sh", "-c", R"(scancel "$SLURM_JOB_ID")"};
}

bool is_cluster_flag(const std::string& flag) {
  return flag.starts_with("--clusters=");
}

Argv cancel_jobs(const std::string& group, const Argv& cluster, bool /*graceful*/) {
  return group_command("scancel", group, cluster, {});
}

Argv list_jobs(const std::string& group, const Argv& cluster) {
  return group_command("squeue", group, cluster, {"--format=/%i"});
}

GroupCommands::DryRun dry_run(const EngineSettings& settings, const std::string& group) {
  return {job_command(settings, group, {"--test-only"})};
}

constexpr GroupCommands kJobs{"jobs",      cluster_args, is_cluster_flag,
                              cancel_jobs, list_jobs,    dry_run};

}  // namespace

EngineKind slurm_kind() {
  return {.make_engine = make_engine,
          .configure_agent = configure_agent,
          .groups = &kJobs,
          .allocation_hosts = allocation_hosts,
          .allocation_time_left = allocation_time_left};
}

}  // namespace winnow::pool
