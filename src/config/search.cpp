#include "config/search.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/param_spec.h"
#include "config/params.h"
#include "config/values.h"
#include "search/complete_configuration.h"
#include "search/search.h"

namespace winnow::config {
namespace {

using search::Method;

constexpr std::size_t kMaxFirst = 10'000;
constexpr std::int64_t kMaxRepeats = kFirstFreshRepeat - 1;
constexpr std::size_t kMaxEarlierSweeps = 20;

std::optional<Method> read_sampler(const DocumentNode* node) {
  if (node == nullptr) return std::nullopt;
  std::ignore = node->one_of(
      std::to_array<std::string_view>({"auto", "grid", "random", "sobol", "tpe", "gp"}));
  return from_name<Method>(lowercase(node->text()));
}

void check_end(const space::Space& space, const DocumentNode& params, bool has_end, bool is_grid,
               const std::string& foreign_key) {
  const std::string ends =
      "pass --trials N, or " +
      (foreign_key.empty() ? "set 'trials' or 'time' in [search]" : "add " + foreign_key);
  if (const space::Parameter* range = space.continuous()) {
    const DocumentNode& place = *definition_of(params, range->name);
    const bool is_beta = place.find("alpha") != nullptr;
    const bool open = !is_beta && (place.find("min") == nullptr || place.find("max") == nullptr);
    const std::string is =
        quote(range->name) + (open ? " has no bounds" : " is a continuous range");
    std::string remedy = is_beta || place.find("round") != nullptr ? "'round'" : "a step";
    if (open) remedy.insert(0, "'min', 'max' and ");
    if (is_grid) place.fail(is + ", so a grid cannot walk it; give it " + remedy);
    if (has_end) return;
    place.fail(is + ", so the search has no end; " + ends +
               (foreign_key.empty() ? ", or give it " + remedy : ""));
  }
  if (!space.size() && !has_end) {
    params.fail("the grid has too many points to count; " + ends);
  }
}

using GivenVisitor = std::function<void(const DocumentNode&, std::size_t parameter)>;

// Visits each entry of a table that gives parameters their values.
void for_each_given(const DocumentNode& table, const std::string& prefix, const space::Space& space,
                    const GivenVisitor& visit) {
  const std::vector<std::string> names = space.names();
  for (const DocumentNode& node : table.entries()) {
    const std::string name = prefix + node.key;
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) {
      if (!node.is_table() || node.children.empty())
        node.fail("there is no parameter " + quote(name) + suggest(name, names));
      for_each_given(node, name + ".", space, visit);
    } else {
      visit(node, index);
    }
  }
}

std::string describe_misfit(const Value& value, const space::Parameter& parameter) {
  const std::string given = value.get<std::string>() != nullptr
                                ? "the text " + quote(to_text(value))
                                : printable(to_text(value));
  const std::string name = quote(parameter.name);
  const space::Domain& domain = parameter.domain;
  if (parameter.zip || domain.is_listed()) {
    return fmt::format("{} is not among the values of {}{}", given, name,
                       parameter.zip ? " that go with the rest of its zip" : "");
  }
  const auto number = value.number();
  if (!number) return fmt::format("{} is not a number, and {} is a range", given, name);
  const List ends = {domain.quantile(0), domain.quantile(1)};
  const bool is_inside = ends[0].number() <= number && number <= ends[1].number();
  return fmt::format("{} is {} of {}, which goes from {} to {}", given,
                     is_inside ? "between two steps" : "outside the range", name, to_text(ends[0]),
                     to_text(ends[1]));
}

Table read_entry(const DocumentNode& entry, const space::Space& space) {
  Table values;
  for_each_given(entry, "", space, [&](const DocumentNode& node, std::size_t index) {
    const space::Parameter& parameter = space.parameters()[index];
    const Value& value = values.emplace_back(parameter.name, read_value(node)).second;
    if (parameter.expr ||
        !space.choices_for(parameter.zip ? parameter.zip->leader : index, values).empty())
      return;
    node.fail(describe_misfit(value, parameter));
  });
  return values;
}

// Constants are passed as to any trial, and so are the values that the given ones determine.
space::Configuration fill_in(const Table& given, const space::Space& space) {
  space::Configuration params;
  for (std::size_t index = 0; const space::Parameter& parameter : space.parameters()) {
    const auto is_known = [&](const std::string& name) { return find(params, name) != nullptr; };
    const bool is_present = !parameter.when || parameter.when->holds(params);
    if (const Value* value = find(given, parameter.name)) {
      // The space's own value may differ from an equal one in being a float.
      const List own = parameter.expr || parameter.zip ? List() : space.choices_for(index, given);
      params.emplace_back(parameter.name, own.empty() ? *value : own[0]);
    } else if (is_present && parameter.expr &&
               std::ranges::all_of(parameter.expr->uses(), is_known)) {
      params.emplace_back(parameter.name, parameter.expr->evaluate(params));
    } else if (is_present && !parameter.expr && !parameter.zip && parameter.domain.size() == 1) {
      params.emplace_back(parameter.name, parameter.domain.at(0));
    } else if (is_present && parameter.zip) {
      const List rows = space.choices_for(parameter.zip->leader, given);
      if (rows.size() == 1)
        params.emplace_back(
            parameter.name,
            parameter.zip->column.at(static_cast<std::size_t>(rows[0].or_empty<std::int64_t>())));
    }
    ++index;
  }
  return params;
}

space::Configuration read_baseline(const DocumentNode& table, const space::Space& space) {
  if (table.is_scalar() && !table.flag()) table.fail("for no baseline, leave 'baseline' out");
  Table given;
  if (!table.is_scalar()) {
    for_each_given(table, "", space, [&](const DocumentNode& node, std::size_t index) {
      given.emplace_back(space.parameters()[index].name, read_value(node));
    });
  }
  return fill_in(given, space);
}

// A word that spells one of the parameter's own texts, such as 3.10 or true, is that text.
Value read_added_value(const DocumentNode& place, std::string_view text,
                       const space::Parameter& parameter) {
  if (const auto own = parameter.domain.find(text)) return *own;
  const DocumentNode spec = read_param_spec(text, place.origin);
  const auto listed =
      spec.is_scalar() ? Listed{{spec.scalar}, {}} : read_listed(spec, parameter.name);
  if (!listed || listed->values.size() != 1)
    place.fail("give one value; to change the space, use winnow apply -p");
  Value value = listed->values[0];
  const bool takes_numbers = !parameter.expr && !parameter.zip &&
                             std::ranges::all_of(parameter.domain.examples(8), [](auto& one) {
                               return one.number().has_value();
                             });
  if (takes_numbers && !value.number())
    place.fail(quote(parameter.name) + " takes numbers, and " + quote(text) + " is not one");
  return value;
}

RaceSettings read_confirm(const DocumentNode& node) {
  RaceSettings settings;
  if (node.is_scalar()) return settings;
  node.allow_keys("in 'confirm'", {"top", "repeats"});
  if (const DocumentNode* top = node.find("top"))
    settings.top = top->integer(1, RaceSettings::kMostTop);
  if (const DocumentNode* repeats = node.find("repeats"))
    settings.repeats = repeats->integer(2, RaceSettings::kMostRepeats);
  return settings;
}

// These keys are about the results, so each needs an objective.
void read_use_of_results(const DocumentNode& table, const space::Space& space,
                         const SearchContext& context, search::Settings& settings) {
  for (const char* key : {"learn_from", "require", "confirm"}) {
    if (const DocumentNode* node = table.find(key); node != nullptr && context.objectives == 0)
      node->fail(quote(key) +
                 " needs an objective; add [objective], or pass --minimize or --maximize");
  }
  for (const DocumentNode& path : table.items_of("learn_from")) {
    if (settings.method != Method::kGp)
      path.fail(fmt::format("the {} sampler cannot learn from other sweeps; use gp",
                            name_of(settings.method)));
    if (table.items_of("learn_from").size() > kMaxEarlierSweeps)
      path.fail("'learn_from' may name 20 sweeps at most");
    if (path.text().empty()) path.fail("'learn_from' needs the path of a sweep");
  }
  if (const DocumentNode* require = table.find("require")) {
    const std::string& text = require->text();
    const auto read = [&] { return space::Requirement(text, space.names()); };
    if (settings.requirement.emplace(require->with_origin(read)).metrics().empty())
      require->fail(
          "'require' names no metric; a condition on parameters alone belongs in 'constraints'");
  }
  const DocumentNode* confirm = table.find("confirm");
  if (confirm == nullptr || (confirm->is_scalar() && !confirm->flag())) return;
  if (context.objectives > 1)
    confirm->fail("'confirm' needs a single objective to name a winner by");
  settings.confirm = read_confirm(*confirm);
}

// It does if not every point will be trained to its end, unless they are too few to learn from.
bool order_matters(const DocumentNode& table, const SearchContext& context,
                   const search::Settings& settings) {
  constexpr std::int64_t kMostInOrder = 8;
  const bool compares =
      context.early_stop.value_or(search::Rule::kPatience) != search::Rule::kPatience;
  const bool may_be_cut_short = compares || settings.time || settings.trainings;
  return context.objectives > 0 && ((may_be_cut_short && settings.budget > kMostInOrder) ||
                                    table.find("learn_from") != nullptr);
}

// Without early stopping, each trial is one training.
void read_budget(const DocumentNode& table, const SearchContext& context,
                 search::Settings& settings) {
  const DocumentNode* trials = table.find("trials");
  settings.budget = trials != nullptr ? trials->integer(1) : search::kEndless;
  const DocumentNode* trainings = table.find("trainings");
  if (trainings == nullptr) return;
  const std::int64_t count = trainings->integer(1);
  if (count < settings.repeats)
    trainings->fail(
        fmt::format("'trainings' must be at least {}, as a configuration has so many repeats",
                    settings.repeats));
  if (context.early_stop) {
    settings.trainings = static_cast<double>(count);
  } else {
    settings.budget = std::min(settings.budget, count / settings.repeats);
  }
}

void read_first(const DocumentNode& list, const space::Space& space, search::Settings& settings) {
  if (list.one_or_more().size() > kMaxFirst) list.fail("'first' may have 10,000 entries at most");
  for (const DocumentNode& entry : list.one_or_more()) {
    const Table values = read_entry(entry, space);
    auto filled =
        entry.with_origin([&] { return search::complete_configuration(space, settings, values); });
    if (!filled) {
      entry.fail(
          "no configuration with these values was found; a constraint, 'when' or 'expr' rules them "
          "out");
    }
    settings.first.push_back(std::move(*filled));
  }
}

}  // namespace

