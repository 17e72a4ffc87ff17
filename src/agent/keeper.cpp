#include "agent/keeper.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <memory>

#include "agent/private_folder.h"
#include "agent/trial_output.h"
#include "agent/trial_tree.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "os/files.h"
#include "os/host.h"
#include "os/poll.h"
#include "os/process_tree.h"
#include "project/work_folder.h"
#include "project/written_files.h"
#include "protocol/codec.h"
#include "python/hook.h"
#include "python/tracker_hook.h"
#include "transfer/trial_folder.h"

namespace winnow::agent {
namespace {

using protocol::Ending;

using Pipes = std::array<os::Pipe, TrialOutput::kStreams>;

constexpr Seconds kAwaitingSaveInterval = 0.5;
constexpr Seconds kAwaitingTreeInterval = 0.01;

Pipes make_pipes() {
  Pipes pipes{os::make_pipe(), os::make_pipe()};
  for (const os::Pipe& pipe : pipes) os::set_nonblocking(pipe.read.get());
  return pipes;
}

// Returns when the folder last changed.
std::int64_t prepare_folder(protocol::Assignment& assignment) {
  protocol::Launch& launch = assignment.launch;
  if (launch.workers > 1) {
    os::make_folder(launch.folder);  // What the folder holds may be another worker's by now.
  } else {
    if (const auto& trees = assignment.trees) {
      project::recover_files(project::tree_of(*trees, launch), launch.folder);
    }
    transfer::prepare_trial_folder(launch.folder, launch.starts_over);
  }
  if (launch.tracker) python::attach_tracker(*launch.tracker, launch);
  for (const protocol::File& file : launch.files) transfer::place_file(launch.folder, file);
  return launch.starts_over && launch.files.empty() ? 0 : transfer::last_change_in(launch.folder);
}

struct Worker {
  Worker(const protocol::Assignment& assignment, std::int64_t changed_at, ForkHelper* helper,
         int null, Pipes unused)
      : id(assignment.launch.worker),
        folder(assignment.launch.folder),
        last_change(changed_at),
        pipes(std::move(unused)),
        output(assignment.launch, assignment.trees ? python::value_of("WINNOW_PROJECT_COPY",
                                                                      assignment.launch.variables)
                                                   : ""),
        tree(assignment, helper, null, pipes[0].write.get(), pipes[1].write.get()) {}

  WorkerId id;
  std::string folder;
  std::int64_t last_change;  // The folder last changed then, before the worker started.
  // The write ends stay open here: the end of the tree is the end of the output, and whether the
  // trial closes its streams or hands them on makes no difference.
  Pipes pipes;
  TrialOutput output;
  TrialTree tree;
};

class Keeper {
 public:
  Keeper(os::Fd socket, ForkHelper* helper) : socket_(std::move(socket)), helper_(helper) {
    os::become_subreaper();
    os::ask_for_quick_wakeups();
    os::set_nonblocking(socket_.get());
    if (helper_ == nullptr) return;
    send(protocol::KeeperStarted{os::process_id()});
    flush();
  }

  void run() {
    while (socket_ || worker_) poll_once();
  }

 private:
  void poll_once() {
    // While the agent is behind, the trial's output waits in its pipes.
    const bool reading = worker_ && outbox_.empty();
    std::array watched{os::Watch{.fd = reading ? worker_->pipes[0].read.get() : -1},
                       os::Watch{.fd = reading ? worker_->pipes[1].read.get() : -1},
                       os::Watch{.fd = signals_.fd()},
                       os::Watch{.fd = socket_.get(), .wants_write = !outbox_.empty()},
                       os::Watch{.fd = worker_ && helper_ != nullptr ? helper_->fd() : -1}};
    os::poll(watched, deadline());
    const bool has_output = (watched[0].readable || watched[1].readable) &&
                            read_output(watched[0].readable, watched[1].readable);
    if (has_output) worker_->tree.on_output(send_output());
    if (reading && os::now() >= worker_->output.due()) read_files();
    if (watched[2].readable || watched[4].readable) on_signals();
    if (watched[3].readable) read_agent();
    if (waiting_) start_if_ready(*waiting_);
    if (worker_ && !worker_->tree.is_gone()) advance(*worker_);
    if (worker_ && worker_->tree.is_gone()) finish();
    if (worker_ && worker_->tree.awaits_save() && os::now() >= report_awaiting_at_) {
      send(protocol::AwaitingSave{});
      report_awaiting_at_ = os::now() + kAwaitingSaveInterval;
    }
    flush();
  }

