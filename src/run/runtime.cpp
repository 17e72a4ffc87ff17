#include "run/runtime.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "os/host.h"

namespace winnow::run {
namespace {

constexpr Seconds kTimeToRelease = 0.1;
constexpr Seconds kCommandTimeout = 30;

std::vector<int> stopping_signals() {
  if (os::is_ignored(SIGHUP)) return {SIGINT, SIGTERM};  // We run under nohup.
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
      listener_([this](NodeId node, protocol::NodeEvent event) {
        buffer_event(node, std::move(event));
      }) {}

Runtime::~Runtime() {
  if (!pools_) return;
  try {
    detach();
    clear_deadline();
    pools_->release_all(false);
    wait([&] { return !pools_->is_releasing(); }, os::now() + kTimeToRelease);
  } catch (const std::exception&) {
    return;  // The agents end by themselves, whether or not we see it.
  }
}

void Runtime::connect(pool::Pools::Options options, const std::vector<config::HostRef>& hosts) {
  pool::Pools& pools = pools_.emplace(loop_, std::move(options), [this](NodeId node, auto event) {
    listener_(node, std::move(event));
  });
  replies_.resize(hosts.size());
  for (NodeId node; node.index() < hosts.size(); ++node.value) {
    pools.request(node, hosts[node.index()].pool, hosts[node.index()].host);
  }
}

void Runtime::buffer_event(NodeId node, protocol::NodeEvent event) {
  HostReply& reply = replies_.at(node.index());
  if (const auto* joined = std::get_if<protocol::Joined>(&event)) reply.joined = *joined;
  if (const auto* gone = std::get_if<protocol::Gone>(&event)) reply.failure = gone->why;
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
    if (const Seconds next = std::min(deadline_, until); next != kNever) timer_.fire_by(next);
    return now >= until || done();
  });
}

void Runtime::pause(Seconds duration) {
  wait([] { return false; }, os::now() + duration);
}

os::Captured Runtime::capture(const std::vector<std::string>& argv, std::string_view input) {
  os::Captured result;
  os::AsyncCapture program(loop_);
  program.start({argv}, input, kCommandTimeout, [&](const os::Captured& got) { result = got; });
  wait([&] { return !program.is_running(); });
  return result;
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