space::Addition read_addition(std::span<const std::string> words, const space::Space& space) {
  const std::vector<space::Parameter>& parameters = space.parameters();
  Table given;
  for (const std::string& word : words) {
    const DocumentNode place{.origin = printable(word)};
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) place.fail("write NAME=VALUE, such as lr=3e-4");
    if (!is_utf8(word)) place.fail("this is not UTF-8");
    const std::string name = word.substr(0, equals);
    const auto parameter = std::ranges::find(parameters, name, &space::Parameter::name);
    if (parameter == parameters.end())
      place.fail("there is no parameter " + quote(name) + suggest(name, space.names()));
    if (find(given, name) != nullptr) place.fail(quote(name) + " is given twice");
    given.emplace_back(name, read_added_value(place, word.substr(equals + 1), *parameter));
  }
  space::Configuration params = fill_in(given, space);
  if (const auto lacking = space::names_lacking(space, params); !lacking.empty())
    throw InputError("give a value for " + printable(join(lacking, ", ")) + " too");
  for (const space::Parameter& parameter : parameters) {
    if (parameter.when && find(given, parameter.name) != nullptr && !parameter.when->holds(params))
      throw InputError(quote(parameter.name) + " is used only when " +
                       printable(parameter.when->text()));
  }
  List outside = space::names_outside(space, params);
  return {std::move(params), std::move(outside)};
}

