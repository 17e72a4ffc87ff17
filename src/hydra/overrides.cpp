#include "hydra/overrides.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "config/hydra_grammar.h"
#include "config/objectives.h"
#include "config/param_spec.h"

namespace winnow::hydra {
namespace {

using config::Dialect;
using config::DocumentNode;
using config::scalar_node;
using config::Term;

bool is_call(std::span<const Term> terms, std::initializer_list<std::string_view> names) {
  return terms.size() == 1 && terms[0].kind == Term::Kind::kCall &&
         std::ranges::count(names, terms[0].text) > 0;
}

bool has_several_values(std::vector<Term> terms) {
  if (is_call(terms, {"choice", "range", "interval", "glob", "tag"})) return true;
  if (!is_call(terms, {"sort", "shuffle", "int", "float", "str", "bool", "json_str"}))
    return terms.size() > 1;
  std::erase_if(terms[0].parts, [](const Term& part) { return part.key == "reverse"; });
  return has_several_values(std::move(terms[0].parts));
}

bool matches(const std::string& option, const Term& patterns) {
  if (patterns.kind != Term::Kind::kList)
    return ::fnmatch(patterns.text.c_str(), option.c_str(), 0) == 0;
  return std::ranges::any_of(patterns.parts, [&](const Term& one) { return matches(option, one); });
}

DocumentNode expand_glob(const Override& sweep, const Term& glob, const ListOptions& list_options) {
  DocumentNode list = config::array_node(sweep.origin);
  const std::size_t start = std::min(sweep.key.find_first_not_of("+~"), sweep.key.size());
  const std::string group = sweep.key.substr(start, sweep.key.find('@') - start);
  for (const std::string& option : list.with_origin([&] { return list_options(group); })) {
    bool is_included = false;
    bool is_excluded = false;
    for (const Term& part : glob.parts) {
      const bool excludes = part.key.empty() ? &part != glob.parts.data() : part.key == "exclude";
      (excludes ? is_excluded : is_included) |= matches(option, part);
    }
    if (is_included && !is_excluded) list.children.push_back(scalar_node(option, sweep.origin));
  }
  if (list.children.empty())
    list.fail("this matches no option of the config group " + quote(group));
  return list;
}

void add_sweep(const Override& sweep, Dialect dialect, const ListOptions& list_options,
               DocumentNode& document) {
  const DocumentNode place{.origin = sweep.origin};
  if (!is_utf8(sweep.key + sweep.value)) place.fail("this is not UTF-8");
  std::string_view spec = trim(sweep.value);
  const auto parse = [&] { return place.with_origin([&] { return config::parse_terms(spec); }); };
  if (is_call(parse(), {"shuffle"})) {
    spec = spec.substr(spec.find('(') + 1, spec.size() - spec.find('(') - 2);
    if (dialect == Dialect::kHydra)
      document.set({"search", "shuffle"}, scalar_node(true, sweep.origin));
  }
  const std::vector<Term> terms = parse();
  // One key with its dots keeps Hydra's order, in which the last changes fastest.
  document.set({"params", sweep.key}, is_call(terms, {"glob"})
                                          ? expand_glob(sweep, terms[0], list_options)
                                          : config::read_param_spec(spec, sweep.origin, dialect));
}

DocumentNode value_of(const Override& setting) {
  const DocumentNode values =
      config::read_param_spec(setting.value, setting.origin, Dialect::kHydra);
  if (!values.is_array() || values.children.size() != 1) values.fail("this must be one value");
  return values.children[0];
}

void add_objectives(const DocumentNode& directions, DocumentNode& document) {
  std::vector<Objective> objectives;
  for (DocumentNode direction : directions.one_or_more()) {
    direction.key = "direction";
    const bool is_min =
        direction.one_of(std::to_array<std::string_view>({"minimize", "maximize"})) == 0;
    objectives.push_back(
        {directions.is_array() ? "values_" + std::to_string(objectives.size()) : "value",
         is_min ? Goal::kMin : Goal::kMax});
  }
  config::set_objectives(objectives, document);
  // Otherwise a line that has the same name by chance would count in its place.
  document.set({"metrics", "tagged_only"}, scalar_node(true, directions.origin));
}

}  // namespace

bool is_sweep(const std::string& value) {
  try {
    return has_several_values(config::parse_terms(value));
  } catch (const InputError&) {
    return false;  // Hydra says what is wrong with it.
  }
}

void add_to_document(const Multirun& multirun, const ListOptions& list_options, bool has_objective,
                     DocumentNode& document) {
  const Dialect dialect = multirun.uses_optuna ? Dialect::kHydraOptuna : Dialect::kHydra;
  std::vector<Override> settings = multirun.settings;
  if (multirun.uses_optuna) {
    settings.insert(settings.begin(), {{"sweeper.direction", "minimize", document.origin},
                                       {"sweeper.n_trials", "20", document.origin}});
  }
  for (const Override& setting : settings) {
    if (setting.key == "sweeper.direction" && !has_objective)
      add_objectives(value_of(setting), document);
  }
  for (const Override& sweep : multirun.sweeps) add_sweep(sweep, dialect, list_options, document);
  for (const Override& setting : settings) {
    if (setting.key == "sweeper.n_trials") document.set({"search", "trials"}, value_of(setting));
    if (setting.key == "sweeper.sampler.seed" && setting.value != "null")
      document.set({"search", "seed"}, value_of(setting));
    // For joblib, a count below 0 goes by the CPUs, as winnow does anyway.
    if (setting.key.ends_with(".n_jobs") && !setting.value.starts_with('-'))
      document.set({"limits", "jobs"}, value_of(setting));
  }
}

}  // namespace winnow::hydra
