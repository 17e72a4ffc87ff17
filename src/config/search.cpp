#include "config/search.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "config/params.h"
#include "config/values.h"
#include "search/complete_configuration.h"
#include "search/search.h"

namespace winnow::config {
namespace {

using search::Method;

constexpr std::size_t kMaxFirst = 10'000;
constexpr std::int64_t kMaxRepeats = 10'000;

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

void read_given(const DocumentNode& table, const std::string& prefix, const space::Space& space,
                Table& values) {
  const std::vector<std::string> names = space.names();
  for (const DocumentNode& node : table.entries()) {
    const std::string name = prefix + node.key;
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) {
      if (!node.is_table() || node.children.empty())
        node.fail("there is no parameter " + quote(name) + suggest(name, names));
      read_given(node, name + ".", space, values);
      continue;
    }
    const space::Parameter& parameter = space.parameters()[index];
    const Value& value = values.emplace_back(name, read_value(node)).second;
    if (parameter.expr ||
        !space.choices_for(parameter.zip ? parameter.zip->leader : index, values).empty())
      continue;
    const bool is_text = value.get<std::string>() != nullptr;
    node.fail(fmt::format("{}{} is not among the values of {}{}", is_text ? "the text " : "",
                          is_text ? quote(to_text(value)) : printable(to_text(value)), quote(name),
                          parameter.zip ? " that go with the rest of its zip" : ""));
  }
}

void read_first(const DocumentNode& list, const space::Space& space, search::Settings& settings) {
  if (list.one_or_more().size() > kMaxFirst) list.fail("'first' may have 10,000 entries at most");
  for (const DocumentNode& entry : list.one_or_more()) {
    Table values;
    read_given(entry, "", space, values);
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
                                   "max_rejected", "zip", "first", "shuffle", "repeats"});
  search::Settings settings;
  auto method = read_sampler(table.find("sampler"));
  if (const DocumentNode* shuffle = table.find("shuffle"); shuffle != nullptr && shuffle->flag()) {
    if (method.value_or(Method::kGrid) != Method::kGrid)
      shuffle->fail("'shuffle' is for the grid sampler only");
    method = Method::kGrid;
    settings.shuffle = true;
  }
  const DocumentNode* trials = table.find("trials");
  settings.time = read_time_limit(table.find("time"));
  check_end(space, params, trials != nullptr || settings.time || context.ends_at_target,
            method == Method::kGrid, context.foreign_budget_key);
  settings.budget = std::min(trials != nullptr ? trials->integer(1) : search::kEndless,
                             space.size().value_or(search::kEndless));
  const Method sampling = context.has_objective ? search::choose_adaptive(space) : Method::kSobol;
  settings.method = method.value_or(settings.budget == space.size() ? Method::kGrid : sampling);
  settings.automatic = !method;
  if (settings.is_adaptive() && !context.has_objective) {
    table.find("sampler")->fail(fmt::format(
        "the {} sampler needs an objective; add [objective], or pass --minimize or --maximize",
        name_of(settings.method)));
  }
  if (const DocumentNode* repeats = table.find("repeats"))
    settings.repeats = repeats->integer(1, kMaxRepeats);
  if (space.strata(search::kMostStrata + 1).size() > search::kMostStrata) {
    params.fail("the parameters with grid = true may have 10,000 combinations at most");
  }
  if (const DocumentNode* seed = table.find("seed")) settings.seed = seed->integer();
  if (const DocumentNode* most = table.find("max_rejected"))
    settings.max_rejected = most->integer(1);
  if (const DocumentNode* first = table.find("first")) read_first(*first, space, settings);
  return settings;
}

}  // namespace winnow::config
