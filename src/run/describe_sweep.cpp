#include "run/describe_sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "driver/stop_rules.h"

namespace winnow::run {
namespace {

std::string describe_limits(const config::Sweep& sweep) {
  const search::Settings& search = sweep.search;
  std::string text;
  if (sweep.early_stop && sweep.early_stop->rule == search::Rule::kAuto) {
    text += ", stopped early and resumed as their curves suggest";
  } else if (sweep.early_stop) {
    text += fmt::format(", stopped early by {}", name_of(sweep.early_stop->rule));
  }
  if (search.trainings)
    text += fmt::format(", for the steps of {}",
                        count_of(std::llround(*search.trainings), "full training"));
  if (search.budget == search::kEndless && sweep.ends_at_target)
    text += ", until the target is reached";
  return search.time ? text + ", for at most " + format_duration(*search.time) : text;
}

}  // namespace

std::optional<std::int64_t> count_new(const config::Sweep& sweep, const ResumeState& resume_state) {
  if (!driver::has_work(sweep, resume_state)) return 0;
  if (resume_state.used_up) return std::ssize(resume_state.pending_repeats);
  if (sweep.search.budget == search::kEndless || sweep.search.trainings) return std::nullopt;
  return count_trials(std::max<std::int64_t>(sweep.search.configs() - resume_state.budget_used, 0),
                      sweep.search.repeats, std::ssize(resume_state.pending_repeats));
}

std::optional<std::string> note_on_placeholders(const config::Sweep& sweep) {
  std::vector<std::string> names = sweep.command.unpassed_params(sweep.space);
  if (names.empty()) return std::nullopt;
  for (std::string& name : names) name = quote(name);
  return fmt::format(
      "note: no placeholder such as {{@flags}} carries {}, so trials find {} only in "
      "$WINNOW_PARAMS",
      join(names, ", "), names.size() > 1 ? "them" : "it");
}

std::string describe_search(const config::Sweep& sweep) {
  const search::Settings& search = sweep.search;
  const auto size = sweep.space.size();
  const std::string about = sweep.space.grid_counter().is_exact() ? "" : "at most ";
  const std::string noun = search.repeats > 1 ? "configuration" : "trial";
  std::string text = search.budget == search::kEndless ? noun + "s" : count_of(search.budget, noun);
  if (search.budget == size) text.insert(0, search.trainings ? "at most " : about);
  if (search.repeats > 1) text += " of " + count_of(search.repeats, "trial") + " each";
  if (search.method != search::Method::kGrid) {
    text += search.method == search::Method::kRandom
                ? " drawn at random"
                : fmt::format(" chosen by {}{}", name_of(search.method),
                              search.automatic ? " (auto)" : "");
    if (size) text += " from " + about + count_of(*size, "point");
  } else if (search.budget == size) {
    text += search.shuffle ? ", the whole grid, shuffled" : ", the whole grid";
  } else {
    text += search.shuffle ? " from the shuffled grid" : " from the start of the grid";
  }
  if (search.baseline) text.insert(0, "the baseline, then ");
  if (!search.earlier.empty())
    text += ", learning from " + count_of(std::ssize(search.earlier), "earlier sweep");
  return text + describe_limits(sweep);
}

}  // namespace winnow::run
