#include "cli/link.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "os/host.h"

namespace winnow::cli {
namespace {

constexpr Seconds kPatientSurvey = 10;  // without its daemon, the driver takes seconds to wake
constexpr Seconds kQuickSurvey = 2;
constexpr Seconds kFarewell = 0.1;

std::vector<int> stopping_signals() {
  if (os::is_ignored(SIGHUP)) return {SIGINT, SIGTERM};  // under nohup
  return {SIGINT, SIGTERM, SIGHUP};
}

}  // namespace

Link::Link(std::optional<Seconds> deadline)
    : signals_(loop_, stopping_signals(),
               [this](int signal) {
                 if (on_signal_) {
                   on_signal_(signal);
                 } else {
                   signal_ = signal;
                 }
               }),
      deadline_(deadline) {}

Link::~Link() {
  if (!pool_) return;
  detach();
  pool_->release();
  try {
    const Seconds until = os::now() + kFarewell;
    loop_.run_until([&] {
      alarm_.ring_by(until);
      return pool_->is_empty() || os::now() >= until;
    });
  } catch (const std::exception&) {
    return;  // the agent ends by itself, whether or not we see it
  }
}

const Hardware& Link::survey(bool patient) {
  pool_ = pool::make_local_pool(loop_, {patient ? kPatientSurvey : kQuickSurvey}, *this);
  wait([&] { return hardware_ || exhausted_; }, std::nullopt);
  if (!hardware_) throw SystemError(exhausted_.value_or(""));
  return *hardware_;
}

void Link::pause(Seconds duration) {
  const Seconds until = os::now() + duration;
  wait([&] { return os::now() >= until; }, until);
}

void Link::wait(const std::function<bool()>& done, std::optional<Seconds> until) {
  loop_.run_until([&] {
    if (signal_) throw Error(kExitSignal + *signal_, "stopped by " + os::signal_name(*signal_));
    if (deadline_ && os::now() >= *deadline_) {
      throw Error(kExitPaused, "the time limit came before a trial could start");
    }
    if (deadline_) alarm_.ring_by(*deadline_);
    if (until) alarm_.ring_by(*until);
    return done();
  });
}

void Link::attach(pool::Listener& listener, std::function<void(int)> on_signal) {
  listener_ = &listener;
  on_signal_ = std::move(on_signal);
  if (joined_ && hardware_) listener.on_joined(NodeId{0}, *hardware_);
  if (exhausted_) listener.on_exhausted(*exhausted_);
  if (signal_) on_signal_(*signal_);
}

void Link::detach() {
  listener_ = nullptr;
  on_signal_ = nullptr;
}

void Link::on_joined(NodeId node, const Hardware& hardware) {
  joined_ = true;
  if (!hardware_) hardware_ = hardware;
  if (listener_ != nullptr) listener_->on_joined(node, hardware);
}

void Link::on_message(NodeId node, protocol::ToDriver message) {
  if (listener_ != nullptr) listener_->on_message(node, std::move(message));
}

void Link::on_lost(NodeId node, const std::string& why) {
  joined_ = false;
  if (listener_ != nullptr) listener_->on_lost(node, why);
}

void Link::on_exhausted(const std::string& why) {
  exhausted_ = why;
  if (listener_ != nullptr) listener_->on_exhausted(why);
}

}  // namespace winnow::cli
