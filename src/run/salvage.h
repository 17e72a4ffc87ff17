// A ledger that first completes a trial's earlier reports from its log, where no driver heard the
// attempt to its end. The trial may have saved a checkpoint past those reports, and will not repeat
// them. It is asked only once that attempt's processes are gone.
#pragma once

#include "protocol/messages.h"
#include "run/log_reader.h"
#include "store/writer.h"

namespace winnow::run {

class SalvagingLedger final : public TrialStore {
 public:
  SalvagingLedger(store::Writer& writer, std::string directory, protocol::MetricRules rules,
                  ReadFile read_file = read_in_pieces)
      : writer_(writer),
        directory_(std::move(directory)),
        rules_(std::move(rules)),
        read_file_(std::move(read_file)) {}

  EarlierReports earlier_reports(TrialId trial) override;

  std::optional<KnownConfig> find(const Digest& key) override { return writer_.find(key); }
  std::optional<QueuedTrial> next_queued(TrialId after) override {
    return writer_.next_queued(after);
  }
  PastConfig recall(ConfigId config) override { return writer_.recall(config); }
  void commit(std::span<const Change> changes) override { writer_.commit(changes); }
  void check_room() override { writer_.check_room(); }
  void use_reserve() override { writer_.use_reserve(); }

 private:
  store::Writer& writer_;
  std::string directory_;
  protocol::MetricRules rules_;
  ReadFile read_file_;
};

}  // namespace winnow::run
