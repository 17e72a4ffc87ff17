#include "space/space.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "space/grid.h"

namespace winnow::space {
namespace {

// A constraint is tested once all the parameters that it names are set. It is also tested earlier,
// wherever some of them may already decide it.
std::vector<Parameter> attach_constraints(std::vector<Parameter> parameters,
                                          const std::vector<Expression>& constraints) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  std::vector<Expression> parts;
  for (const Expression& constraint : constraints) {
    for (const std::string& text : constraint.conjuncts()) parts.emplace_back(text, names);
  }
  for (const Expression& constraint : parts) {
    std::vector<std::size_t> places = constraint.positions();
    if (places.empty()) places = {0};
    if (constraint.sees_nulls()) places = {std::ranges::max(places)};
    for (const std::size_t place : places) parameters.at(place).checks.push_back(constraint);
  }
  return parameters;
}

}  // namespace

Digest key_of(const Configuration& configuration) {
  return Digest::of(canonical(configuration));
}

Space::Space(std::vector<Parameter> parameters, const std::vector<Expression>& constraints)
    : parameters_(attach_constraints(std::move(parameters), constraints)), counter_(parameters_) {}

std::vector<std::string> Space::names() const {
  std::vector<std::string> all;
  all.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) all.push_back(parameter.name);
  return all;
}

const Parameter* Space::continuous() const {
  if (size()) return nullptr;
  const auto found =
      std::ranges::find_if(parameters_, [](const Parameter& one) { return !one.domain.size(); });
  return found != parameters_.end() ? &*found : nullptr;
}

Candidate Space::build(const Chooser& choose) const {
  ConfigurationBuilder builder(parameters_);
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    if (const Expression* excluding = builder.set(builder.seek(index) ? choose(index) : Value())) {
      return {builder.configuration(), excluding};
    }
  }
  return {builder.configuration()};
}

Candidate Space::build(const Digits& digits, const Chooser& choose) const {
  return build([&](std::size_t index) {
    return digits[index] == GridCounter::kOpen ? choose(index)
                                               : parameters_[index].domain.at(digits[index]);
  });
}

Candidate Space::sample(std::int64_t seed, std::int64_t index) const {
  std::vector<double> shares;
  while (shares.size() < counter_.sparse_groups()) {
    shares.push_back(Random(seed, "@group " + std::to_string(shares.size()), index).unit());
  }
  return build(counter_.choose_boxes(shares), [&](std::size_t position) {
    Random random(seed, parameters_[position].name, index);
    return parameters_[position].domain.sample(random);
  });
}

List Space::choices_for(std::size_t index, const Table& values) const {
  const Parameter& parameter = parameters_[index];
  if (!parameter.zip) {
    const Value* given = find(values, parameter.name);
    const auto own = given != nullptr ? parameter.domain.find(*given) : std::nullopt;
    return own ? List{own.value_or(Value())} : List();
  }
  List rows = parameter.domain.examples(parameter.domain.size().value_or(0));
  for (const Parameter& member : parameters_) {
    const Value* given =
        member.zip && member.zip->leader == index ? find(values, member.name) : nullptr;
    if (given == nullptr) continue;
    std::erase_if(rows, [&, wanted = canonical(*given)](const Value& row) {
      return canonical(
                 member.zip->column[static_cast<std::size_t>(row.or_empty<std::int64_t>())]) !=
             wanted;
    });
  }
  return rows;
}

bool Space::contains(const Configuration& configuration) const {
  ConfigurationBuilder builder(parameters_);
  bool has_derived = false;  // Some value was not taken from the configuration itself.
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const List choices = builder.seek(index) ? choices_for(index, configuration) : List{Value()};
    if (choices.empty() || builder.set(choices[0]) != nullptr) return false;
    has_derived = has_derived || parameters_[index].expr || parameters_[index].zip;
  }
  if (has_derived) return canonical(builder.configuration()) == canonical(configuration);
  return builder.configuration().size() == configuration.size();
}

bool Space::may_meet(const Expression& condition) const {
  return parameters_.empty() || Space(parameters_, {condition}).size() != 0;
}

Table Space::stratum_of(const Configuration& configuration) const {
  Table stratum;
  for (const Parameter& parameter : parameters_) {
    const Value* value = parameter.grid ? find(configuration, parameter.name) : nullptr;
    if (value != nullptr) stratum.emplace_back(parameter.name, *value);
  }
  return stratum;
}

std::vector<Table> Space::strata(std::size_t most) const {
  std::vector<Parameter> marked = parameters_;
  for (Parameter& parameter : marked) {
    parameter.checks.clear();
    if (!parameter.grid && !parameter.is_constant())
      parameter = {parameter.name, Domain(List{Value()})};
  }
  const Space outer(std::move(marked));
  std::vector<Table> all;
  std::set<std::string> seen;
  for (Grid grid(outer); all.size() < most;) {
    const auto point = grid.next();
    if (!point) break;
    Table stratum = stratum_of(point->params);
    if (seen.insert(canonical(stratum)).second) all.push_back(std::move(stratum));
  }
  return all;
}

Space Space::narrowed(const Table& values) const {
  std::vector<Parameter> fewer = parameters_;
  for (const Parameter& parameter : parameters_) {
    if (parameter.expr || find(values, parameter.name) == nullptr) continue;
    const auto index = parameter.zip ? parameter.zip->leader
                                     : static_cast<std::size_t>(&parameter - parameters_.data());
    fewer[index].domain = Domain(choices_for(index, values));
  }
  return Space(std::move(fewer));
}

Space Space::reduced_to(std::span<const std::string> names, std::int64_t most, bool& whole) const {
  const std::vector<std::size_t> groups = find_groups(parameters_);
  std::set<std::size_t> wanted;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (std::ranges::count(names, parameters_[index].name) > 0) wanted.insert(groups[index]);
  }
  whole = true;
  std::vector<Parameter> fewer;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const Parameter& parameter = parameters_[index];
    if (!wanted.contains(groups[index])) {
      fewer.push_back({parameter.name, Domain(List{Value()})});
      continue;
    }
    const List values = parameter.domain.examples(most);
    whole = whole && parameter.domain.size() == std::ssize(values);
    fewer.emplace_back(parameter).domain = Domain(values);
  }
  return Space(std::move(fewer));
}

std::string Space::signature() const {
  Table domains;
  for (const Parameter& parameter : parameters_) {
    std::string text = parameter.domain.signature();
    if (parameter.when) text.append("\nwhen ").append(parameter.when->text());
    if (parameter.expr) text.append("\nexpr ").append(parameter.expr->text());
    if (parameter.grid) text += "\ngrid";
    if (parameter.zip) text += to_json(List{parameter.zip->leader, parameter.zip->column});
    for (const Expression& check : parameter.checks) text.append("\ncheck ").append(check.text());
    domains.emplace_back(parameter.name, std::move(text));
  }
  return Digest::of(to_json(domains)).hex();
}

}  // namespace winnow::space
