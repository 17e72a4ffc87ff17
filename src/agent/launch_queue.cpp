#include "agent/launch_queue.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

using protocol::Ending;

constexpr Seconds kRaiseAfter = 10;
constexpr Seconds kTryAgainAfter = 1;
constexpr Seconds kGiveUpAfter = 60;

// These are what dash, bash, Python and OpenMP print when fork or clone fails with EAGAIN.
bool could_not_fork(const protocol::Ended& ended) {
  if (ended.ending != Ending::kByItself || ended.exit_code == 0) return false;
  const std::string tail = lowercase(ended.tail);
  const auto has = [&](std::string_view text) { return tail.find(text) != std::string::npos; };
  return has("cannot fork") || has("can't start new thread") ||
         (has("resource temporarily unavailable") && (has("fork") || has("thread")));
}

}  // namespace

LaunchQueue::LaunchQueue(os::Loop& loop, Callbacks callbacks)
    : callbacks_(std::move(callbacks)), again_(loop, [this] { start_waiting(); }) {}

void LaunchQueue::add(protocol::Launch launch) {
  waiting_.push_back(std::move(launch));
  start_waiting();
}

void LaunchQueue::stop(WorkerId worker) {
  const auto is_it = [&](const protocol::Launch& launch) { return launch.worker == worker; };
  if (std::erase_if(waiting_, is_it) == 0) return;
  again_.fire_soon();
  callbacks_.give_up({.worker = worker, .ending = Ending::kStopped});
}

void LaunchQueue::on_end(protocol::Ended& ended) {
  const auto entry = running_.extract(ended.worker);
  if (entry && entry.mapped() && could_not_fork(ended)) {
    ended.ending = Ending::kShortage;
    ended.detail = "a trial could not start a process or a thread";
    note_shortage(ended.detail, (running_.size() + 1) / 2);
  } else if (ended.ending == Ending::kShortage) {
    note_shortage(ended.detail, running_.size());
    if (is_hopeless()) ended.ending = Ending::kNotStarted;
  } else {
    stuck_since_ = kNever;
  }
  if (!waiting_.empty()) again_.fire_soon();
}

void LaunchQueue::note_shortage(const std::string& cause, std::size_t most) {
  const Seconds now = os::now();
  cause_ = cause;
  most_ = std::clamp<std::size_t>(most, 1, most_);
  raise_at_ = now + kRaiseAfter;
  if (running_.empty()) {
    stuck_since_ = std::min(stuck_since_, now);
    not_before_ = now + kTryAgainAfter;
  }
  is_telling_ = true;
  callbacks_.on_shortage(cause_);
  again_.fire_by(now + kTryAgainAfter);
}

bool LaunchQueue::is_hopeless() const {
  return running_.empty() && os::now() > stuck_since_ + kGiveUpAfter;
}

void LaunchQueue::start_waiting() {
  if (raise_at_ != kNever && os::now() >= raise_at_) {
    most_ = std::max(most_, 2 * running_.size());
    raise_at_ = os::now() + kRaiseAfter;
  }
  while (!waiting_.empty() && running_.size() < most_ &&
         (not_before_ == 0 || os::now() >= not_before_)) {
    const WorkerId worker = waiting_.front().worker;
    std::string problem;
    try {
      callbacks_.start(waiting_.front());
      if (running_.size() == 1) running_.begin()->second = true;
      running_.emplace(worker, !running_.empty());
    } catch (const ShortageError& error) {
      note_shortage(error.what(), running_.size());
      if (!is_hopeless()) return;
      problem = error.what();
    } catch (const SystemError& error) {
      problem = error.what();
    }
    waiting_.pop_front();
    if (!problem.empty())
      callbacks_.give_up({.worker = worker, .ending = Ending::kNotStarted, .detail = problem});
  }
  if (!waiting_.empty()) again_.fire_by(os::now() + kTryAgainAfter);
  if (std::exchange(is_telling_, !waiting_.empty()) != !waiting_.empty())
    callbacks_.on_shortage(waiting_.empty() ? "" : cause_);
}

}  // namespace winnow::agent
