#include "cli/reread.h"

#include <algorithm>
#include <array>

#include "driver/readings.h"
#include "metrics/reader.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "store/outline.h"
#include "store/reader.h"

namespace winnow::cli {
namespace {

void reread(const store::Particulars& trial, const config::Sweep& sweep,
            const store::Layout& layout, store::Writer& writer) {
  std::vector<std::string> lacking;
  for (const Objective& objective : sweep.objectives) {
    if (find(trial.metrics, objective.metric) == nullptr) lacking.push_back(objective.metric);
  }
  if (lacking.empty()) return;
  const AttemptId attempt{trial.trial, trial.attempts};
  const os::Fd log = os::open_to_read(layout.folder + "/" + worker_log({attempt}));
  EarlierReports known;
  for (const auto& entry : trial.metrics) known.names.push_back(entry.first);
  driver::Readings readings(attempt, {}, std::move(known));
  metrics::Reader reader(attempt, sweep.metrics);
  std::vector<Change> changes;
  for (Bytes at = 0; log; at += kMiB) {
    const std::string bytes = os::read_at(log, at, kMiB);
    reader.feed(0, bytes);
    if (bytes.empty()) reader.finish();
    for (const protocol::ToDriver& message : reader.take_messages()) {
      const auto* reported = std::get_if<protocol::Reported>(&message);
      if (reported == nullptr) continue;
      for (const protocol::Reading& reading : reported->readings) {
        if (std::ranges::count(lacking, reading.name) > 0) readings.add(reading);
      }
    }
    readings.drain(changes, os::now());
    if (bytes.empty()) break;
  }
  if (!changes.empty()) writer.commit(changes);
}

}  // namespace

void reread_logs(const config::Sweep& sweep, const store::Owner& owner, store::Writer& writer,
                 Link& link) {
  store::Reader store(owner, false);
  for (TrialId trial; const State state : store.outline(false).states) {
    ++trial.value;
    if (state != State::kCompleted && state != State::kPruned && state != State::kFailed) continue;
    reread(store.particulars(std::array{trial}).at(0), sweep, owner.layout(), writer);
    if (trial.value % 16 == 0) link.pause(0.0001);  // to hear signals
  }
}

}  // namespace winnow::cli
