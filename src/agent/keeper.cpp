#include "agent/keeper.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>

#include "agent/trial_output.h"
#include "agent/trial_tree.h"
#include "base/number.h"
#include "base/overloaded.h"
#include "os/files.h"
#include "os/host.h"
#include "os/poll.h"
#include "os/process_tree.h"
#include "protocol/codec.h"
#include "python/tracker_hook.h"
#include "transfer/trial_folder.h"

namespace winnow::agent {
namespace {

using protocol::Ending;

using Pipes = std::array<os::Pipe, TrialOutput::kStreams>;

constexpr Seconds kAwaitingSaveInterval = 0.5;

Pipes make_pipes() {
  Pipes pipes{os::make_pipe(), os::make_pipe()};
  for (const os::Pipe& pipe : pipes) os::set_nonblocking(pipe.read.get());
  return pipes;
}

// Returns what must stay open while the trial runs.
os::Fd prepare_folder(protocol::Launch& launch) {
  if (launch.workers == 1) {
    transfer::prepare_trial_folder(launch.folder, launch.starts_over);
  } else {
    os::make_folder(launch.folder);  // What the folder holds may be another worker's by now.
  }
  os::Fd hook_folder = launch.tracker ? python::attach_tracker(*launch.tracker, launch) : os::Fd();
  for (const protocol::File& file : launch.files) transfer::place_file(launch.folder, file);
  return hook_folder;
}

struct Worker {
  Worker(const protocol::Assignment& assignment, ForkHelper* helper, int null, Pipes unused)
      : id(assignment.launch.worker),
        folder(assignment.launch.folder),
        last_change(assignment.launch.starts_over && assignment.launch.files.empty()
                        ? 0
                        : transfer::last_change_in(folder)),
        pipes(std::move(unused)),
        output(assignment.launch),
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
    os::poll(watched, worker_ ? std::optional(worker_->tree.deadline()) : std::nullopt);
    const bool has_output = (watched[0].readable || watched[1].readable) &&
                            read_output(watched[0].readable, watched[1].readable);
    if (has_output) worker_->tree.on_output(send_output());
    if (watched[2].readable || watched[4].readable) on_signals();
    if (watched[3].readable) read_agent();
    if (worker_ && !worker_->tree.is_gone()) worker_->tree.advance(os::now());
    if (worker_ && worker_->tree.is_gone()) finish();
    if (worker_ && worker_->tree.awaits_save() && os::now() >= report_awaiting_at_) {
      send(protocol::AwaitingSave{});
      report_awaiting_at_ = os::now() + kAwaitingSaveInterval;
    }
    flush();
  }

  void on_signals() {
    // Whoever signals a keeper is ending the whole sweep, and may have got to the trial first.
    for (const int signal : signals_.take()) {
      if (signal != SIGCHLD && worker_) worker_->tree.interrupt();
    }
    if (worker_) worker_->tree.reap();
  }

  void read_agent() {
    const auto count = os::read_some(socket_.get(), buffers_[0]);
    if (!count) return;
    if (*count == 0) {
      socket_.close();
      if (worker_) worker_->tree.stop(Ending::kStopped, protocol::Stop::When::kAfterSignal);
      return;
    }
    decoder_.feed({buffers_[0].data(), *count});
    while (auto message = decoder_.next()) {
      match(
          *message, [&](protocol::Assignment& assignment) { start(assignment); },
          [&](const protocol::Stop& stop) {
            if (worker_ && worker_->id == stop.worker) {
              worker_->tree.stop(Ending::kStopped, stop.when);
            }
          },
          [&](const protocol::LeaseRenewed& lease) {
            if (worker_) worker_->tree.renew(lease.expires_at);
          });
    }
  }

  void start(protocol::Assignment& assignment) {
    protocol::Launch& launch = assignment.launch;
    ensure(!worker_, "a keeper runs one attempt at a time");
    try {
      hook_folder_ = prepare_folder(launch);
      if (!next_pipes_[0].read) next_pipes_ = make_pipes();
      worker_ = std::make_unique<Worker>(assignment, helper_, null_.get(),
                                         std::exchange(next_pipes_, {}));
    } catch (const ShortageError& error) {
      send(protocol::Ended{
          .worker = launch.worker, .ending = Ending::kShortage, .detail = error.what()});
    } catch (const SystemError& error) {
      send(protocol::Ended{
          .worker = launch.worker, .ending = Ending::kNotStarted, .detail = error.what()});
    }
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

  void finish() {
    // These reads empty the largest pipe. They are bounded, as a process outside the tree may have
    // been handed the pipe.
    constexpr int kMostReads = 64;
    for (int reads = 0; reads < kMostReads && read_output(true, true);) ++reads;
    protocol::Ended ended = worker_->tree.result();
    ended.wrote_to_folder = ended.ending == Ending::kStopped &&
                            transfer::last_change_in(worker_->folder) > worker_->last_change;
    worker_->output.finish(ended);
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
  os::SignalQueue signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP};
  protocol::Decoder<protocol::ToKeeper> decoder_;
  std::string outbox_;
  std::unique_ptr<Worker> worker_;
  os::Fd hook_folder_;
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
