#include "agent/trial_hold.h"

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/local_socket.h"

namespace winnow::agent {

TrialHold::TrialHold(Parts parts, Callbacks callbacks)
    : parts_(parts),
      callbacks_(std::move(callbacks)),
      spool_(parts.workspace.scratch() + "/spool", callbacks_.spool),
      socket_path_(parts.workspace.lock() + protocol::kHoldSocketSuffix),
      listener_(os::listen_at(socket_path_)),
      poll_(parts.loop, [this] { poll(); }) {
  if (!listener_) os::throw_errno("cannot make the socket " + quote(socket_path_));
  parts.workspace.hold_folders();
  poll_.fire_soon();
}

TrialHold::~TrialHold() {
  os::remove_file(socket_path_);
}

// Removing the socket is the way to have the trials given up, which needs nothing but a shell.
void TrialHold::poll() {
  constexpr Seconds kInterval = 0.2;
  if (os::now() >= until_ || !os::exists(socket_path_)) {
    callbacks_.on_given_up();
    return;
  }
  poll_.fire_by(os::now() + kInterval);
  if (os::Fd connection = os::accept_from(listener_))
    callbacks_.on_connection(std::move(connection));
}

void TrialHold::begin(Seconds until) {
  until_ = until;
  running_.reset();
  parts_.driver.disconnect();
  parts_.workspace.on_disconnect();
  spool_.on_disconnect();
  for (const WorkerId worker : std::set(parts_.workers)) {
    // Only a keeper can suspend a worker.
    if (!spool_.is_adoptable(worker.attempt) || !parts_.keepers.has(worker))
      callbacks_.spool.stop({worker});
  }
}

void TrialHold::suspend_all() {
  running_ = parts_.workers;
  parts_.keepers.suspend_all();
  report_if_suspended();
}

void TrialHold::on_suspended(WorkerId worker) {
  // A keeper may see its lease expire just before the renewal reaches it.
  if (spool_.is_live(worker.attempt)) callbacks_.spool.resume(worker);
  if (running_) running_->erase(worker);
  report_if_suspended();
}

void TrialHold::on_end(protocol::Ended ended) {
  if (running_) running_->erase(ended.worker);
  spool_.add_end(std::move(ended));
  forget_if_ended();
  report_if_suspended();
}

void TrialHold::report_if_suspended() {
  if (!running_ || !running_->empty()) return;
  running_.reset();
  callbacks_.on_all_suspended(spool_.held());
}

void TrialHold::forget(AttemptId attempt) {
  forgetting_ = attempt;
  for (const WorkerId worker : workers_of(attempt))
    callbacks_.spool.stop({worker, protocol::Stop::When::kKill});
  forget_if_ended();
}

// The next launch may need the attempt's CPUs, GPUs or folder.
void TrialHold::forget_if_ended() {
  if (!forgetting_) return;
  const AttemptId attempt = *forgetting_;
  const bool is_alive = !workers_of(attempt).empty();
  parts_.driver.pause(is_alive);
  if (is_alive) return;
  spool_.forget(attempt);
  parts_.workspace.forget(attempt);
  forgetting_.reset();
}

std::vector<WorkerId> TrialHold::workers_of(AttemptId attempt) const {
  return {parts_.workers.lower_bound({attempt, 0}),
          parts_.workers.lower_bound({{attempt.trial, attempt.number + 1}, 0})};
}

}  // namespace winnow::agent
