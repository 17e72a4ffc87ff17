// `winnow compare` sets sweeps side by side.
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "html/comparison.h"
#include "run/locate_sweep.h"

namespace winnow::cli {

int execute(const Compare& compare) {
  if (compare.sweeps.size() < 2)
    throw InputError("name two or more sweeps, as in winnow compare old new");
  List summaries;
  for (const std::string& name : compare.sweeps) {
    store::Reader reader(run::locate(name));
    summaries.emplace_back(html::summarize_sweep(reader));
  }
  terminal::Output out;
  if (compare.json) {
    out.line(to_indented_json(summaries));
    out.flush();
    return kExitFinished;
  }
  const html::Comparison comparison = html::compare_sweeps(summaries);
  const auto table = terminal::make_row_writer(terminal::RowFormat::kTable, out);
  table->start(comparison.rows[0]);
  for (const auto& row : std::span(comparison.rows).subspan(1))
    table->add(List(row.begin(), row.end()));
  table->finish();
  if (!comparison.verdict.empty()) out.line("\n" + printable(comparison.verdict));
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
