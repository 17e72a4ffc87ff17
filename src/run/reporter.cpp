#include "run/reporter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "run/driver_messages.h"

namespace winnow::run {

void Reporter::print(const std::string& line) {
  outputs_.console.notice(line);
  outputs_.log.write(line);
}

void Reporter::on_notice(const driver::Notice& notice) {
  using enum driver::Notice::Kind;
  const std::string line = describe(notice, sweep_);
  if (notice.kind == kUnpruned || notice.kind == kResumed || notice.kind == kImported) {
    outputs_.log.write(line);
  } else if (line.starts_with("warning: ")) {
    print_warning(line, notice.kind != kNodeWarning);
  } else {
    print(line);
  }
}

void Reporter::print_warning(const std::string& line, bool is_of_a_trial) {
  constexpr std::int64_t kMostWarnings = 10;
  if (!is_of_a_trial && std::ssize(node_warnings_) < kMostWarnings) {
    if (node_warnings_.insert(line).second) print(line);
  } else if (++warnings_ <= kMostWarnings) {
    print(line);
  } else {
    if (warnings_ == kMostWarnings + 1) print("more warnings are in winnow.log");
    outputs_.log.write(line);
  }
}

void Reporter::on_failure(const Failure& failure) {
  outputs_.console.failure(failure, outputs_.lock.paths().folder);
  outputs_.log.write(
      fmt::format("trial {} failed: {}", failure.worker.attempt.trial.value, failure.why));
}

void Reporter::on_example(const protocol::MetricExample& example) {
  const auto& [name, value, step, kind, starts_anew] = example.reading;
  if (std::ranges::count(sweep_.metrics.names, name) == 0) return;
  auto& [highest, shown] = examples_[name];
  if (kind < highest && !shown.empty()) return;
  const char* start = shown.empty() ? "" : (kind > highest ? "instead, " : "also ");
  if (std::exchange(highest, kind) != kind) shown.clear();
  if (shown.size() == protocol::MetricExample::kMost || !shown.insert(example.setting).second)
    return;
  print(fmt::format(
      "{}read {} = {}{} from trial {}'s {}", start, printable(name), value,
      step ? fmt::format(" at step {}", *step) : "", example.attempt.trial.value,
      example.setting.empty() ? printable(example.line) : "line " + quote(example.line)));
}

void Reporter::on_shutdown(const driver::ExitStatus& status, bool is_draining,
                           std::int64_t running) {
  print(fmt::format("{}; {} {}", describe_briefly(status, sweep_),
                    is_draining ? "waiting for" : "stopping", count_of(running, "running trial")));
}

void Reporter::on_status(const driver::Status& status) {
  status_file_.update(status);
  is_published_ = false;
  print_waits(status);
  const bool waits_for_gpus =
      std::ranges::count(status.waits, driver::Wait::Kind::kGpuBusy, &driver::Wait::kind) > 0;
  for (const NodeId id : status.changed_nodes) {
    const std::optional<driver::NodeStatus>& node = status.nodes[id.index()];
    if (!node) continue;
    for (const protocol::BusyGpu& gpu : node->conditions.busy_gpus) {
      if (skipped_gpus_.emplace(node->name, gpu.id).second && !waits_for_gpus)
        print(printable(
            fmt::format("skipping GPU {} of {} while {} uses it", gpu.id, node->name, gpu.user)));
    }
  }
}

void Reporter::print_waits(const driver::Status& status) {
  constexpr Seconds kPrintAgainAfter = 60;
  const std::vector<WaitMessage>& messages = status_file_.waits();
  const Seconds now = status.at;
  // One that is printed only if it lasts may be nothing but a node's ordinary start.
  if (!messages.empty() &&
      (status.waits[0].print_at == kNever || now >= status.waits[0].print_at)) {
    const std::pair cause(messages[0].reason, status.next_shape);
    if (std::exchange(logged_wait_, cause) != cause)
      outputs_.log.write("waiting: " + messages[0].text);
  }
  for (auto& [reason, last_held] : printed_waits_) {
    if (std::ranges::count(messages, reason, &WaitMessage::reason) == 0)
      last_held = std::min(last_held, now);
  }
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (now < status.waits[i].print_at) continue;
    const auto [printed, is_new] = printed_waits_.try_emplace(messages[i].reason);
    if (is_new || now - printed->second > kPrintAgainAfter) print("waiting: " + messages[i].text);
    printed->second = kNever;
  }
}

bool Reporter::publish() {
  if (std::exchange(is_published_, true)) return false;
  outputs_.lock.publish(status_file_.summary(), status_file_.text());
  return true;
}

}  // namespace winnow::run
