#include "studies/sweep_of_study.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/text.h"
#include "config/objectives.h"

namespace winnow::studies {
namespace {

using config::DocumentNode;
using Kind = Distribution::Kind;

Value definition_of(const Distribution& distribution) {
  if (distribution.kind == Kind::kChoice) {
    List choices = distribution.choices;
    for (Value& choice : choices) {
      if (std::isnan(choice.number().value_or(0))) choice = "nan";
    }
    return Table{{"values", std::move(choices)}};
  }
  const bool is_integer = distribution.kind == Kind::kInteger;
  const auto typed = [&](double number) {
    return is_integer ? Value(std::llround(number)) : Value(number);
  };
  const double step = distribution.step.value_or(0);
  if (distribution.high - distribution.low < std::max(step * (1 - 1e-9), 1e-300))
    return Table{{"value", typed(distribution.low)}};
  if (is_integer && distribution.low == 0 && distribution.high == 1)
    return Table{{"values", List{0, 1}}};
  Table range{{"min", typed(distribution.low)}, {"max", typed(distribution.high)}};
  if (distribution.is_log) range.emplace_back("log", true);
  if (step > (is_integer ? 1 : 0)) range.emplace_back("step", typed(step));
  return range;
}

std::string as_name(const std::string& name) {
  const bool is_plain =
      !name.empty() && !is_digit(name[0]) && std::ranges::all_of(name, is_word_char);
  return is_plain ? name : "`" + replace_all(name, "`", "``") + "`";
}

std::string is_one_of(const std::string& name, const List& values) {
  std::vector<std::string> literals;
  std::vector<std::string> tests;
  for (const Value& value : values) {
    if (value.is_null()) {
      tests.push_back(as_name(name) + " is null");
    } else if (value.number() || value.get<bool>() != nullptr) {
      literals.push_back(to_text(value));
    } else {
      literals.push_back("'" + replace_all(to_text(value), "'", "''") + "'");
    }
  }
  if (literals.size() == 1) tests.push_back(as_name(name) + " == " + literals[0]);
  if (literals.size() > 1) tests.push_back(as_name(name) + " in (" + join(literals, ", ") + ")");
  return join(tests, " or ");
}

// Holds the values that a parameter had where another was asked for, and where it was not.
struct Evidence {
  std::set<std::string> with;
  std::set<std::string> without;
  double lowest_with = INFINITY;
  double highest_without = -std::numeric_limits<double>::infinity();
  bool is_ever_missing_with = false;
};

// A trial that did not complete may have ended before it asked.
Evidence gather(const Study& study, const std::string& name, const std::string& parent) {
  Evidence evidence;
  for (const Trial& trial : study.trials) {
    const bool has_it = find(trial.params, name) != nullptr;
    if (trial.state == State::kQueued || (!has_it && trial.state != State::kCompleted)) continue;
    const Value* value = find(trial.params, parent);
    evidence.is_ever_missing_with = evidence.is_ever_missing_with || (has_it && value == nullptr);
    if (value == nullptr) continue;
    (has_it ? evidence.with : evidence.without).insert(canonical(*value));
    const double number = value->number().value_or(0);
    if (has_it) evidence.lowest_with = std::min(evidence.lowest_with, number);
    if (!has_it) evidence.highest_without = std::max(evidence.highest_without, number);
  }
  return evidence;
}

// A value that no trial has tried gets the parameter, since one too many does no harm.
std::optional<std::string> condition_on(const std::string& parent, const Distribution& distribution,
                                        const Evidence& evidence) {
  if (evidence.is_ever_missing_with || evidence.without.empty() || evidence.with.empty())
    return std::nullopt;
  if (distribution.kind == Kind::kInteger && evidence.lowest_with > evidence.highest_without)
    return fmt::format("{} > {}", as_name(parent), std::llround(evidence.highest_without));
  if (distribution.kind != Kind::kChoice ||
      std::ranges::find_first_of(evidence.with, evidence.without) != evidence.with.end())
    return std::nullopt;
  List allowed = distribution.choices;
  std::erase_if(allowed,
                [&](const Value& one) { return evidence.without.contains(canonical(one)); });
  return is_one_of(parent, allowed);
}

// Of the earlier parameters that explain it, a choice is likelier than a number, and an earlier one
// than a later.
std::optional<std::string> find_condition(const Study& study, std::size_t index) {
  const std::string& name = study.distributions[index].first;
  const auto lacks_it = [&](const Trial& trial) {
    return trial.state == State::kCompleted && find(trial.params, name) == nullptr;
  };
  if (std::ranges::none_of(study.trials, lacks_it)) return std::nullopt;
  for (const Kind kind : {Kind::kChoice, Kind::kInteger}) {
    for (const auto& [parent, distribution] : std::span(study.distributions).first(index)) {
      if (distribution.kind != kind) continue;
      if (auto condition = condition_on(parent, distribution, gather(study, name, parent)))
        return condition;
    }
  }
  return std::nullopt;
}

void add_parameters(const Study& study, DocumentNode& document) {
  for (std::size_t i = 0; i < study.distributions.size(); ++i) {
    Table definition = definition_of(study.distributions[i].second).or_empty<Table>();
    const auto condition = find_condition(study, i);
    if (condition) definition.emplace_back("when", *condition);
    DocumentNode node = config::node_of(
        definition.size() == 1 ? definition[0].second : Value(definition), document.origin);
    if (condition) node.comment = "The condition is inferred from the trials.";
    document.set({"params", study.distributions[i].first}, std::move(node));
  }
}

bool is_within(const Value& value, const Distribution& distribution) {
  if (distribution.kind == Kind::kChoice)
    return std::ranges::count(distribution.choices, value) > 0;
  const double number = value.number().value_or(NAN);
  const double steps = distribution.step ? (number - distribution.low) / *distribution.step : 0;
  return number >= distribution.low && number <= distribution.high &&
         std::abs(steps - std::round(steps)) < 1e-9;
}

// Returns the trials that were enqueued and have not run, as far as they lie in the space.
List find_waiting(const Study& study) {
  const auto is_known = [&](const Table::value_type& param) {
    return std::ranges::any_of(study.distributions, [&](const auto& one) {
      return one.first == param.first && is_within(param.second, one.second);
    });
  };
  List waiting;
  for (const Trial& trial : study.trials) {
    if (trial.state == State::kQueued && !trial.params.empty() &&
        std::ranges::all_of(trial.params, is_known))
      waiting.emplace_back(trial.params);
  }
  return waiting;
}

}  // namespace

void describe_as_sweep(const Study& study, const std::string& source, DocumentNode& document) {
  const auto set = [&](const std::vector<std::string>& path, const Value& value,
                       const char* comment) {
    DocumentNode node = config::node_of(value, document.origin);
    node.comment = comment;
    document.set(path, std::move(node));
  };
  const auto count = [&](State state) {
    return std::ranges::count(study.trials, state, &Trial::state);
  };
  if (study.distributions.empty()) document.fail("no trial of the study has a parameter");
  config::set_objectives(study.objectives, document);
  add_parameters(study, document);
  set({"search", "trials"}, study.trials.size(), "This is as many as the study has.");
  if (count(State::kCompleted) > 0) set({"search", "learn_from"}, List{source}, "");
  if (const List waiting = find_waiting(study); !waiting.empty())
    set({"search", "first"}, waiting, "These were waiting in the study.");
  if (std::ranges::any_of(study.trials,
                          [](auto& one) { return one.state == State::kPruned && one.last_report; }))
    set({"early_stop", "type"}, "auto", "");
}

}  // namespace winnow::studies