std::optional<Seconds> read_time_limit(const DocumentNode* node) {
  if (node == nullptr) return std::nullopt;
  if (node->duration() == 0) {
    node->fail(quote(node->key) + " must be above 0; for no limit, leave it out");
  }
  return node->duration();
}

search::Settings read_search(const DocumentNode& table, const DocumentNode& params,
                             const space::Space& space, const SearchContext& context) {
  table.allow_keys("in [search]", {"sampler", "trials", "time", "seed", "constraints",
                                   "max_rejected", "zip", "first", "shuffle", "repeats",
                                   "trainings", "baseline", "learn_from", "require", "confirm"});
  search::Settings settings;
  auto method = read_sampler(table.find("sampler"));
  if (const DocumentNode* shuffle = table.find("shuffle"); shuffle != nullptr && shuffle->flag()) {
    if (method.value_or(Method::kGrid) != Method::kGrid)
      shuffle->fail("'shuffle' is for the grid sampler only");
    method = Method::kGrid;
    settings.shuffle = true;
  }
  if (const DocumentNode* repeats = table.find("repeats"))
    settings.repeats = repeats->integer(1, kMaxRepeats);
  read_budget(table, context, settings);
  settings.time = read_time_limit(table.find("time"));
  check_end(space, params,
            table.find("trials") != nullptr || table.find("trainings") != nullptr ||
                settings.time || context.ends_at_target,
            method == Method::kGrid, context.foreign_budget_key);
  settings.budget = std::min(settings.budget, space.size().value_or(search::kEndless));
  const Method sampling = context.objectives > 0 ? search::choose_adaptive(space) : Method::kSobol;
  const bool is_whole = settings.budget == space.size() && !order_matters(table, context, settings);
  settings.method = method.value_or(is_whole ? Method::kGrid : sampling);
  settings.automatic = !method;
  if (settings.is_adaptive() && context.objectives == 0) {
    table.find("sampler")->fail(fmt::format(
        "the {} sampler needs an objective; add [objective], or pass --minimize or --maximize",
        name_of(settings.method)));
  }
  if (space.strata(search::kMostStrata + 1).size() > search::kMostStrata) {
    params.fail("the parameters with grid = true may have 10,000 combinations at most");
  }
  if (const DocumentNode* seed = table.find("seed")) settings.seed = seed->integer();
  if (const DocumentNode* most = table.find("max_rejected"))
    settings.max_rejected = most->integer(1);
  if (const DocumentNode* first = table.find("first")) read_first(*first, space, settings);
  if (const DocumentNode* baseline = table.find("baseline")) {
    settings.baseline = read_baseline(*baseline, space);
    settings.baseline_is_extra =
        settings.budget != space.size() || !space.contains(*settings.baseline);
  }
  read_use_of_results(table, space, context, settings);
  return settings;
}

}  // namespace winnow::config
