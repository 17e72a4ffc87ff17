#include "html/trial_panels.h"

#include <set>

#include "html/document.h"
#include "html/short_number.h"
#include "terminal/reproduce_command.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostBytes = 4'000'000;
constexpr std::int64_t kMostPoints = 40;

List curve_of(const SweepResults& sweep, TrialId trial) {
  List points;
  if (sweep.objectives().empty()) return points;
  bool thinned = false;
  const auto curves =
      sweep.reader().curves({&trial, 1}, sweep.objectives()[0].metric, kMostPoints, thinned);
  for (const auto [step, value] : curves[0])
    points.emplace_back(List{short_number(step), short_number(value)});
  return points;
}

}  // namespace

Table make_panels(const SweepResults& sweep, std::span<const TrialId> trials) {
  Table panels;
  std::set<TrialId> done;
  std::size_t bytes = 0;
  for (const TrialId id : trials) {
    if (bytes > kMostBytes) break;
    if (!done.insert(id).second) continue;
    const Value trial = sweep.reader().trial(id);
    Table panel{{"reason", trial["reason"]},
                {"detail", trial["detail"]},
                {"attempts", trial["attempts"].or_empty<List>().size()},
                {"node", trial["node"]},
                {"code", trial["code_version"]},
                {"curve", curve_of(sweep, id)},
                {"command", terminal::reproduce(trial, sweep.reader().paths().folder)}};
    bytes += as_script_data(panel).size();
    panels.emplace_back(std::to_string(id.value), std::move(panel));
  }
  return panels;
}

}  // namespace winnow::html
