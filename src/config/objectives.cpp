#include "config/objectives.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/metrics.h"

namespace winnow::config {
namespace {

constexpr std::size_t kMaxObjectives = 8;

Objective read_objective(const DocumentNode& table) {
  table.allow_keys("in [objective]", {"metric", "goal", "reduce", "target"});
  const DocumentNode* metric = table.find("metric");
  const DocumentNode* goal = table.find("goal");
  if (metric == nullptr) table.fail("[objective] needs 'metric', the name of what trials report");
  if (goal == nullptr) table.fail(R"([objective] needs goal = "min" or goal = "max")");
  check_metric_name(*metric, metric->text(), false);
  Objective objective{metric->text(), goal->choice<Goal>()};
  if (const DocumentNode* reduce = table.find("reduce"))
    objective.reduce = reduce->choice<Reduce>();
  if (const DocumentNode* target = table.find("target")) {
    objective.target = target->real();
    if (!std::isfinite(target->real())) target->fail("'target' must be finite");
  }
  return objective;
}

std::optional<double> read_above(const DocumentNode& table, std::string_view key, double least,
                                 bool or_equal = false) {
  const DocumentNode* node = table.find(key);
  if (node == nullptr) return std::nullopt;
  const double number = node->real();
  if (!std::isfinite(number) || number < least || (number == least && !or_equal)) {
    node->fail(fmt::format("'{}' must be {} {}", key, or_equal ? "at least" : "above", least));
  }
  return number;
}

std::vector<double> read_rungs(const DocumentNode& list) {
  std::vector<double> rungs;
  for (const DocumentNode& item : list.one_or_more()) {
    const double step = item.real();
    if (!std::isfinite(step) || step <= (rungs.empty() ? 0 : rungs.back()))
      item.fail("'rungs' must be steps above 0, in rising order");
    rungs.push_back(step);
  }
  if (rungs.empty()) list.fail("'rungs' is empty");
  return rungs;
}

}  // namespace

std::vector<Objective> read_objectives(std::span<const DocumentNode> tables) {
  std::vector<Objective> objectives;
  for (const DocumentNode& table : tables) {
    if (objectives.size() == kMaxObjectives) table.fail("there may be 8 objectives at most");
    const Objective& objective = objectives.emplace_back(read_objective(table));
    if (std::ranges::count(objectives, objective.metric, &Objective::metric) > 1) {
      table.fail(quote(objective.metric) + " is an objective already");
    }
    if (const DocumentNode* reduce = table.find("reduce");
        reduce != nullptr &&
        (objective.reduce == Reduce::kBest) != (objectives[0].reduce == Reduce::kBest)) {
      reduce->fail(
          R"(with reduce = "best", all objectives are taken at the step that the first one selects; )"
          "give it to the first, and leave 'reduce' out of the others");
    }
  }
  return objectives;
}

std::optional<search::EarlyStopSettings> read_early_stop(const DocumentNode* node,
                                                         std::size_t objectives) {
  using search::Rule;
  if (node == nullptr) return std::nullopt;
  node->allow_keys("in [early_stop]", {"type", "min_step", "max_step", "eta", "min_trials", "steps",
                                       "min_delta", "rungs", "strict"});
  const DocumentNode* type = node->find("type");
  if (type == nullptr)
    node->fail(R"([early_stop] needs type = "auto", "asha", "median" or "patience")");
  search::EarlyStopSettings settings{type->choice<Rule>()};
  const std::string where = fmt::format("for type \"{}\"", name_of(settings.rule));
  if (settings.rule == Rule::kAuto) node->allow_keys(where + ", which has no settings", {"type"});
  if (settings.rule == Rule::kAsha)
    node->allow_keys(where, {"type", "min_step", "max_step", "eta", "rungs", "strict"});
  if (settings.rule == Rule::kMedian)
    node->allow_keys(where, {"type", "min_step", "max_step", "min_trials"});
  if (settings.rule == Rule::kPatience) node->allow_keys(where, {"type", "steps", "min_delta"});
  if (objectives == 0)
    node->fail(
        "early stopping needs an objective; add [objective], or pass --minimize or --maximize");
  if (objectives > 1 && settings.rule != Rule::kAuto)
    node->fail(R"(with several objectives, only type = "auto" can stop trials early)");
  settings.finds_min_step = node->find("min_step") == nullptr && node->find("rungs") == nullptr;
  settings.min_step =
      read_above(*node, "min_step", 0, settings.rule == Rule::kMedian).value_or(settings.min_step);
  settings.max_step = read_above(*node, "max_step", settings.min_step);
  settings.eta = read_above(*node, "eta", 1).value_or(settings.eta);
  if (const DocumentNode* rungs = node->find("rungs")) {
    node->allow_keys("beside 'rungs'", {"type", "rungs", "eta", "strict"});
    settings.rungs = read_rungs(*rungs);
  }
  if (const DocumentNode* strict = node->find("strict")) settings.strict = strict->flag();
  if (const DocumentNode* least = node->find("min_trials")) settings.min_trials = least->integer(1);
  settings.steps = read_above(*node, "steps", 0).value_or(0);
  settings.min_delta = read_above(*node, "min_delta", 0, true).value_or(0);
  if (settings.rule == Rule::kPatience && settings.steps == 0) {
    node->fail(R"(type "patience" needs 'steps': how long a trial may go without improving)");
  }
  return settings;
}

void set_objectives(std::span<const Objective> objectives, DocumentNode& document) {
  DocumentNode all = array_node(document.origin);
  for (const Objective& objective : objectives) {
    DocumentNode& table = all.children.emplace_back(DocumentNode{.origin = all.origin});
    table.set({"metric"}, scalar_node(objective.metric, all.origin));
    table.set({"goal"}, scalar_node(name_of(objective.goal), all.origin));
  }
  if (!objectives.empty())
    document.set({"objective"}, objectives.size() == 1 ? all.children[0] : all);
}

}  // namespace winnow::config
