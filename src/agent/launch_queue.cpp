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
    : callbacks_(std::move(callbacks)), retry_(loop, [this] { start_waiting(); }) {}

void LaunchQueue::add(protocol::Assignment assignment) {
  waiting_.push_back(std::move(assignment));
  start_waiting();
}

void LaunchQueue::stop(WorkerId worker) {
  const auto is_worker = [&](const protocol::Assignment& one) {
    return one.launch.worker == worker;
  };
  if (std::erase_if(waiting_, is_worker) == 0) return;
  retry_.fire_soon();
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
    if (should_give_up()) ended.ending = Ending::kNotStarted;
  } else {
    stuck_since_ = kNever;
  }
  if (!waiting_.empty()) retry_.fire_soon();
}

void LaunchQueue::note_shortage(const std::string& cause, std::size_t max_running) {
  const Seconds now = os::now();
  cause_ = cause;
  max_running_ = std::clamp<std::size_t>(max_running, 1, max_running_);
  raise_limit_at_ = now + kRaiseAfter;
  if (running_.empty()) {
    stuck_since_ = std::min(stuck_since_, now);
    not_before_ = now + kTryAgainAfter;
  }
  shortage_reported_ = true;
  callbacks_.on_shortage(cause_);
  retry_.fire_by(now + kTryAgainAfter);
}

bool LaunchQueue::should_give_up() const {
  return running_.empty() && os::now() > stuck_since_ + kGiveUpAfter;
}

void LaunchQueue::start_waiting() {
  if (raise_limit_at_ != kNever && os::now() >= raise_limit_at_) {
    max_running_ = std::max(max_running_, 2 * running_.size());
    raise_limit_at_ = os::now() + kRaiseAfter;
  }
  while (!waiting_.empty() && running_.size() < max_running_ &&
         (not_before_ == 0 || os::now() >= not_before_)) {
    const WorkerId worker = waiting_.front().launch.worker;
    std::string problem;
    try {
      callbacks_.start(waiting_.front());
      if (running_.size() == 1) running_.begin()->second = true;
      running_.emplace(worker, !running_.empty());
    } catch (const ShortageError& error) {
      note_shortage(error.what(), running_.size());
      if (!should_give_up()) return;
      problem = error.what();
    } catch (const SystemError& error) {
      problem = error.what();
    }
    waiting_.pop_front();
    if (!problem.empty())
      callbacks_.give_up({.worker = worker, .ending = Ending::kNotStarted, .detail = problem});
  }
  if (!waiting_.empty()) retry_.fire_by(os::now() + kTryAgainAfter);
  if (std::exchange(shortage_reported_, !waiting_.empty()) != !waiting_.empty())
    callbacks_.on_shortage(waiting_.empty() ? "" : cause_);
}

}  // namespace winnow::agent
