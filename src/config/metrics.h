// Reads [metrics].
#pragma once

#include <span>
#include <string>

#include "config/document.h"
#include "model/objective.h"
#include "protocol/messages.h"

namespace winnow::config {

/// Throws InputError unless a trial could report a metric of this name.
void check_metric_name(const DocumentNode& place, const std::string& name, bool may_be_step);
/// Leaves out `file`, which has placeholders and so belongs to the command. Throws InputError.
protocol::MetricRules read_metrics(const DocumentNode& table,
                                   std::span<const Objective> objectives);
/// Has these metrics read from ordinary output too, if the objectives are. Throws InputError.
void add_required_metrics(const DocumentNode& place, std::span<const std::string> names,
                          protocol::MetricRules& rules);

}  // namespace winnow::config
