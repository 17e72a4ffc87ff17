#include "agent/spool.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"
#include "os/disk.h"
#include "os/files.h"

namespace winnow::agent {
namespace {

constexpr Bytes kPiece = 64 * kKiB;

AttemptId attempt_of(const protocol::ToDriver& message) {
  return match(
      message, [](const protocol::Placed& one) { return one.worker.attempt; },
      [](const protocol::Printed& one) { return one.worker.attempt; },
      [](const protocol::Reported& one) { return one.attempt; },
      [](const protocol::MetricExample& one) { return one.attempt; },
      [](const protocol::Warning& one) { return one.attempt.value_or(AttemptId()); },
      [](const auto&) { return AttemptId(); });
}

}  // namespace

Spool::Spool(std::string folder, Callbacks callbacks)
    : folder_(std::move(folder)), callbacks_(std::move(callbacks)) {
  os::make_folder(folder_);
}

std::string Spool::path_of(AttemptId attempt, std::size_t file) const {
  return fmt::format("{}/{}-{}-{}", folder_, attempt.trial.value, attempt.number, file);
}

// An attempt with a fingerprint has all its workers here, and they come in order.
void Spool::on_launch(const protocol::Launch& launch) {
  const AttemptId id = launch.worker.attempt;
  Attempt& attempt = attempts_.try_emplace(id, Attempt{{id, launch.fingerprint, {}}}).first->second;
  attempt.held.gpus.push_back(launch.gpus);
  attempt.workers.push_back({{path_of(id, attempt.workers.size() + 1), launch.log_size}});
}

void Spool::add(const protocol::ToDriver& message) {
  const auto found = attempts_.find(attempt_of(message));
  if (found == attempts_.end()) return callbacks_.send(message);
  Attempt& attempt = found->second;
  if (!attempt.held.fingerprint.empty() && !keep(attempt, message)) attempt.held.fingerprint = "";
  if (attempt.phase == Phase::kLive) callbacks_.send(message);
}

bool Spool::keep(Attempt& attempt, const protocol::ToDriver& message) {
  if (const auto* printed = std::get_if<protocol::Printed>(&message)) {
    const auto rank = static_cast<std::size_t>(printed->worker.rank);
    return attempt.workers.at(rank).log.write(printed->bytes);
  }
  std::string frame;
  protocol::encode(message, frame);
  if (!attempt.reports) attempt.reports = os::create_file(path_of(attempt.held.id, 0));
  const Bytes offset = std::exchange(attempt.size, attempt.size + std::ssize(frame));
  return attempt.size <= kMostReports && os::write_at(attempt.reports, offset, frame);
}

void Spool::add_end(protocol::Ended ended) {
  Attempt& attempt = attempts_.at(ended.worker.attempt);
  if (const auto rank = static_cast<std::size_t>(ended.worker.rank); rank < attempt.workers.size())
    attempt.workers[rank].ended = ended;
  if (attempt.phase == Phase::kLive) callbacks_.send_end(std::move(ended));
}

void Spool::stop(const protocol::Stop& stop) {
  const auto found = attempts_.find(stop.worker.attempt);
  if (found != attempts_.end() && found->second.phase == Phase::kReplaying) {
    found->second.stops.push_back(stop);
  } else {
    callbacks_.stop(stop);
  }
}

void Spool::on_disconnect() {
  replaying_.clear();
  for (auto& entry : attempts_) entry.second.phase = Phase::kHeld;
}

void Spool::adopt(AttemptId attempt) {
  const auto found = attempts_.find(attempt);
  if (found == attempts_.end() || found->second.phase != Phase::kHeld) throw protocol::BadFrame();
  Attempt& adopted = found->second;
  adopted.phase = Phase::kReplaying;
  adopted.file = 0;
  adopted.offset = 0;
  adopted.decoder = {};
  adopted.stops.clear();
  replaying_.push_back(attempt);
}

bool Spool::replay_piece() {
  if (replaying_.empty()) return false;
  Attempt& attempt = attempts_.at(replaying_.front());
  const AttemptId id = attempt.held.id;
  if (attempt.file > attempt.workers.size()) {
    std::erase(replaying_, id);
    go_live(attempt);
    return true;
  }
  std::string bytes =
      os::read_at(os::open_to_read(path_of(id, attempt.file)), attempt.offset, kPiece);
  attempt.offset += std::ssize(bytes);
  if (bytes.empty()) {
    // Something has emptied the node's temporary folder, so reports are missing.
    if (attempt.file == 0 && attempt.offset < attempt.size) attempt.held.fingerprint = "";
    ++attempt.file;
    attempt.offset = 0;
  } else if (attempt.file > 0) {
    const WorkerId worker{id, static_cast<std::int64_t>(attempt.file) - 1};
    callbacks_.send(protocol::Printed{worker, std::move(bytes)});
  } else {
    attempt.decoder.feed(bytes);
    while (const auto message = attempt.decoder.next()) callbacks_.send(*message);
  }
  return true;
}

void Spool::go_live(Attempt& attempt) {
  attempt.phase = Phase::kLive;
  const bool is_whole = !attempt.held.fingerprint.empty();
  for (WorkerId id{attempt.held.id, 0}; const Worker& worker : attempt.workers) {
    if (worker.ended) {
      callbacks_.send_end(
          is_whole ? *worker.ended
                   : protocol::Ended{.worker = id, .detail = "its node did not keep its reports"});
    } else if (is_whole) {
      callbacks_.resume(id);
    } else {
      callbacks_.stop({id, protocol::Stop::When::kKill});
    }
    ++id.rank;
  }
  for (const protocol::Stop& stop : std::exchange(attempt.stops, {})) callbacks_.stop(stop);
}

void Spool::forget(AttemptId attempt) {
  const auto entry = attempts_.extract(attempt);
  if (!entry) return;
  std::erase(replaying_, attempt);
  for (std::size_t file = 0; file <= entry.mapped().workers.size(); ++file)
    os::remove_file(path_of(attempt, file));
}

std::vector<protocol::HeldAttempt> Spool::held() const {
  std::vector<protocol::HeldAttempt> all;
  all.reserve(attempts_.size());
  for (const auto& entry : attempts_) all.push_back(entry.second.held);
  return all;
}

bool Spool::is_adoptable(AttemptId attempt) const {
  return !attempts_.at(attempt).held.fingerprint.empty();
}

bool Spool::has_adoptable() const {
  return std::ranges::any_of(attempts_,
                             [&](const auto& entry) { return is_adoptable(entry.first); });
}

bool Spool::is_live(AttemptId attempt) const {
  return attempts_.at(attempt).phase == Phase::kLive;
}

}  // namespace winnow::agent