  [[nodiscard]] std::optional<Seconds> deadline() const {
    if (waiting_) return os::now() + kAwaitingTreeInterval;
    if (!worker_) return std::nullopt;
    if (worker_->tree.is_suspended()) return worker_->tree.deadline();
    return std::min({worker_->tree.deadline(), private_folder_ ? private_folder_->due() : kNever,
                     outbox_.empty() ? worker_->output.due() : kNever});
  }

  void read_files() {
    worker_->output.read_files();
    if (send_output()) worker_->tree.on_output(true);
  }

  void advance(Worker& worker) {
    const bool was_suspended = worker.tree.is_suspended();
    if (!was_suspended && private_folder_ && private_folder_->has_overwritten(os::now()))
      worker.tree.stop(Ending::kStopped, protocol::Stop::When::kKill);
    worker.tree.advance(os::now());
    if (!was_suspended) report_suspension();
  }

  void suspend() {
    if (waiting_) on_stop({waiting_->launch.worker});
    if (!worker_) return;
    worker_->tree.suspend();
    report_suspension();
  }

  // A run on another machine may have moved its files out meanwhile.
  void resume(const protocol::Continue& order) {
    if (!worker_) return;
    if (!private_folder_ || private_folder_->has_tree()) {
      worker_->tree.resume(order.lease_expires_at);
    } else if (worker_->tree.is_suspended()) {
      worker_->tree.stop(Ending::kLost, protocol::Stop::When::kKill);
    }
  }

  void report_suspension() {
    if (!worker_->tree.is_suspended()) return;
    empty_pipes();
    send_output();
    send(protocol::Suspended{});
  }

  void on_signals() {
    // Whoever signals a keeper is ending the whole sweep, and may have got to the trial first.
    for (const int signal : signals_.take()) {
      if (signal == SIGCHLD || !worker_) continue;
      if (signal != SIGIO) {
        worker_->tree.interrupt();
      } else if (private_folder_) {
        private_folder_->on_lease_break(worker_->tree.processes());
      }
    }
    if (worker_) worker_->tree.reap();
  }

  void read_agent() {
    const auto count = os::read_some(socket_.get(), buffers_[0]);
    if (!count) return;
    if (*count == 0) {
      socket_.close();
      waiting_.reset();
      if (worker_) worker_->tree.stop(Ending::kStopped, protocol::Stop::When::kAfterSignal);
      return;
    }
    decoder_.feed({buffers_[0].data(), *count});
    while (auto message = decoder_.next()) {
      match(
          *message,
          [&](protocol::Assignment& assignment) {
            ensure(!worker_ && !waiting_, "a keeper runs one attempt at a time");
            start_if_ready(waiting_.emplace(std::move(assignment)));
          },
          [&](const protocol::Stop& stop) { on_stop(stop); }, [&](protocol::Suspend) { suspend(); },
          [&](const protocol::Continue& order) { resume(order); },
          [&](const protocol::LeaseRenewed& lease) {
            if (worker_) worker_->tree.renew(lease.expires_at);
            if (waiting_) waiting_->lease_expires_at = lease.expires_at;
          });
    }
  }

  void on_stop(const protocol::Stop& stop) {
    if (worker_ && worker_->id == stop.worker) worker_->tree.stop(Ending::kStopped, stop.when);
    if (!waiting_ || waiting_->launch.worker != stop.worker) return;
    waiting_.reset();
    send(protocol::Ended{.worker = stop.worker, .ending = Ending::kStopped});
  }

  void start_if_ready(protocol::Assignment& assignment) {
    if (assignment.trees && !PrivateFolder::is_ready_for(assignment.launch, *assignment.trees))
      return;
    protocol::Ended failure{.worker = assignment.launch.worker, .ending = Ending::kNotStarted};
    try {
      start(assignment);
    } catch (const ShortageError& error) {
      failure.ending = Ending::kShortage;
      failure.detail = error.what();
    } catch (const SystemError& error) {
      failure.detail = error.what();
    }
    waiting_.reset();
    if (worker_) return;
    if (private_folder_) private_folder_->leave(failure);
    send(std::move(failure));
  }

