#include "pool/connection.h"

#include <fmt/core.h>

#include "base/text.h"
#include "os/host.h"

namespace winnow::pool {
namespace {

constexpr Seconds kTimeToConnect = 10;  // A shorter node_timeout does not cut this.
constexpr Seconds kTimeForSetup = 30 * 60;
constexpr Seconds kTimeToDetectHardware = 20;
constexpr Seconds kTimeToExit = 3;
// The margin lets SIGKILL take effect, and allows for clocks that run at different rates.
constexpr Seconds kMargin = 1;

// The local agent's path stays right even if the binary is replaced meanwhile.
os::CommandSpec command_of(const Route& route) {
  if (route.argv.empty()) return {.argv = {"winnow", "agent"}, .executable = "/proc/self/exe"};
  return {.argv = route.argv};
}

}  // namespace

Seconds lease_term(const EngineSettings& settings, Seconds grace) {
  return settings.node_timeout + grace + kMargin;
}

Connection::Connection(os::Loop& loop, const Route& route, Options options, Callbacks callbacks)
    : options_(options),
      callbacks_(std::move(callbacks)),
      timer_(loop, [this] { on_timer(); }),
      flush_(loop, [this] { flush(); }),
      transfer_(options.paths, callbacks_.on_message),
      command_(loop, command_of(route),
               {.on_output = [this](std::string_view bytes) { on_output(bytes); },
                .on_stderr = [this] { callbacks_.on_stderr(command_.stderr_tail()); },
                .on_drained = [this] { flush(); },
                .on_end = [this](bool succeeded) { on_end(succeeded); }}) {
  if (is_local()) {
    greet();
    return;
  }
  command_.write(bootstrap_script(*options_.binary, options_.settings));
  if (route.is_queued) return;
  set_timeout(std::max(longest_silence(), kTimeToConnect), "it gave no answer in");
}

Connection::~Connection() {
  if (!is_local()) command_.signal(SIGTERM);
}

void Connection::send(protocol::ToAgent message) {
  if (!is_open()) return;
  if (auto* launch = std::get_if<protocol::Launch>(&message)) {
    if (!launch->after) workers_.emplace(launch->worker, kNever);
    has_had_trials_ = true;
    transfer_.prepare(*launch);
  }
  if (const auto* adopt = std::get_if<protocol::Adopt>(&message)) {
    for (WorkerId worker{adopt->attempt, 0}; worker.rank < adopt->workers; ++worker.rank)
      workers_.emplace(worker, kNever);
    transfer_.prepare(*adopt);
  }
  if (const auto* stop = std::get_if<protocol::Stop>(&message)) on_stop(*stop);
  protocol::encode(message, outbox_);
}

// Where trials outlive it, a connection is cheap to replace, however long their lease is.
Seconds Connection::longest_silence() const {
  constexpr Seconds kMostWithHold = 60;
  return std::min(options_.settings.node_timeout, may_hold() ? kMostWithHold : kNever);
}

void Connection::on_stop(const protocol::Stop& stop) {
  using When = protocol::Stop::When;
  if (is_local()) command_.signal(SIGCONT);  // Someone may have suspended the agent.
  const auto worker = workers_.find(stop.worker);
  if (worker == workers_.end() || stop.when == When::kAfterSave || stop.when == When::kPause)
    return;
  const Seconds grace = stop.when == When::kKill ? 0 : options_.grace;
  worker->second = std::min(worker->second, os::now() + grace + kTimeToExit);
}

// Files go last, and one backlog of them at a time.
void Connection::flush() {
  if (!is_open()) return;
  const auto is_syncing = [this] { return sync_ && sync_->has_more(); };
  const auto has_files = [&] {
    return !unsent_binary_.empty() || is_syncing() || transfer_.has_more();
  };
  while (has_files() && command_.backlog() + outbox_.size() < transfer::kMostBacklog) {
    if (sync_ && is_syncing()) {
      protocol::encode(sync_->next(), outbox_);
      set_timeout(kTimeForSetup, "its setup or the copying of the project took over");
    } else if (unsent_binary_.empty()) {
      protocol::encode(transfer_.next(), outbox_);
    } else {
      outbox_ = unsent_binary_.substr(0, transfer::kMostBacklog);
      unsent_binary_.remove_prefix(outbox_.size());
    }
  }
  command_.write(outbox_);
  outbox_.clear();
  if (has_files() && command_.backlog() == 0) flush_.fire_soon();
}

void Connection::close() {
  if (!is_open()) return;
  if (state_ != State::kBootstrapping) send(protocol::Release{});
  shut();
}

void Connection::shut() {
  if (!is_open()) return;
  flush();
  state_ = state_ == State::kJoined ? State::kClosing : State::kCancelling;
  command_.close_input();
  if (is_local()) {
    // The keepers of an agent that is stuck stop their trials only once it is gone.
    const auto is_overdue = [](const auto& worker) { return worker.second < os::now(); };
    command_.signal(std::ranges::any_of(workers_, is_overdue) ? SIGKILL : SIGCONT);
    return;
  }
  deadline_ = has_joined() ? os::now() + kTimeToExit + (workers_.empty() ? 0 : options_.grace) : 0;
  on_timer();
}

void Connection::on_output(std::string_view bytes) {
  while (state_ == State::kBootstrapping) {
    const auto marker = markers_.read(bytes);
    if (!marker) return;
    callbacks_.on_marker(*marker);
    if (is_open()) on_marker(*marker);
  }
  const auto reads_messages = [this] { return state_ == State::kGreeting || has_joined(); };
  if (!reads_messages()) return;
  decoder_.feed(bytes);
  try {
    while (reads_messages()) {
      auto message = decoder_.next();
      if (!message) break;
      on_message(std::move(*message));
    }
  } catch (const protocol::BadFrame& error) {
    abort(error.what());
  }
  if (!outbox_.empty() || transfer_.has_more()) flush_.fire_soon();
}

void Connection::on_marker(const BootstrapMarker& marker) {
  switch (marker.kind) {
    case BootstrapMarker::Kind::kJobStarted:
      set_timeout(std::max(options_.settings.node_timeout, kTimeToConnect),
                  "its login shell gave no answer in");
      break;
    case BootstrapMarker::Kind::kSetup:
      set_timeout(kTimeForSetup, "its setup and the copying of winnow took over");
      break;
    case BootstrapMarker::Kind::kSend:
      unsent_binary_ = options_.binary->bytes;
      flush();
      break;
    case BootstrapMarker::Kind::kSync:
      if (options_.sync == nullptr || sync_) break;
      sync_.emplace(*options_.sync, options_.settings.workdir,
                    [this](auto warning) { early_warnings_.push_back(std::move(warning)); });
      protocol::encode(sync_->offer(), outbox_);
      flush();
      break;
    case BootstrapMarker::Kind::kLacking:
      if (sync_) sync_->on_lacking(marker.text);
      flush();
      break;
    case BootstrapMarker::Kind::kStarting:
      set_timeout(longest_silence() + kTimeToDetectHardware, "its agent gave no answer in");
      greet();
      break;
    case BootstrapMarker::Kind::kFailed:
      failure_ = printable(marker.text);  // It is reported at the exit, with all of stderr.
      set_timeout(kTimeToExit, "its shell did not exit in");
  }
}

void Connection::greet() {
  state_ = State::kGreeting;
  send(protocol::Hello{});
  send(options_.hardware_query);
  flush();
}

void Connection::on_message(protocol::ToDriver message) {
  if (const auto* refusal = std::get_if<protocol::Refusal>(&message)) {
    abort(printable(refusal->reason));
  } else if (const auto* ping = std::get_if<protocol::Ping>(&message)) {
    if (!is_open()) return;
    callbacks_.before_renewal();
    renewed_at_ = os::now();
    set_timeout(longest_silence(), "it has been silent for");
    send(protocol::Pong{ping->sent_at});
  } else if (std::holds_alternative<protocol::Welcome>(message) == has_joined()) {
    throw protocol::BadFrame();
  } else if (!transfer_.take(message)) {
    if (state_ == State::kGreeting) {
      state_ = State::kJoined;
      command_.clear_stderr_tail();
    }
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) on_worker_end(*ended);
    if (const auto* ready = std::get_if<protocol::Ready>(&message))
      has_had_trials_ = !ready->held.empty();
    if (std::holds_alternative<protocol::Released>(message)) was_released_ = true;
    if (is_open()) callbacks_.on_message(std::move(message));
    for (protocol::Warning& warning : std::exchange(early_warnings_, {}))
      callbacks_.on_message(std::move(warning));
  }
}

