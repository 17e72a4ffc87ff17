#include "pool/connection.h"

#include <fmt/core.h>

#include <csignal>

#include "base/text.h"
#include "os/host.h"

namespace winnow::pool {
namespace {

constexpr Seconds kTimeToConnect = 10;  // at least, whatever the node_timeout
constexpr Seconds kTimeForSetup = 30 * 60;
constexpr Seconds kTimeToSurvey = 20;
constexpr Seconds kTimeToExit = 3;
// For SIGKILL to take effect, and for clocks that run at different rates.
constexpr Seconds kMargin = 1;

const std::vector<std::string> kLocalAgent{"winnow", "agent"};

// The path stays right even if the binary is replaced meanwhile.
os::Program program_of(const Route& route) {
  if (route.argv.empty()) return {.argv = kLocalAgent, .path = "/proc/self/exe"};
  return {.argv = route.argv};
}

}  // namespace

Seconds lease_term(const EngineSettings& settings, Seconds grace) {
  return settings.node_timeout + grace + kMargin;
}

Connection::Connection(os::Loop& loop, const Route& route, Options options, Callbacks callbacks)
    : options_(options),
      callbacks_(std::move(callbacks)),
      alarm_(loop, [this] { on_alarm(); }),
      pump_(loop, [this] { flush(); }),
      transfer_(options.home, callbacks_.on_message),
      command_(loop, program_of(route),
               {.on_output = [this](std::string_view bytes) { on_output(bytes); },
                .on_complaint = [this] { callbacks_.on_complaint(command_.complaints()); },
                .on_drained = [this] { flush(); },
                .on_end = [this](bool /*succeeded*/) { on_end(); }}) {
  if (options_.binary == nullptr) {
    greet();
    return;
  }
  cues_.emplace();
  command_.write(bootstrap_script(*options_.binary, options_.settings));
  if (route.is_queued) return;
  expect(std::max(options_.settings.node_timeout, kTimeToConnect), "it gave no answer in");
}

Connection::~Connection() {
  if (options_.binary != nullptr) command_.signal(SIGTERM);
}

void Connection::send(protocol::ToAgent message) {
  if (hung_up_) return;
  if (auto* launch = std::get_if<protocol::Launch>(&message)) {
    workers_.emplace(launch->worker, kNever);
    transfer_.prepare(*launch);
  }
  if (const auto* stop = std::get_if<protocol::Stop>(&message)) note(*stop);
  protocol::encode(message, outbox_);
}

void Connection::note(const protocol::Stop& stop) {
  using When = protocol::Stop::When;
  if (options_.binary == nullptr)
    command_.signal(SIGCONT);  // Someone may have suspended the agent.
  const auto worker = workers_.find(stop.worker);
  if (worker == workers_.end() || stop.when == When::kAfterSave) return;
  const Seconds grace = stop.when == When::kKill ? 0 : options_.grace;
  worker->second = std::min(worker->second, os::now() + grace + kTimeToExit);
}

// Files go last, and one backlog of them at a time.
void Connection::flush() {
  if (hung_up_) return;
  const auto has_files = [this] { return !unsent_binary_.empty() || transfer_.has_more(); };
  while (has_files() && command_.backlog() + outbox_.size() < transfer::kMostBacklog) {
    if (unsent_binary_.empty()) {
      protocol::encode(transfer_.next(), outbox_);
    } else {
      outbox_ = unsent_binary_.substr(0, transfer::kMostBacklog);
      unsent_binary_.remove_prefix(outbox_.size());
    }
  }
  command_.write(outbox_);
  outbox_.clear();
  if (has_files() && command_.backlog() == 0) pump_.fire_soon();
}

void Connection::hang_up() {
  if (!cues_) send(protocol::Release{});
  flush();
  if (std::exchange(hung_up_, true)) return;
  command_.cut_input();
  if (options_.binary == nullptr) {
    // The keepers of an agent that is stuck stop their trials only once it is gone.
    const auto is_overdue = [](const auto& worker) { return worker.second < os::now(); };
    command_.signal(std::ranges::any_of(workers_, is_overdue) ? SIGKILL : SIGCONT);
    return;
  }
  deadline_ = joined_ ? os::now() + kTimeToExit + (has_workers() ? options_.grace : 0) : 0;
  on_alarm();
}

void Connection::on_output(std::string_view bytes) {
  while (cues_ && !hung_up_) {
    const auto cue = cues_->read(bytes);
    if (!cue) return;
    on(*cue);
  }
  if (cues_ || gone_) return;
  decoder_.feed(bytes);
  try {
    while (!gone_) {
      auto message = decoder_.next();
      if (!message) break;
      on(std::move(*message));
    }
  } catch (const protocol::BadFrame& error) {
    lose(error.what());
  }
  if (!outbox_.empty() || transfer_.has_more()) pump_.fire_soon();
}

void Connection::on(const Cue& cue) {
  callbacks_.on_cue(cue);
  switch (cue.kind) {
    case Cue::Kind::kHere:
      expect(std::max(options_.settings.node_timeout, kTimeToConnect),
             "its login shell gave no answer in");
      break;
    case Cue::Kind::kSetup:
      expect(kTimeForSetup, "its setup and the copying of winnow took over");
      break;
    case Cue::Kind::kSend:
      unsent_binary_ = options_.binary->bytes;
      flush();
      break;
    case Cue::Kind::kStarting:
      cues_.reset();
      expect(options_.settings.node_timeout + kTimeToSurvey, "its agent gave no answer in");
      greet();
      break;
    case Cue::Kind::kFailed:
      why_ = printable(cue.text);  // told at the exit, with what it has still to complain of
      expect(kTimeToExit, "its shell did not exit in");
  }
}

void Connection::greet() {
  send(protocol::Hello{});
  send(options_.survey);
  flush();
}

void Connection::on(protocol::ToDriver message) {
  if (const auto* refusal = std::get_if<protocol::Refusal>(&message)) {
    lose(printable(refusal->reason));
  } else if (const auto* ping = std::get_if<protocol::Ping>(&message)) {
    if (hung_up_) return;
    callbacks_.before_renewal();
    renewed_at_ = os::now();
    expect(options_.settings.node_timeout, "it has been silent for");
    send(protocol::Pong{ping->sent_at});
  } else if (std::holds_alternative<protocol::Welcome>(message) == joined_) {
    throw protocol::BadFrame();
  } else if (!transfer_.take(message)) {
    if (!std::exchange(joined_, true)) command_.forget_complaints();
    if (const auto* ended = std::get_if<protocol::Ended>(&message)) workers_.erase(ended->worker);
    if (!hung_up_) callbacks_.on_message(std::move(message));
  }
}

void Connection::expect(Seconds patience, const char* what) {
  deadline_ = os::now() + patience;
  overdue_ = fmt::format("{} {}", what, format_duration(patience));
  alarm_.fire_by(deadline_);
}

void Connection::on_alarm() {
  const Seconds now = os::now();
  // If it is we who were frozen, what the node said meanwhile is still to be read.
  if (!hung_up_ && now > deadline_ + kMargin) deadline_ = now + kMargin;
  if (now < deadline_) {
    alarm_.fire_by(deadline_);
  } else if (!hung_up_) {
    lose(overdue_);
  } else {
    command_.signal(std::exchange(terminated_, true) ? SIGKILL : SIGTERM);
    deadline_ = now + kTimeToExit;
    alarm_.fire_by(deadline_);
  }
}

void Connection::on_end() {
  hung_up_ = true;
  tell_gone();
  const auto on_exit = callbacks_.on_exit;
  on_exit();
}

void Connection::lose(const std::string& why) {
  if (why_.empty()) why_ = why;
  hang_up();
  tell_gone();
}

void Connection::tell_gone() {
  if (std::exchange(gone_, true)) return;
  const std::string said = last_words(command_.complaints());
  std::string why = why_.empty() || said.empty() ? why_ + said : why_ + ": " + said;
  if (why.empty())
    why =
        joined_ ? "its agent or the connection to it ended" : "the connection ended without a word";
  callbacks_.on_gone({std::move(why), lease_expires_at()});
}

// A lease runs from the sending of a ping, which is before it was answered.
Seconds Connection::lease_expires_at() const {
  if (!has_workers()) return 0;
  // On this machine, the next agent says so much sooner.
  return (options_.binary == nullptr ? os::now() : renewed_at_) +
         lease_term(options_.settings, options_.grace);
}

}  // namespace winnow::pool
