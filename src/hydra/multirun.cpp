#include "hydra/multirun.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/json.h"
#include "base/text.h"
#include "config/toml.h"
#include "config/yaml_tree.h"
#include "hydra/overrides.h"
#include "os/capture.h"

namespace winnow::hydra {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kPlaceholder = "{@hydra}";
// python/winnow_hydra.py knows a pasted line by this word.
constexpr const char* kSingleRun = "++hydra.mode=RUN";
constexpr Seconds kTimeToList = 120;

std::optional<Override> as_override(const std::string& word) {
  static const RE2 form(R"((?s)((?:\+\+?|~)?[\w$@/][\w$@/.-]*)=(.*))");
  Override parts{.key = "", .value = "", .origin = printable(word)};
  return RE2::FullMatch(word, form, &parts.key, &parts.value) ? std::optional(parts) : std::nullopt;
}

std::string without_prefix(const std::string& key) {
  return key.substr(std::min(key.find_first_not_of("+~"), key.size()));
}

// Python's own -m has a module's name after it.
bool asks_for_multirun(const Words& words, std::size_t at) {
  const std::string& word = words[at];
  if (word == "--multirun" || lowercase(without_prefix(word)) == "hydra.mode=multirun") return true;
  return word == "-m" &&
         (at + 1 == words.size() || as_override(words[at + 1]) || words[at + 1].starts_with('-') ||
          words[at + 1].starts_with('~') || words[at + 1] == kPlaceholder);
}

// Hydra's help lists each group as "db: mysql, postgresql".
Words list_options(Words command, const std::string& group, const std::string& folder) {
  std::erase_if(command,
                [](const std::string& word) { return word.find('{') != std::string::npos; });
  command.emplace_back("--help");
  const os::Captured help = os::capture(command, kTimeToList, folder);
  if (!help.failure.empty())
    throw InputError("the app cannot be asked for its options: " + printable(help.failure));
  Words options;
  for (const std::string_view line : split(help.output, '\n')) {
    if (!line.starts_with(group + ": ") || !options.empty()) continue;
    for (const std::string_view option : split(line.substr(group.size() + 1), ','))
      options.emplace_back(trim(option));
  }
  return options;
}

// A key that comes again keeps its first position and takes its last value.
void add_sweep(Override sweep, std::vector<Override>& sweeps) {
  const auto same = std::ranges::find(sweeps, sweep.key, &Override::key);
  (same != sweeps.end() ? *same : sweeps.emplace_back()) = std::move(sweep);
}

// Returns the command of one job. Overrides with one value stay as they were typed.
Words take_sweeps(const Words& words, Multirun& multirun) {
  Words kept;
  std::optional<std::size_t> end_of_overrides;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (at > 0 && asks_for_multirun(words, at)) continue;
    const auto one = at > 0 ? as_override(words[at]) : std::nullopt;
    if (one && is_sweep(one->value)) {
      add_sweep(*one, multirun.sweeps);
      end_of_overrides = kept.size();
      continue;
    }
    kept.push_back(words[at]);
    if (!one) continue;
    std::erase_if(multirun.sweeps, [&](const Override& sweep) { return sweep.key == one->key; });
    const std::string key = without_prefix(one->key);
    if (key.starts_with("hydra.")) {
      multirun.settings.push_back({key.substr(key.find('.') + 1), one->value, one->origin});
    } else if (key == "hydra/sweeper") {
      multirun.uses_optuna = one->value == "optuna";
    }
  }
  if (std::ranges::count(kept, kPlaceholder) > 0) return kept;
  // Hydra wants its overrides side by side.
  const auto last = std::find_if(kept.rbegin(), kept.rend() - 1, as_override);
  const auto place = end_of_overrides
                         ? kept.begin() + static_cast<std::ptrdiff_t>(*end_of_overrides)
                         : (last != kept.rend() - 1 ? last.base() : kept.end());
  kept.insert(place, kPlaceholder);
  return kept;
}