  void start(protocol::Assignment& assignment) {
    protocol::Launch& launch = assignment.launch;
    const std::int64_t last_change = prepare_folder(assignment);
    if (const auto& trees = assignment.trees) {
      if (!private_folder_ || !private_folder_->suits(launch))
        private_folder_ = std::make_unique<PrivateFolder>(*trees, launch.overwrites);
      private_folder_->enter(launch, *trees);
    }
    std::string& file = launch.metrics.file;
    if (!file.empty())
      file = std::filesystem::path(os::resolve(launch.workdir, file)).lexically_normal();
    if (!next_pipes_[0].read) next_pipes_ = make_pipes();
    worker_ = std::make_unique<Worker>(assignment, last_change, helper_, null_.get(),
                                       std::exchange(next_pipes_, {}));
  }

  bool read_output(bool from_out, bool from_err) {
    const auto read = [this](std::size_t stream) {
      auto& buffer = buffers_.at(stream);
      return std::string_view(
          buffer.data(), os::read_some(worker_->pipes.at(stream).read.get(), buffer).value_or(0));
    };
    const std::string_view out = from_out ? read(0) : "";
    const std::string_view err = from_err ? read(1) : "";
    // Which stream was written first is unknown. A progress bar usually comes before a summary, and
    // an error after everything.
    const bool is_bar = !out.empty() && err.starts_with('\r');
    if (is_bar) worker_->output.feed(1, err);
    if (!out.empty()) worker_->output.feed(0, out);
    if (!is_bar && !err.empty()) worker_->output.feed(1, err);
    return !out.empty() || !err.empty();
  }

  // These reads empty the largest pipe. They are bounded, as a process outside the tree may have
  // been handed the pipe.
  void empty_pipes() {
    constexpr int kMostReads = 64;
    for (int reads = 0; reads < kMostReads && read_output(true, true);) ++reads;
  }

  void finish() {
    empty_pipes();
    // Its tree's path may be another attempt's by now. If not, that one recovers the files.
    if (worker_->tree.is_suspended()) private_folder_.reset();
    protocol::Ended ended = worker_->tree.result();
    worker_->output.finish(ended);
    if (private_folder_) private_folder_->leave(ended);
    ended.wrote_to_folder = ended.ending == Ending::kStopped &&
                            transfer::last_change_in(worker_->folder) > worker_->last_change;
    send_output();
    if (helper_ != nullptr && !helper_->is_usable()) send(protocol::KeeperRetiring{});
    send(std::move(ended));
    flush();  // The rest is done while the driver decides.
    worker_.reset();
    next_pipes_ = make_pipes();
  }

  // Returns whether the output had a report in it.
  bool send_output() {
    const std::vector<protocol::FromKeeper> messages = worker_->output.take_messages();
    for (const protocol::FromKeeper& message : messages) send(message);
    return worker_->output.has_report(messages);
  }

  void send(const protocol::FromKeeper& message) { protocol::encode(message, outbox_); }

  void flush() {
    if (outbox_.empty()) return;
    outbox_.erase(0, os::write_some(socket_.get(), outbox_).value_or(outbox_.size()));
  }

  os::Fd socket_;
  ForkHelper* helper_;
  os::Fd null_ = os::open_null();
  os::SignalQueue signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGIO};
  protocol::Decoder<protocol::ToKeeper> decoder_;
  std::string outbox_;
  std::unique_ptr<Worker> worker_;
  std::optional<protocol::Assignment> waiting_;  // Another worker is building its tree.
  std::unique_ptr<PrivateFolder> private_folder_;
  Seconds report_awaiting_at_ = 0;
  Pipes next_pipes_;
  std::array<std::array<char, 64 * kKiB>, TrialOutput::kStreams> buffers_;
};

}  // namespace

void run_keeper(os::Fd socket) {
  Keeper(std::move(socket), nullptr).run();
}

void run_forking_keeper(std::span<const std::string> words) {
  std::vector<int> numbers;
  for (const std::string& word : words)
    numbers.push_back(static_cast<int>(parse_integer(word).value_or(0)));
  if (numbers.size() < 3 || std::ranges::min(numbers) <= 0)
    throw InputError("winnow starts its keepers itself");
  os::set_process_name(kKeeperName);
  std::for_each(numbers.begin() + 1, numbers.end(), os::close_on_exec);
  ForkHelper helper(numbers[0], os::Fd(numbers[1]));
  Keeper(os::Fd(numbers[2]), &helper).run();
}

}  // namespace winnow::agent
