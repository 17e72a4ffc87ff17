#include "config/metrics.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/scanner.h"
#include "metrics/tagged_line.h"

namespace winnow::config {
namespace {

constexpr std::size_t kMaxNames = 1000;
constexpr std::size_t kMaxPatternSize = 10'000;

void add_name(const DocumentNode& place, const std::string& name, protocol::MetricRules& rules) {
  check_metric_name(place, name, false);
  if (std::ranges::count(rules.names, name) == 0) rules.names.push_back(name);
  if (rules.names.size() > kMaxNames) place.fail("there may be 1,000 metrics at most");
}

void read_patterns(const DocumentNode& table, protocol::MetricRules& rules) {
  table.for_each_leaf([&](const std::string& name, const DocumentNode& node) {
    if (node.text().size() > kMaxPatternSize) node.fail("a pattern may have 10,000 bytes at most");
    if (name != rules.step) add_name(node, name, rules);
    const protocol::Pattern& pattern =
        rules.patterns.emplace_back(protocol::Pattern{name, node.text()});
    node.with_origin([&] { return metrics::Scanner({.names = {name}, .patterns = {pattern}}); });
  });
}

}  // namespace

void check_metric_name(const DocumentNode& place, const std::string& name, bool may_be_step) {
  if (metrics::is_valid_name(name) && (may_be_step || name != "step")) return;
  place.fail(quote(name) + " cannot be a metric's name");
}

protocol::MetricRules read_metrics(const DocumentNode& table,
                                   std::span<const Objective> objectives) {
  table.allow_keys("in [metrics]", {"also", "step", "patterns", "file", "tagged_only"});
  protocol::MetricRules rules;
  for (const Objective& objective : objectives) rules.objectives.push_back(objective.metric);
  if (const DocumentNode* step = table.find("step"))
    check_metric_name(*step, rules.step = step->text(), true);
  if (const DocumentNode* only = table.find("tagged_only"); only != nullptr && only->flag()) {
    for (const DocumentNode& node : table.children) {
      if (node.key == "also" || node.key == "patterns" ||
          (node.key == "step" && table.find("file") == nullptr)) {
        node.fail(quote(node.key) + " is for ordinary output, which 'tagged_only' leaves unread");
      }
    }
    return rules;
  }
  rules.names = rules.objectives;
  for (const DocumentNode& item : table.items_of("also")) add_name(item, item.text(), rules);
  if (const DocumentNode* patterns = table.find("patterns")) read_patterns(*patterns, rules);
  return rules;
}

void add_required_metrics(const DocumentNode& place, std::span<const std::string> names,
                          protocol::MetricRules& rules) {
  for (const std::string& name : names) {
    check_metric_name(place, name, false);
    if (!rules.names.empty()) add_name(place, name, rules);
  }
}

}  // namespace winnow::config
