// Reads [resources] and its overrides, and says what each configuration needs.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"
#include "schedule/shape.h"
#include "space/expression.h"
#include "space/space.h"

namespace winnow::config {

struct Request {
  schedule::Shape shape;
  bool cpus_given = false;  // If this is false, the shape's CPUs only count trials.
  bool pin = true;
  bool enforce_memory = false;
  std::string origin;  // This points at the last table that applied.
  /// These say where each part of the shape was set, so that an error can point at the key.
  std::map<schedule::Dimension, std::string> origins;
};

class Resources {
 public:
  /// Trials get GPUs by `default_gpu` unless a table says something about them. Throws InputError.
  Resources(const DocumentNode& table, const space::Space& space,
            std::span<const space::Configuration> first, bool jobs_limited,
            schedule::AutoGpu default_gpu, std::vector<std::string>& warnings);

  /// Every override that matches applies, in file order.
  [[nodiscard]] Request request_for(const space::Configuration& params) const;
  /// Returns one request for each combination of overrides that was found in the space. All are
  /// found, unless the conditions depend on very many values.
  [[nodiscard]] const std::vector<Request>& requests() const { return requests_; }
  [[nodiscard]] bool varies() const { return !overrides_.empty(); }
  /// Returns whether a table asks for GPUs. With the default, trials only may use them.
  [[nodiscard]] bool needs_gpus() const;
  [[nodiscard]] bool may_use_gpus() const;

 private:
  struct Override {
    DocumentNode table;
    space::Expression when;
  };
  using Matches = std::vector<bool>;  // It has one entry for each override.

  [[nodiscard]] Matches matches(const space::Configuration& params) const;
  [[nodiscard]] Request combine(const Matches& matching) const;
  void find_requests(const space::Space& space, std::span<const space::Configuration> first,
                     std::vector<std::string>& warnings);

  Request base_;
  std::vector<Override> overrides_;
  std::vector<Request> requests_;
  bool mentions_gpus_ = false;
};

/// Reads `custom = { licence = 1 }`, of a trial or a node.
void read_custom(const DocumentNode& node, std::map<std::string, Amount>& amounts);
/// Reads `labels = ["ssd"]`, or `labels = { zone = "a" }` for the label "zone=a".
std::vector<std::string> read_labels(const DocumentNode& node);

}  // namespace winnow::config
