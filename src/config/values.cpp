#include "config/values.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace winnow::config {
namespace {

std::vector<double> read_weights(const DocumentNode& node, std::size_t count) {
  if (!node.is_array() || node.children.size() != count) {
    node.fail("'weights' must be a list of " +
              count_of(static_cast<std::int64_t>(count), "number") + ", one for each value");
  }
  std::vector<double> weights;
  for (const DocumentNode& item : node.children) {
    weights.push_back(item.real());
    if (!(weights.back() >= 0 && weights.back() <= 1e100))
      item.fail("a weight must be 0 or more, and finite");
  }
  if (std::ranges::max(weights) == 0) node.fail("every weight is 0, so there is nothing to try");
  return weights;
}

bool holds_integers(const DocumentNode& node, const std::string& name, const space::Range& range) {
  if (!range.round.is_null() && node.find("type") == nullptr)
    return range.round.get<double>() == nullptr;
  if (const DocumentNode* type = node.find("type")) {
    return type->one_of(std::to_array<std::string_view>({"int", "float"})) == 0;
  }
  if (range.step.is_null() && !(range.mean.is_null() && range.alpha.is_null())) return false;
  if (range.min == Value(0) && range.max == Value(1) && range.step.is_null()) {
    node.fail(quote(name) +
              " from 0 to 1 could be two integers or any fraction; write 0.0 and 1.0 for "
              "fractions, or give a step or a type");
  }
  return range.min.get<double>() == nullptr && range.max.get<double>() == nullptr &&
         range.step.get<double>() == nullptr;
}

}  // namespace

Value read_value(const DocumentNode& node) {
  if (node.is_scalar()) {
    if (std::isnan(node.scalar.number().value_or(0))) {
      node.fail("nan equals nothing, so it cannot identify a configuration; write \"nan\" as text");
    }
    return node.scalar;
  }
  if (node.children.size() == 1 && node.find("null") != nullptr && node.children[0].scalar == true)
    return {};
  List list;
  Table table;
  for (const DocumentNode& child : node.children) {
    if (node.is_table()) {
      table.emplace_back(child.key, read_value(child));
    } else {
      list.push_back(read_value(child));
    }
  }
  return node.is_table() ? Value(std::move(table)) : Value(std::move(list));
}

std::optional<Listed> read_listed(const DocumentNode& definition, const std::string& name) {
  const DocumentNode* values = definition.is_array() ? &definition : definition.find("values");
  if (values == nullptr) return std::nullopt;
  if (!values->is_array()) values->fail("'values' must be a list");
  if (values->children.empty())
    values->fail(quote(name) + " is an empty list, so there is nothing to try");
  Listed listed{read_value(*values).or_empty<List>(), {}};
  if (const DocumentNode* weights = definition.find("weights"))
    listed.weights = read_weights(*weights, listed.values.size());
  return listed;
}

space::Domain read_range(const DocumentNode& definition, const std::string& name) {
  const auto number = [&](std::string_view key) {
    const DocumentNode* node = definition.find(key);
    return node != nullptr ? node->number() : Value();
  };
  space::Range range{.min = number("min"),
                     .max = number("max"),
                     .step = number("step"),
                     .mean = number("mean"),
                     .deviation = number("std"),
                     .alpha = number("alpha"),
                     .beta = number("beta"),
                     .round = number("round")};
  if (range.alpha.is_null() != range.beta.is_null())
    definition.fail(quote(name) + " needs both 'alpha' and 'beta'");
  if (!range.alpha.is_null()) {
    definition.allow_keys("for a beta distribution", {"alpha", "beta", "round", "when", "grid"});
    range.min = 0.0;
    range.max = 1.0;
  }
  if (range.mean.is_null() != range.deviation.is_null())
    definition.fail(quote(name) + " needs both 'mean' and 'std'");
  if (range.mean.is_null() && (range.min.is_null() || range.max.is_null())) {
    definition.fail(quote(name) +
                    " needs 'min' and 'max', or 'mean' and 'std', or 'values', 'value' or 'expr'");
  }
  if (const DocumentNode* log = definition.find("log")) range.log = log->flag();
  range.integer = holds_integers(definition, name, range);
  return definition.with_origin([&] { return space::Domain(range); }, quote(name) + ": ");
}

}  // namespace winnow::config
