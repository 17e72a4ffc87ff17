#include "cli/link.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "os/host.h"

namespace winnow::cli {
namespace {

constexpr Seconds kFarewell = 0.1;
constexpr Seconds kTimeToAnswer = 30;

std::vector<int> stopping_signals() {
  if (os::is_ignored(SIGHUP)) return {SIGINT, SIGTERM};  // under nohup
  return {SIGINT, SIGTERM, SIGHUP};
}

}  // namespace

Link::Link(Seconds deadline)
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

Link::~Link() {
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

void Link::connect(pool::Pools::Terms terms, const std::vector<config::Seat>& seats) {
  pool::Pools& pools = pools_.emplace(loop_, std::move(terms), [this](NodeId node, auto event) {
    listener_(node, std::move(event));
  });
  answers_.resize(seats.size());
  for (NodeId node; node.index() < seats.size(); ++node.value) {
    pools.request(node, seats[node.index()].pool, seats[node.index()].host);
  }
}

void Link::keep(NodeId node, protocol::NodeEvent event) {
  Answer& answer = answers_.at(node.index());
  if (const auto* joined = std::get_if<protocol::Joined>(&event)) answer.joined = *joined;
  if (const auto* gone = std::get_if<protocol::Gone>(&event)) answer.failure = gone->why;
  early_events_.emplace_back(node, std::move(event));
}

void Link::wait(const std::function<bool()>& done, Seconds until) {
  loop_.run_until([&] {
    if (const auto signal = std::exchange(signal_, std::nullopt)) {
      throw Error(kExitSignal + *signal, "stopped by " + os::signal_name(*signal));
    }
    const Seconds now = os::now();
    if (now >= deadline_)
      throw Error(kExitPaused, "the time limit came before a trial could start");
    if (const Seconds next = std::min(deadline_, until); next != kNever) alarm_.ring_by(next);
    return now >= until || done();
  });
}

void Link::pause(Seconds duration) {
  wait([] { return false; }, os::now() + duration);
}

os::Captured Link::ask(const std::vector<std::string>& argv, std::string_view input) {
  std::optional<os::Captured> answer;
  const os::Question question(loop_, argv, input, kTimeToAnswer,
                              [&](const os::Captured& given) { answer = given; });
  wait([&] { return answer.has_value(); });
  return answer.value_or(os::Captured());
}

void Link::attach(pool::Pools::Listener listener, std::function<void(int)> on_signal) {
  listener_ = std::move(listener);
  on_signal_ = std::move(on_signal);
  for (auto& [node, event] : std::exchange(early_events_, {})) listener_(node, std::move(event));
  if (const auto signal = std::exchange(signal_, std::nullopt)) on_signal_(*signal);
}

void Link::detach() {
  listener_ = [](NodeId /*node*/, const protocol::NodeEvent& /*event*/) {};
  on_signal_ = nullptr;
}

}  // namespace winnow::cli
