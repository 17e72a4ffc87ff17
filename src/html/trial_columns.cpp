#include "html/trial_columns.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/prefix.h"
#include "base/text.h"
#include "html/short_number.h"
#include "model/spread.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostMetrics = 12;
constexpr std::size_t kLongestText = 200;

using Cells = std::vector<const Value*>;

std::string level_of(const Value& value) {
  std::string text = to_text(value);
  if (text.size() <= kLongestText) return text;
  return std::string(utf8_prefix(text, kLongestText)) + "…";
}

// JavaScript would round a larger integer.
bool is_drawable(const Value* value) {
  return value == nullptr ||
         (std::isfinite(value->number().value_or(NAN)) &&
          std::abs(static_cast<double>(value->or_empty<std::int64_t>())) < 0x1p53);
}

Table parameter_column(const insight::ParameterInfo& parameter, const Cells& cells) {
  Table column{{"name", parameter.name}, {"kind", "parameter"}, {"log", parameter.log}};
  List values;
  if (std::ranges::all_of(cells, is_drawable)) {
    for (const Value* cell : cells) values.push_back(cell != nullptr ? *cell : Value());
  } else {
    // Numbers come first, in numeric order.
    const auto key_of = [](const Value& value) {
      return std::tuple(!value.number(), value.number().value_or(0), level_of(value));
    };
    std::map<std::tuple<bool, double, std::string>, std::size_t> positions;
    for (const Value* cell : cells) {
      if (cell != nullptr) positions[key_of(*cell)];
    }
    List levels;
    for (auto& [key, position] : positions) {
      position = levels.size();
      levels.emplace_back(std::get<std::string>(key));
    }
    for (const Value* cell : cells)
      values.push_back(cell != nullptr ? Value(positions[key_of(*cell)]) : Value());
    column.emplace_back("levels", std::move(levels));
  }
  column.emplace_back("values", std::move(values));
  return column;
}

// Includes the parameters of earlier definitions, which finished trials may still have.
std::vector<insight::ParameterInfo> parameters_of(const SweepResults& sweep,
                                                  std::span<const store::TrialDetails> rows) {
  std::vector<insight::ParameterInfo> parameters = sweep.parameters();
  std::set<std::string> known(sweep.report_data().metadata.params.begin(),
                              sweep.report_data().metadata.params.end());
  for (const store::TrialDetails& row : rows) {
    for (const auto& [name, value] : row.params) {
      if (known.insert(name).second) parameters.push_back({name});
    }
  }
  return parameters;
}

std::vector<std::string> other_metrics(const SweepResults& sweep,
                                       std::span<const store::TrialDetails> rows) {
  std::vector<std::string> names;
  for (const store::TrialDetails& row : rows) {
    for (const auto& [name, value] : row.metrics) {
      if (names.size() == kMostMetrics) return names;
      if (std::ranges::count(names, name) +
              std::ranges::count(sweep.objectives(), name, &Objective::metric) ==
          0)
        names.push_back(name);
    }
  }
  return names;
}

// Returns each configuration's mean over its completed repeats.
std::map<ConfigId, double> means_of(const SweepResults& sweep, std::size_t objective) {
  std::map<ConfigId, std::vector<double>> values;
  for (const TrialId trial : sweep.select([&](TrialId one) { return sweep.has_result(one); }))
    values[sweep.report_data().configs[SweepResults::position_of(trial)]].push_back(
        sweep.value_of(trial, objective));
  std::map<ConfigId, double> means;
  for (auto& [config, repeats] : values) means[config] = spread_of(std::move(repeats)).mean;
  return means;
}

}  // namespace

List make_columns(const SweepResults& sweep, const SweepResults::Trials& trials,
                  const Timeline& timeline) {
  using Row = store::TrialDetails;
  const std::vector<Row> rows = sweep.reader().details(trials);
  List columns;
  const auto add = [&](const std::string& name, const char* kind, auto value_of) {
    List values;
    for (const Row& row : rows) values.emplace_back(value_of(row));
    columns.emplace_back(Table{{"name", name}, {"kind", kind}, {"values", std::move(values)}});
  };
  add("trial", "id", [](const Row& row) { return row.trial.value; });
  List states = Value::list_of(kNames<State>).or_empty<List>();
  states.emplace_back("outside the space");
  add("state", "state", [&](const Row& row) {
    return sweep.is_counted(row.trial) ? static_cast<std::size_t>(sweep.state_of(row.trial))
                                       : states.size() - 1;
  });
  columns.back().get<Table>()->emplace_back("levels", states);
  for (std::size_t i = 0; i < sweep.objectives().size(); ++i) {
    add(sweep.objectives()[i].metric, "objective",
        [&](const Row& row) { return sweep.value_of(row.trial, i); });
  }
  for (std::size_t i = 0; i < sweep.objectives().size() && sweep.common_step(); ++i) {
    columns.emplace_back(Table{{"name", sweep.objectives()[i].metric},
                               {"kind", "at_common_step"},
                               {"values", short_numbers(sweep.comparable(trials, i))}});
  }
  for (std::size_t i = 0; i < sweep.objectives().size() && sweep.report_data().metadata.repeats > 1;
       ++i) {
    const std::map<ConfigId, double> means = means_of(sweep, i);
    add(sweep.objectives()[i].metric, "mean", [&](const Row& row) {
      const ConfigId config = sweep.report_data().configs[SweepResults::position_of(row.trial)];
      return sweep.has_result(row.trial) ? Value(means.at(config)) : Value();
    });
  }
  for (const insight::ParameterInfo& parameter : parameters_of(sweep, rows)) {
    Cells cells;
    for (const Row& row : rows) cells.push_back(find(row.params, parameter.name));
    columns.emplace_back(parameter_column(parameter, cells));
  }
  for (const std::string& name : other_metrics(sweep, rows)) {
    add(name, "metric", [&](const Row& row) {
      const Value* value = find(row.metrics, name);
      return short_number(value != nullptr ? value->number().value_or(NAN) : NAN);
    });
  }
  add("duration_s", "duration",
      [](const Row& row) { return short_number(row.duration.number().value_or(NAN)); });
  if (std::ranges::any_of(rows, [](const Row& row) { return row.gpu_memory.has_value(); })) {
    add("gpu_memory_GiB", "gpu",
        [](const Row& row) { return short_number(row.gpu_memory.value_or(NAN) / kGiB); });
    add("gpu_use", "gpu", [](const Row& row) { return short_number(row.gpu_use.value_or(NAN)); });
  }
  add("end", "end", [&](const Row& row) {
    return short_number(timeline.ends[SweepResults::position_of(row.trial)]);
  });
  return columns;
}

}  // namespace winnow::html
