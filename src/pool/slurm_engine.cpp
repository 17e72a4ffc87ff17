// Nodes as Slurm jobs. Each `srun` waits in the queue, and then is the pipe to the node's agent.
// One `squeue` now and then, for all of them, adds why they wait and when they end.
#include <algorithm>
#include <map>
#include <set>

#include "base/number.h"
#include "base/text.h"
#include "os/capture.h"
#include "os/host.h"
#include "pool/slurm.h"

namespace winnow::pool {
namespace {

constexpr Seconds kFirstLook = 0.3;
constexpr Seconds kShortestInterval = 2;
constexpr Seconds kLongestInterval = 30;
constexpr Seconds kPatience = 60;

// Slurm keeps such a job in the queue, though no amount of waiting will start it.
bool is_hopeless(std::string_view reason) {
  constexpr auto kReasons = std::to_array<std::string_view>(
      {"PartitionConfig", "PartitionTimeLimit", "BadConstraints", "InvalidAccount", "InvalidQOS",
       "AccountNotAllowed", "QOSNotAllowed"});
  return std::ranges::count(kReasons, reason) > 0 || reason.ends_with("PerJob") ||
         reason.ends_with("PerJobLimit");
}

// The states in which the node itself has confirmed the end. NODE_FAIL is not among them.
bool has_ended(std::string_view state) {
  constexpr auto kStates = std::to_array<std::string_view>(
      {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED", "OUT_OF_MEMORY"});
  return std::ranges::count(kStates, state) > 0;
}

class SlurmEngine final : public Engine {
 public:
  explicit SlurmEngine(EngineParts parts)
      : parts_(std::move(parts)), alarm_(parts_.loop, [this] { advance(); }) {}

  void request(Ticket ticket, const Host* /*host*/) override {
    jobs_[ticket] = {};
    alarm_.fire_soon();
  }

  // Only a job that has to wait says this.
  void on_complaint(Ticket ticket, std::string_view complaints) override {
    const auto job = jobs_.find(ticket);
    const std::size_t end = complaints.find(" queued and waiting");
    if (job == jobs_.end() || !job->second.id.empty() || end == std::string_view::npos) return;
    identify(job->second, split(complaints.substr(0, end), ' ').back());
  }

  void on_cue(Ticket ticket, const Cue& cue) override {
    if (cue.kind != Cue::Kind::kHere) return;
    Job& job = jobs_.at(ticket);
    const auto words = split(cue.text, ' ');
    job.stage = Stage::kStarted;
    job.node = words.back();
    job.ends_at = os::now() + parts_.settings.walltime.value_or(kNever);
    identify(job, words[0]);
    parts_.requester.report(ticket, protocol::Pending{printable(job.node), "running its setup"});
    if (job.ends_at != kNever) parts_.requester.report(ticket, protocol::Expires{job.ends_at});
  }

  void introduce(Ticket ticket, protocol::Joined& joined) override {
    joined.name = joined.address = jobs_.at(ticket).node;
  }

  void dispose(Ticket ticket, Parting parting) override {
    Job& job = jobs_.at(ticket);
    if (parting == Parting::kShunned && is_shell_safe(job.node)) shunned_.insert(job.node);
    // Otherwise the end of its srun has ended it.
    if (parting == Parting::kLost && !job.id.empty()) {
      job.stage = Stage::kLost;
      job.ends_at = os::now() + parts_.settings.node_timeout + parts_.grace;
      to_cancel_.push_back(job.id);
      look_soon();
    } else {
      jobs_.erase(ticket);
    }
    disposed_.push_back(ticket);
    alarm_.fire_soon();
  }

 private:
  enum class Stage : std::uint8_t { kQueued, kStarted, kTimed, kLost };
  struct Job {
    Stage stage = Stage::kQueued;
    std::string id;
    std::string node;
    Seconds ends_at = kNever;  // for a lost one, when it is of no more interest
  };

  void identify(Job& job, std::string_view id) {
    if (parse_integer(id)) job.id = id;
    look_soon();
  }

  void look_soon() {
    interval_ = kShortestInterval;
    look_at_ = std::min(look_at_, std::max(os::now() + kFirstLook, looked_at_ + interval_));
    alarm_.fire_soon();
  }

  void advance() {
    for (const Ticket ticket : std::exchange(disposed_, {})) parts_.requester.on_disposed(ticket);
    for (auto job = jobs_.upper_bound(submitted_); job != jobs_.end(); ++job) submit(job->first);
    if (question_) return;
    if (!to_cancel_.empty()) {
      std::vector<std::string> argv = about("scancel");
      argv.insert(argv.end(), to_cancel_.begin(), to_cancel_.end());
      to_cancel_.clear();
      ask(argv, [](const std::string& /*output*/) {});
    } else if (os::now() >= look_at_) {
      look();
    } else if (look_at_ != kNever) {
      alarm_.fire_by(look_at_);
    }
  }

  void submit(Ticket ticket) {
    submitted_ = ticket;
    std::vector<std::string> extra;
    if (!shunned_.empty()) {
      extra.push_back("--exclude=" + join(std::vector(shunned_.begin(), shunned_.end()), ","));
    }
    parts_.requester.connect(ticket, {job_command(parts_.settings, parts_.name, extra), true});
  }

  void look() {
    const Seconds now = os::now();
    std::erase_if(jobs_, [&](const auto& job) {
      return job.second.stage == Stage::kLost && job.second.ends_at < now;
    });
    look_at_ = kNever;
    if (std::ranges::all_of(jobs_, [](auto& job) { return job.second.stage == Stage::kTimed; })) {
      return;
    }
    looked_at_ = now;
    look_at_ = now + interval_;
    interval_ = std::min(interval_ * 2, kLongestInterval);
    std::vector<std::string> argv = about("squeue");
    argv.insert(argv.end(), {"--states=all", "--format=%i|%T|%L|%r"});
    ask(argv, [this](const std::string& output) { read_queue(output); });
  }

  void read_queue(const std::string& output) {
    std::map<std::string, Ticket, std::less<>> tickets;
    for (const auto& [ticket, job] : jobs_) tickets.emplace(job.id, ticket);
    for (const std::string_view line : split(output, '\n')) {
      const auto fields = split(line, '|');
      const auto ticket = tickets.find(fields[0]);
      if (fields.size() < 4 || ticket == tickets.end() || !jobs_.contains(ticket->second)) continue;
      update(ticket->second, fields[1], parse_slurm_time(fields[2]), printable(fields[3]));
    }
  }

  void update(Ticket ticket, std::string_view state, std::optional<Seconds> left,
              const std::string& reason) {
    Job& job = jobs_.at(ticket);
    Requester& requester = parts_.requester;
    if (job.stage == Stage::kLost && has_ended(state)) {
      jobs_.erase(ticket);
      // Without cgroups, keepers can outlive the job, and stop their trials at their own pace.
      requester.report(ticket, protocol::LeaseEnded{os::now() + parts_.grace});
    } else if (job.stage == Stage::kStarted && state == "RUNNING") {
      job.stage = Stage::kTimed;
      const Seconds ends_at = looked_at_ + left.value_or(kNever);
      if (ends_at < job.ends_at - kShortestInterval)
        requester.report(ticket, protocol::Expires{ends_at});
    } else if (job.stage == Stage::kQueued && state == "PENDING" && is_hopeless(reason)) {
      requester.fail(ticket, "Slurm would never start its job (" + reason + ")");
    } else if (job.stage == Stage::kQueued) {
      const bool has_reason = state == "PENDING" && reason != "None";
      requester.report(ticket,
                       protocol::Pending{"job " + job.id, has_reason ? reason : printable(state)});
    }
  }

  [[nodiscard]] std::vector<std::string> about(const std::string& program) const {
    return about_jobs(program, parts_.name, cluster_args(parts_.settings));
  }

  void ask(const std::vector<std::string>& argv, std::function<void(const std::string&)> read) {
    question_.emplace(parts_.loop, argv, "", kPatience,
                      [this, read = std::move(read)](const os::Captured& answer) {
                        question_.reset();
                        read(answer.output);
                        advance();
                      });
  }

  EngineParts parts_;
  os::Timer alarm_;
  std::optional<os::AsyncCapture> question_;
  std::map<Ticket, Job> jobs_;
  Ticket submitted_ = 0;
  std::vector<Ticket> disposed_;
  std::vector<std::string> to_cancel_;
  std::set<std::string> shunned_;
  Seconds looked_at_ = 0;
  Seconds look_at_ = kNever;
  Seconds interval_ = kShortestInterval;
};

}  // namespace

std::unique_ptr<Engine> make_slurm_engine(EngineParts parts) {
  return std::make_unique<SlurmEngine>(std::move(parts));
}

}  // namespace winnow::pool
