#include "studies/optuna.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow::studies {
namespace {

using Kind = Distribution::Kind;

constexpr std::size_t kMostParameters = 1000;
constexpr std::size_t kLongestText = 1000;

// Before Optuna 3, names such as IntLogUniformDistribution said what the attributes now do.
Distribution parse_distribution(const std::string& json) {
  const Value object = parse_json(json).value_or(Value());
  const auto& name = object["name"].or_empty<std::string>();
  const Value& attributes = object["attributes"];
  if (name == "CategoricalDistribution" && !attributes["choices"].or_empty<List>().empty())
    return {.kind = Kind::kChoice, .choices = attributes["choices"].or_empty<List>()};
  const double low = attributes["low"].number().value_or(NAN);
  const double high = attributes["high"].number().value_or(NAN);
  if (!name.ends_with("Distribution") || !std::isfinite(low) || !std::isfinite(high))
    throw InputError(quote(json) + " is not one of Optuna's distributions");
  return {name.starts_with("Int") ? Kind::kInteger : Kind::kFloat, low, high,
          attributes["log"] == true || name.find("Log") != std::string::npos,
          attributes[attributes["q"].is_null() ? "step" : "q"].number()};
}

Value decode(const std::string& name, const Value& stored, const Distribution& distribution) {
  const double number = stored.number().value_or(NAN);
  if (distribution.kind == Kind::kFloat && std::isfinite(number)) return number;
  const auto integer = exact_integer(number);
  if (distribution.kind == Kind::kInteger && integer) return *integer;
  if (distribution.kind == Kind::kChoice && integer && *integer >= 0 &&
      *integer < std::ssize(distribution.choices))
    return distribution.choices[static_cast<std::size_t>(*integer)];
  throw InputError(fmt::format("{} cannot be a value of {}", quote(to_text(stored)), quote(name)));
}

// Returns false if the two cannot be of one parameter.
bool widen(Distribution& all, const Distribution& one) {
  if (all.kind != one.kind || all.is_log != one.is_log ||
      canonical(all.choices) != canonical(one.choices))
    return false;
  const double offset = all.step ? (all.low - one.low) / *all.step : 0;
  if (all.step != one.step || std::abs(offset - std::round(offset)) > 1e-9) all.step.reset();
  all.low = std::min(all.low, one.low);
  all.high = std::max(all.high, one.high);
  return true;
}

}  // namespace

std::size_t choose_study(std::span<const std::string> names,
                         const std::optional<std::string>& name) {
  if (names.empty()) throw InputError("it holds no study");
  const auto found = name ? std::ranges::find(names, *name) : names.begin();
  if (found != names.end() && (name || names.size() == 1))
    return static_cast<std::size_t>(found - names.begin());
  constexpr std::size_t kMostNamed = 20;
  throw InputError(fmt::format(
      "{}; after the file's name and a colon, put one of {}",
      name ? "it has no study " + quote(*name) : fmt::format("it holds {} studies", names.size()),
      printable(join(names.first(std::min(names.size(), kMostNamed)), ", "))));
}

StudyBuilder::StudyBuilder(std::string name, std::span<const Goal> goals, std::size_t& values)
    : study_{std::move(name)}, values_(&values) {
  for (const Goal goal : goals) {
    const std::size_t index = study_.objectives.size();
    study_.objectives.push_back(
        {goals.size() == 1 ? "value" : fmt::format("values_{}", index), goal});
  }
  count_values(1 + goals.size());
}

void StudyBuilder::count_values(std::size_t count) {
  *values_ += count;
  if (*values_ > kMostValues) throw InputError("it has over " + count_of(kMostValues, "value"));
}

std::size_t StudyBuilder::add_trial(State state) {
  if (study_.trials.size() == kMostTrials)
    throw InputError("a study may have " + count_of(kMostTrials, "trial") + " at most");
  count_values(1 + study_.objectives.size());
  study_.trials.push_back({study_.trials.size(), state});
  return study_.trials.size() - 1;
}

void StudyBuilder::set_param(Trial& trial, const std::string& name, const Value& stored,
                             const std::string& distribution_json) {
  if (parsed_.size() > kMostParameters || distribution_json.size() > 10 * kLongestText)
    parsed_.clear();
  auto parsed = parsed_.find(distribution_json);
  if (parsed == parsed_.end())
    parsed = parsed_.emplace(distribution_json, parse_distribution(distribution_json)).first;
  const Distribution& distribution = parsed->second;
  const auto [position, is_new] = positions_.try_emplace(name, positions_.size());
  if (positions_.size() > kMostParameters || name.size() > kLongestText)
    throw InputError("a study may have 1,000 parameters, with names of 1,000 bytes, at most");
  if (is_new) {
    count_values(distribution.choices.size());
    study_.distributions.emplace_back(name, distribution);
  }
  if (!widen(study_.distributions[position->second].second, distribution)) return;
  Value value = decode(name, stored, distribution);
  count_values(1 + ((name.size() + to_text(value).size()) / 100));
  std::erase_if(trial.params, [&](const auto& entry) { return entry.first == name; });
  trial.params.emplace_back(name, std::move(value));
}

void StudyBuilder::set_study_attribute(const std::string& key, const Value& value) {
  const List& names = value.or_empty<List>();
  if (key != "study:metric_names" || names.size() != study_.objectives.size()) return;
  for (std::size_t i = 0; i < names.size(); ++i) study_.objectives[i].metric = to_text(names[i]);
}

void StudyBuilder::set_trial_attribute(Trial& trial, const std::string& key, const Value& value) {
  if (key == "fixed_params" && trial.state == State::kQueued) {
    count_values(to_json(value).size() / 10);
    trial.params = value.or_empty<Table>();
  }
  if (key != "constraints" && !key.starts_with("constraints:")) return;
  for (const Value& one : value.number() ? List{value} : value.or_empty<List>())
    trial.breaks_a_constraint = trial.breaks_a_constraint || one.number() > 0;
}

void StudyBuilder::report(Trial& trial, double step, double value) {
  if (!trial.last_report || step >= trial.last_report->step) trial.last_report = {step, value};
}

Study StudyBuilder::take() {
  for (Trial& trial : study_.trials) {
    // A pruned trial may have its last report here.
    if (trial.state != State::kCompleted) trial.values.clear();
    if (trial.state == State::kCompleted && trial.values.size() != study_.objectives.size())
      throw InputError("trial " + to_text(trial.id) + " is complete, but lacks its values");
  }
  return std::move(study_);
}

}  // namespace winnow::studies