void Connection::on_worker_end(const protocol::Ended& ended) {
  workers_.erase(ended.worker);
  if (ended.successor) workers_.emplace(WorkerId{*ended.successor, 0}, kNever);
}

void Connection::set_timeout(Seconds timeout, const char* what) {
  deadline_ = os::now() + timeout;
  timeout_reason_ = fmt::format("{} {}", what, format_duration(timeout));
  timer_.fire_by(deadline_);
}

void Connection::on_timer() {
  const Seconds now = os::now();
  // If it is we who were frozen, what the node said meanwhile is still to be read.
  if (is_open() && now > deadline_ + kMargin) deadline_ = now + kMargin;
  if (now < deadline_) {
    timer_.fire_by(deadline_);
  } else if (is_open()) {
    abort(timeout_reason_);
  } else {
    command_.signal(std::exchange(next_signal_, SIGKILL));
    deadline_ = now + kTimeToExit;
    timer_.fire_by(deadline_);
  }
}

void Connection::on_end(bool succeeded) {
  if (succeeded && was_released_) workers_.clear();
  report_gone();
  const auto on_exit = callbacks_.on_exit;
  on_exit();
}

void Connection::abort(const std::string& why) {
  if (failure_.empty()) failure_ = why;
  may_hold() ? shut() : close();
  report_gone();
}

void Connection::report_gone() {
  const bool joined = has_joined();
  if (std::exchange(state_, State::kGone) == State::kGone) return;
  const std::string said = stderr_summary(command_.stderr_tail());
  std::string why = failure_.empty() || said.empty() ? failure_ + said : failure_ + ": " + said;
  if (why.empty()) {
    why =
        joined ? "its agent or the connection to it ended" : "the connection ended without a word";
  }
  callbacks_.on_gone({std::move(why), lease_expires_at()});
}

// A lease runs from the sending of a ping, which is before it was answered.
Seconds Connection::lease_expires_at() const {
  if (workers_.empty()) return may_hold() && has_had_trials_ && !was_released_ ? os::now() : 0;
  // On this machine, the next agent says so much sooner.
  return (is_local() ? os::now() : renewed_at_) + lease_term(options_.settings, options_.grace);
}

}  // namespace winnow::pool
