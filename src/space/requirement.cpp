#include "space/requirement.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace winnow::space {
namespace {

std::optional<Expression> excess_of(const std::string& condition,
                                    std::span<const std::string> names) {
  const std::optional<Translation::Inequality> sides = translate(condition, names).inequality;
  if (!sides) return std::nullopt;
  return Expression("(" + sides->lower + ") - (" + sides->higher + ")", names);
}

Value evaluate_or_null(const Expression& expression, const Table& values) {
  try {
    return expression.evaluate(values);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

Requirement::Requirement(std::string_view text, std::span<const std::string> params)
    : names_(find_names(text, params)), whole_(text, names_) {
  if (!translate(text, names_).is_condition)
    throw InputError(quote(text) + " is not a condition, such as 'latency < 20'");
  for (const std::string& name : names_) {
    if (std::ranges::count(params, name) == 0) metrics_.push_back(name);
  }
  for (const std::string& part : whole_.conjuncts())
    parts_.push_back({Expression(part, names_), excess_of(part, names_)});
}

Table Requirement::values_of(const Table& params, const Table& metrics) const {
  Table values;
  for (const std::string& name : names_) {
    const Value* value = find(std::ranges::count(metrics_, name) > 0 ? metrics : params, name);
    if (value != nullptr && !std::isnan(value->number().value_or(0)))
      values.emplace_back(name, *value);
  }
  return values;
}

bool Requirement::holds(const Table& params, const Table& metrics) const {
  return evaluate_or_null(whole_, values_of(params, metrics)) == true;
}

std::vector<double> Requirement::excesses(const Table& params, const Table& metrics) const {
  const Table values = values_of(params, metrics);
  std::vector<double> all;
  for (const Part& part : parts_) {
    const Value value = evaluate_or_null(part.excess.value_or(part.condition), values);
    const double of_condition = value == true ? -1 : 1;
    all.push_back(value.is_null() || part.excess ? value.number().value_or(NAN) : of_condition);
  }
  return all;
}

}  // namespace winnow::space
