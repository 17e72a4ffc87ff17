// Reads and validates a sweep's whole definition.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/command.h"
#include "config/document.h"
#include "config/hooks.h"
#include "config/pool.h"
#include "config/resources.h"
#include "model/objective.h"
#include "search/early_stop.h"
#include "search/settings.h"
#include "space/space.h"

namespace winnow::config {

struct Limits {
  std::optional<std::int64_t> jobs;
  std::optional<Seconds> time;
  std::optional<Seconds> trial_time;
  std::int64_t retries = 0;
  std::optional<std::int64_t> max_failures;
  Seconds grace = 10;
  Bytes log_size = 100 * kMiB;
  std::optional<std::int64_t> keep_best;
};

struct Sweep {
  DocumentNode document;  // This is what was written, with the flags applied.
  std::string name;
  space::Space space;
  std::vector<Objective> objectives;
  search::Settings search;
  std::optional<search::EarlyStopSettings> early_stop;
  Limits limits;
  protocol::MetricRules metrics;  // The path of the metrics file is in `command`.
  Command command;
  Resources resources;
  std::vector<Pool> pools;
  std::vector<std::string> warnings;
  bool ends_at_target = false;  // With a tracker, a search that has a target needs no other end.
  Hooks hooks{};

  /// Returns what placeholders stand for in an attempt, given the absolute sweep directory.
  [[nodiscard]] Bindings bindings(const Table& params, AttemptId attempt,
                                  const std::string& directory, std::string_view port,
                                  std::int64_t repeat = 1) const;
  /// Returns the document without [hooks], whose commands often hold an address that is a secret.
  [[nodiscard]] DocumentNode stored_document() const;
  /// Returns whether every node is this machine.
  [[nodiscard]] bool is_local() const { return pools.size() == 1 && pools[0].is_local(); }
  /// Over the same space, equal fingerprints propose the same configurations in the same order.
  [[nodiscard]] std::string search_fingerprint() const;
  /// Returns the settings whose change makes earlier results incomparable with new ones.
  [[nodiscard]] Table comparability_keys() const;
};

/// Throws InputError.
Sweep read_sweep(DocumentNode document, const LoadContext& context);

}  // namespace winnow::config
