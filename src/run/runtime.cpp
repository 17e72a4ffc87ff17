#include "run/runtime.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "os/host.h"

namespace winnow::run {
namespace {

constexpr Seconds kFarewell = 0.1;
constexpr Seconds kTimeToAnswer = 30;

std::vector<int> stopping_signals() {
  if (os::is_ignored(SIGHUP)) return {SIGINT, SIGTERM};  // under nohup
  return {SIGINT, SIGTERM, SIGHUP};
}

}  // namespace

Runtime::Runtime(Seconds deadline)
    : signals_(loop_, stopping_signals(),
               [this](int signal) {
                 if (on_signal_) {
                   on_signal_(signal);
                 } else {
                   signal_ = signal;
                 }
               }),
      deadline_(deadline),
      listener_([this](NodeId node, protocol::NodeEvent event) { keep(node, std::move(event)); }) {}

Runtime::~Runtime() {
  if (!pools_) return;
  try {
    detach();
    lift_deadline();
    pools_->release_all(false);
    wait([&] { return pools_->is_settled(); }, os::now() + kFarewell);
  } catch (const std::exception&) {
    return;  // the agents end by themselves, whether or not we see it
  }
}

void Runtime::connect(pool::Pools::Options options, const std::vector<config::HostRef>& seats) {
  pool::Pools& pools = pools_.emplace(loop_, std::move(options), [this](NodeId node, auto event) {
    listener_(node, std::move(event));
  });
  answers_.resize(seats.size());
  for (NodeId node; node.index() < seats.size(); ++node.value) {
    pools.request(node, seats[node.index()].pool, seats[node.index()].host);
  }
}

void Runtime::keep(NodeId node, protocol::NodeEvent event) {
  Answer& answer = answers_.at(node.index());
  if (const auto* joined = std::get_if<protocol::Joined>(&event)) answer.joined = *joined;
  if (const auto* gone = std::get_if<protocol::Gone>(&event)) answer.failure = gone->why;
  early_events_.emplace_back(node, std::move(event));
}

void Runtime::wait(const std::function<bool()>& done, Seconds until) {
  loop_.run_until([&] {
    if (const auto signal = std::exchange(signal_, std::nullopt)) {
      throw Error(kExitSignal + *signal, "stopped by " + os::signal_name(*signal));
    }
    const Seconds now = os::now();
    if (now >= deadline_)
      throw Error(kExitPaused, "the time limit came before a trial could start");
    if (const Seconds next = std::min(deadline_, until); next != kNever) alarm_.fire_by(next);
    return now >= until || done();
  });
}

void Runtime::pause(Seconds duration) {
  wait([] { return false; }, os::now() + duration);
}

os::Captured Runtime::ask(const std::vector<std::string>& argv, std::string_view input) {
  std::optional<os::Captured> answer;
  const os::AsyncCapture question(loop_, argv, input, kTimeToAnswer,
                                  [&](const os::Captured& given) { answer = given; });
  wait([&] { return answer.has_value(); });
  return answer.value_or(os::Captured());
}

void Runtime::attach(pool::Pools::Listener listener, std::function<void(int)> on_signal) {
  listener_ = std::move(listener);
  on_signal_ = std::move(on_signal);
  for (auto& [node, event] : std::exchange(early_events_, {})) listener_(node, std::move(event));
  if (const auto signal = std::exchange(signal_, std::nullopt)) on_signal_(*signal);
}

void Runtime::detach() {
  listener_ = [](NodeId /*node*/, const protocol::NodeEvent& /*event*/) {};
  on_signal_ = nullptr;
}

}  // namespace winnow::run
