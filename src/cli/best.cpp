// `winnow best`.
#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/load.h"
#include "config/arguments.h"
#include "report/ranking.h"
#include "report/words.h"
#include "space/expression.h"

namespace winnow::cli {
namespace {

class OneRow final : public store::RowSink {
 public:
  void start(const std::vector<std::string>& columns) override { names = columns; }
  void add(const List& row) override {
    for (std::size_t i = 0; i < row.size(); ++i) values.emplace_back(names[i], row[i]);
  }

  std::vector<std::string> names;
  Table values;
};

// Why the requirement does not hold of the trial's row in `results`; nothing if it does.
std::optional<std::string> check(store::Reader& reader, TrialId trial,
                                 const std::string& requirement) {
  OneRow row;
  reader.results({.only = trial}, row);
  const space::Expression expression(requirement, row.names);
  if (expression.holds(row.values)) return std::nullopt;
  std::erase_if(row.values, [&](const auto& entry) {
    return std::ranges::count(expression.uses(), entry.first) == 0;
  });
  return fmt::format("{} does not hold for the best trial, {}{}{}", quote(requirement), trial.value,
                     row.values.empty() ? "" : ", which has ", report::describe_values(row.values));
}

void print(std::span<const store::Ranked> ranking, const std::string& metric, BestFormat format) {
  report::Output out;
  if (format == BestFormat::kJson) {
    List objects;
    for (const store::Ranked& ranked : ranking)
      objects.emplace_back(report::as_object(ranked, metric));
    out.line(to_indented_json(objects));
  } else if (format == BestFormat::kToml) {
    report::print_ranking_as_toml(ranking, metric, out);
  } else if (format == BestFormat::kArgs) {
    for (const store::Ranked& ranked : ranking) {
      const std::vector<std::string> flags = config::as_flags(ranked.params);
      out.line(out.is_terminal() ? report::pasteable(flags) : shell_join(flags));
    }
  } else if (!ranking.empty()) {
    report::print_ranking(ranking, metric, out);
  }
  out.flush();
}

}  // namespace

int execute(const Best& best) {
  store::Reader reader(locate(best.sweep));
  const auto objective = reader.overview().facts.objective;
  if (!objective) {
    throw InputError(
        "this sweep has no objective to rank by; run it with --minimize or --maximize, "
        "or see winnow trials --sort");
  }
  const std::vector<store::Ranked> ranking = reader.best(best.top);
  std::optional<std::string> problem;
  if (ranking.empty()) {
    problem = "no trial has completed with a value of " + quote(objective->metric);
  } else if (best.require) {
    problem = check(reader, ranking[0].trials.front(), *best.require);
  }
  try {
    print(ranking, objective->metric, best.format);
  } catch (const report::OutputClosed&) {
    if (!problem) throw;
  }
  if (problem) throw Error(kExitGaveUp, *problem);
  return kExitFinished;
}

}  // namespace winnow::cli
