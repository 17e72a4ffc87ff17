#include "config/zip.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "config/values.h"

namespace winnow::config {
namespace {

using Columns = std::map<std::size_t, Listed>;  // The keys are the parameters' indices.

Listed column_of(const space::Parameter& parameter, const DocumentNode& definition,
                 const DocumentNode& place) {
  constexpr std::int64_t kMaxRows = 1'000'000;
  if (auto listed = read_listed(definition, parameter.name)) return std::move(*listed);
  if (parameter.expr || parameter.domain.size().value_or(kMaxRows + 1) > kMaxRows) {
    place.fail(quote(parameter.name) +
               " cannot be zipped: it must be a list, or a range of up to a million steps");
  }
  return {parameter.domain.examples(kMaxRows), {}};
}

// The domain's values are row numbers. Equal rows all stand for the first of them.
space::Domain domain_of_rows(const Columns& columns, const DocumentNode& group) {
  std::vector<List> rows(columns.begin()->second.values.size());
  std::vector<double> weights;
  for (const auto& [index, column] : columns) {
    if (!column.weights.empty() && !std::exchange(weights, column.weights).empty()) {
      group.fail("only one list in a group of 'zip' may have weights");
    }
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].push_back(column.values[row]);
  }
  std::map<std::string, std::size_t> firsts;
  List numbers;
  for (const List& row : rows)
    numbers.emplace_back(firsts.emplace(canonical(row), numbers.size()).first->second);
  return space::Domain(numbers, weights);
}

void zip_together(const Columns& columns, const DocumentNode& group,
                  std::vector<space::Parameter>& parameters) {
  const std::size_t leader = columns.begin()->first;
  const std::int64_t length = std::ssize(columns.begin()->second.values);
  std::set<std::string> conditions;
  bool grid = false;
  for (const auto& [index, column] : columns) {
    const space::Parameter& parameter = parameters[index];
    if (std::ssize(column.values) != length) {
      group.fail(fmt::format("{} has {} and {} has {}, so they cannot advance together",
                             quote(parameters[leader].name), count_of(length, "value"),
                             quote(parameter.name), column.values.size()));
    }
    grid = grid || parameter.grid;
    conditions.insert(parameter.when ? parameter.when->text() : "");
  }
  for (const auto& [index, column] : columns) {
    space::Parameter& parameter = parameters[index];
    parameter.zip = {leader, column.values, conditions.size() > 1};
    parameter.grid = grid;
    parameter.domain =
        index == leader ? domain_of_rows(columns, group) : space::Domain(List{Value()});
  }
}

}  // namespace

void apply_zips(const DocumentNode& zips, std::span<const DocumentNode* const> definitions,
                std::vector<space::Parameter>& parameters) {
  if (!zips.is_array() || !std::ranges::all_of(zips.children, &DocumentNode::is_array)) {
    zips.fail(R"('zip' must be a list of groups, such as [["model", "image_size"]])");
  }
  std::vector<std::string> names;
  for (const space::Parameter& parameter : parameters) names.push_back(parameter.name);
  for (const DocumentNode& group : zips.children) {
    if (group.children.size() < 2) group.fail("a group in 'zip' needs two names or more");
    Columns columns;
    for (const DocumentNode& item : group.children) {
      const auto index =
          static_cast<std::size_t>(std::ranges::find(names, item.text()) - names.begin());
      if (index == names.size())
        item.fail("there is no parameter " + quote(item.text()) + suggest(item.text(), names));
      if (parameters[index].zip || columns.contains(index))
        item.fail(quote(item.text()) + " is zipped twice");
      columns.emplace(index, column_of(parameters[index], *definitions[index], item));
    }
    zip_together(columns, group, parameters);
  }
}

}  // namespace winnow::config
