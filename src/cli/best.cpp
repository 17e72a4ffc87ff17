// `winnow best` prints the best configurations, or the importance of each parameter.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/arguments.h"
#include "html/sweep_results.h"
#include "model/spread.h"
#include "run/locate_sweep.h"
#include "space/expression.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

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

// Merges the configuration's rows of `results` into one, with the mean of each float.
OneRow mean_row(store::Reader& reader, const store::Ranked& ranked) {
  std::vector<OneRow> rows(ranked.trials.size());
  for (std::size_t i = 0; i < rows.size(); ++i) reader.results({.only = ranked.trials[i]}, rows[i]);
  OneRow first = rows[0];
  for (auto& [name, mean] : first.values) {
    std::vector<double> values;
    for (const OneRow& row : rows) {
      const Value* value = find(row.values, name);
      if (value != nullptr && value->get<double>() != nullptr)
        values.push_back(value->or_empty<double>());
    }
    if (!values.empty()) mean = spread_of(values).mean;
  }
  return first;
}

// Says why the requirement does not hold for the configuration, or returns nothing if it does.
std::optional<std::string> explain_unmet(store::Reader& reader, const store::Ranked& ranked,
                                         const std::string& requirement) {
  OneRow row = mean_row(reader, ranked);
  const space::Expression expression(requirement, row.names);
  if (expression.holds(row.values)) return std::nullopt;
  std::erase_if(row.values, [&](const auto& entry) {
    return std::ranges::count(expression.uses(), entry.first) == 0;
  });
  return fmt::format("{} does not hold for the best trial, {}{}{}", quote(requirement),
                     ranked.trials[0].value, row.values.empty() ? "" : ", which has ",
                     terminal::describe_values(row.values));
}

void print(std::span<const store::Ranked> ranking, BestFormat format,
           const store::RunMetadata& metadata, const std::string& directory) {
  terminal::Output out;
  if (format == BestFormat::kJson) {
    List objects;
    for (const store::Ranked& ranked : ranking) objects.emplace_back(terminal::as_object(ranked));
    out.line(to_indented_json(objects));
  } else if (format == BestFormat::kToml) {
    terminal::print_ranking_as_toml(ranking, out);
  } else if (format == BestFormat::kArgs || format == BestFormat::kHydra) {
    const auto write = format == BestFormat::kArgs ? config::as_flags : config::as_hydra;
    for (const store::Ranked& ranked : ranking) {
      const std::vector<std::string> flags =
          write(ranked.params, config::spellings_from(metadata.spellings));
      out.line(out.is_terminal() ? terminal::pasteable(flags) : shell_join(flags));
    }
  } else if (format == BestFormat::kDir) {
    for (const store::Ranked& ranked : ranking) {
      const std::string folder = terminal::folder_of(ranked, directory);
      out.line(out.is_terminal() ? printable(folder) : folder);
    }
  } else {
    terminal::print_ranking(ranking, out);
  }
  out.flush();
}

void print_importance(store::Reader& reader, BestFormat format) {
  if (format != BestFormat::kTable && format != BestFormat::kJson)
    throw InputError("--importance has the formats table and json");
  const html::SweepResults sweep(reader, false);
  std::vector<List> rows;
  for (std::size_t i = 0; i < sweep.objectives().size(); ++i) {
    const std::string& metric = sweep.objectives()[i].metric;
    const insight::Importance importance = sweep.importance(i);
    if (importance.results < insight::kFewestResults) {
      throw Error(kExitGaveUp,
                  fmt::format("importance needs {} trials with a value of {}, and there are {}",
                              insight::kFewestResults, quote(metric), importance.results));
    }
    if (importance.shares.empty())
      throw Error(kExitGaveUp, "no parameter varies between the trials");
    if (!importance.is_reliable())
      terminal::say("warning: the parameters predict " + quote(metric) +
                    " poorly, so these shares are uncertain");
    if (const auto step = sweep.common_step(); step && i == 0 && format == BestFormat::kTable)
      terminal::say(
          fmt::format("some trials were stopped early, so all are compared at step {}", *step));
    for (const auto& share : importance.shares)
      rows.push_back({metric, share.parameter, std::round(share.main_effect * 1e4) / 1e4});
  }
  terminal::Output out;
  const auto writer = terminal::make_row_writer(
      format == BestFormat::kJson ? terminal::RowFormat::kJson : terminal::RowFormat::kTable, out);
  writer->start({"objective", "parameter", "importance"});
  for (const List& row : rows) writer->add(row);
  writer->finish();
  out.flush();
}

}  // namespace

int execute(const Best& best) {
  store::Reader reader(run::locate(best.sweep));
  const store::RunMetadata metadata = reader.overview().metadata;
  if (metadata.objectives.empty()) {
    throw InputError(
        "this sweep has no objective to rank by; run it with --minimize or --maximize, "
        "or see winnow trials --sort");
  }
  if (best.importance) {
    print_importance(reader, best.format);
    return kExitFinished;
  }
  const std::vector<store::Ranked> ranking = reader.best(best.top, best.all);
  const auto outside = best.all ? std::nullopt : reader.better_outside();
  std::optional<std::string> problem;
  if (ranking.empty() && outside) {
    problem = "no trial in the space has completed; for those from before an edit, pass --all";
  } else if (ranking.empty() && metadata.requirement) {
    problem = "no configuration has completed and met " + quote(metadata.requirement->text());
  } else if (ranking.empty()) {
    problem = metadata.repeats > 1 ? "no configuration has completed all its repeats"
                                   : "no trial has completed with a value of " +
                                         quote(metadata.objectives.back().metric);
  } else if (best.require) {
    const std::vector<store::Ranked> winners = reader.best(std::nullopt, best.all);
    const auto meets = [&](const store::Ranked& one) {
      return !explain_unmet(reader, one, *best.require);
    };
    if (winners.size() == 1) {
      problem = explain_unmet(reader, winners[0], *best.require);
    } else if (std::ranges::none_of(winners, meets)) {
      problem = quote(*best.require) + " holds for no configuration in the Pareto set";
    }
  }
  try {
    print(ranking, best.format, metadata, reader.paths().folder);
  } catch (const terminal::OutputClosed&) {
    if (!problem) throw;
  }
  if (problem) throw Error(kExitGaveUp, *problem);
  if (best.format == BestFormat::kTable) {
    for (const std::string& line : terminal::describe_race(ranking[0])) terminal::say(line);
  }
  if (outside && best.format == BestFormat::kTable)
    terminal::say(terminal::describe_better_outside(*outside));
  return kExitFinished;
}

}  // namespace winnow::cli