void add_to(const Multirun& multirun, const config::Flags& flags, const std::string& folder,
            config::DocumentNode& document) {
  const bool has_objective = document.find("objective") != nullptr ||
                             std::ranges::any_of(flags.settings, [](const config::Setting& one) {
                               return one.key.starts_with("objective");
                             });
  const auto list = [&](const std::string& group) {
    return list_options(flags.command, group, folder);
  };
  add_to_document(multirun, list, has_objective, document);
}

void add_after_placeholder(const std::string& word, Words& command) {
  command.insert(std::ranges::find(command, kPlaceholder) + 1, word);
}

std::string override_text(const Value& value) {
  Words items;
  for (const Value& item : value.or_empty<List>()) items.push_back(to_text(item));
  return value.get<List>() != nullptr ? "[" + join(items, ",") + "]" : to_text(value);
}

// Returns the overrides with one value.
Words read_config(const Value& content, const std::string& name, Multirun& multirun) {
  const Value& sweeper = content["hydra"]["sweeper"];
  if (sweeper["params"].or_empty<Table>().empty())
    throw InputError(name +
                     ": the file has no hydra.sweeper.params; put the multirun line after --");
  Words fixed;
  for (const auto& [key, value] : sweeper["params"].or_empty<Table>()) {
    const Override one{key, override_text(value), name + ": " + printable(key)};
    if (value.get<Table>() != nullptr)
      throw InputError(one.origin + ": Hydra takes one override here, with dots in its key");
    if (is_sweep(one.value)) {
      multirun.sweeps.push_back(one);
    } else {
      fixed.push_back(key + "=" + one.value);
    }
  }
  const Table settings{{"sweeper.n_trials", sweeper["n_trials"]},
                       {"sweeper.direction", sweeper["direction"]},
                       {"sweeper.n_jobs", sweeper["n_jobs"]},
                       {"sweeper.sampler.seed", sweeper["sampler"]["seed"]},
                       {"launcher.n_jobs", content["hydra"]["launcher"]["n_jobs"]}};
  for (const auto& [key, value] : settings) {
    if (!value.is_null())
      multirun.settings.push_back({key, override_text(value), fmt::format("{}: {}", name, key)});
  }
  multirun.uses_optuna =
      to_text(sweeper["_target_"]).find("optuna") != std::string::npos ||
      to_json(content["defaults"]).find(R"(hydra/sweeper":"optuna")") != std::string::npos;
  return fixed;
}

}  // namespace

void take_line(config::Flags& flags, const std::string& folder, config::DocumentNode& document) {
  bool is_multirun = false;
  for (std::size_t at = 1; at < flags.command.size(); ++at)
    is_multirun = is_multirun || asks_for_multirun(flags.command, at);
  if (!is_multirun) return;
  Multirun multirun;
  Words command = take_sweeps(flags.command, multirun);
  if (multirun.sweeps.empty()) return;
  add_after_placeholder(kSingleRun, command);
  flags.command = std::move(command);
  add_to(multirun, flags, folder, document);
}

bool take_config(std::string_view bytes, const std::string& file_name, config::Flags& flags,
                 const std::string& folder, config::DocumentNode& document) {
  static const RE2 top_key(R"((?m)^["']?hydra["']?\s*:)");
  const std::string name = printable(file_name);
  const std::string text = config::decode_file(bytes, name);
  if (!RE2::PartialMatch(text, top_key)) return false;
  const Value content = config::YamlTree(text, name).content();
  Multirun multirun;
  Words fixed = read_config(content, name, multirun);
  if (flags.command_is_shell_text)
    throw InputError("give the app's command after -- as separate words, without quotes around it");
  if (flags.command.empty())
    throw InputError("add the app's command, as in winnow import " + name + " -- python app.py");
  for (const std::string& word : flags.command) {
    if (const auto one = as_override(word))
      std::erase_if(fixed,
                    [&](const std::string& other) { return other.starts_with(one->key + "="); });
  }
  flags.command = take_sweeps(flags.command, multirun);
  flags.command.insert(std::ranges::find(flags.command, kPlaceholder), fixed.begin(), fixed.end());
  if (!content["hydra"]["mode"].is_null()) add_after_placeholder("hydra.mode=RUN", flags.command);
  add_to(multirun, flags, folder, document);
  return true;
}

}  // namespace winnow::hydra
