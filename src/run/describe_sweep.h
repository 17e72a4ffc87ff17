// Produces what `run` and `plan` both say of a sweep before it starts.
#pragma once

#include <optional>
#include <string>

#include "config/sweep.h"
#include "model/trial_store.h"

namespace winnow::run {

/// Counts the trials that a run would add. Returns nothing if the search has no budget.
std::optional<std::int64_t> count_new(const config::Sweep& sweep, const ResumeState& resume_state);
/// Names the parameters that the command would not see without asking for them.
std::optional<std::string> note_on_placeholders(const config::Sweep& sweep);
/// Returns text such as "48 trials, the whole grid".
std::string describe_search(const config::Sweep& sweep);

}  // namespace winnow::run
