#include "run/steering.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "config/live_edit.h"
#include "config/search.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "run/describe_sweep.h"
#include "run/preflight_fit.h"
#include "run/saved_sweep.h"
#include "terminal/format.h"
#include "terminal/output.h"

namespace winnow::run {
namespace {

constexpr Seconds kPollInterval = 0.005;
constexpr Seconds kNoticeDelay = 2;
constexpr Seconds kDeliveryTimeout = 15;

Value path_for_driver(const std::optional<std::string>& file) {
  return file ? Value(os::resolve(os::absolute("."), *file)) : Value();
}

std::optional<std::string> path_from(const Value& path) {
  if (path.is_null()) return std::nullopt;
  // The path may name the other process's own stream.
  if (!os::file_size(to_text(path)) || to_text(path).starts_with("/dev/fd/") ||
      path == "/dev/stdin")
    throw InputError("the driver finds no file " + quote(to_text(path)) + " on " + os::host_name());
  return os::shorten(to_text(path));
}

std::vector<std::string> texts_of(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : list.or_empty<List>()) texts.push_back(to_text(item));
  return texts;
}

Source source_of(const Value& request) {
  Source source{path_from(request["file"]),
                path_from(request["pool_file"]),
                {},
                {texts_of(request["params"]),
                 texts_of(request["command"]),
                 request["is_shell_text"] == true,
                 {}}};
  for (const Value& setting : request["settings"].or_empty<List>()) {
    source.flags.settings.push_back({to_text(setting["origin"]), to_text(setting["key"]),
                                     to_text(setting["value"]), setting["always_text"] == true});
  }
  return source;
}

LoadedSweep load_edit(const LoadedSweep& running, Source source) {
  source.directory = running.paths.folder;
  LoadedSweep edited = source.file ? load(source) : amend(running, source);
  if (edited.base_folder != running.base_folder) {
    throw InputError("the sweep's paths start in " + quote(running.base_folder) +
                     ", so its file must lie there too");
  }
  if (source.file && edited.sweep.document.find("pool") == nullptr &&
      running.sweep.document.find("pool") != nullptr && !running.sweep.is_local()) {
    throw InputError(
        "this would drain all remote nodes; pass --pool again, or write a [[pool]] for this "
        "machine");
  }
  edited.sweep.name = running.sweep.name;
  edited.definition_files = running.definition_files;
  return edited;
}

void flatten(const std::string& key, const Value& value, Table& flat) {
  // A parameter's definition stays on one line.
  const auto* table = value.get<Table>();
  const auto* list = key == "pool" ? value.get<List>() : nullptr;
  if (table != nullptr && !key.starts_with("params.")) {
    for (const auto& [name, part] : *table)
      flatten(key.empty() ? name : fmt::format("{}.{}", key, name), part, flat);
  } else if (list != nullptr) {
    for (std::size_t i = 0; i < list->size(); ++i)
      flatten(i == 0 ? "pool." : fmt::format("pool.{}", i + 1), (*list)[i], flat);
  } else {
    flat.emplace_back(replace_all(key, "..", "."), value);
  }
}

std::string describe_edit(const config::Sweep& before, const config::Sweep& after) {
  const auto flat = [](const config::Sweep& sweep) {
    Table keys;
    flatten("", hide_secrets_in(sweep.stored_document().plain()), keys);
    return keys;
  };
  std::string text = terminal::describe_differences(store::compare(flat(before), flat(after)));
  if (before.hooks != after.hooks)
    text += (text.empty() ? "" : "\n") + std::string("  other hooks");
  return text;
}

PoolOffers offers_of(const config::Sweep& sweep, const driver::Fleet& fleet) {
  std::map<std::string, Hardware> known;
  for (const NodeId node : fleet.hosts()) {
    const driver::Fleet::Member& member = fleet.member(node);
    if (member.known) known.emplace(member.offer.name, member.hardware);
  }
  return collect_offers(sweep, known);
}

pool::Pools::Options plan_new_pools(const Steered& steered, const std::vector<config::Pool>& pools,
                                    std::vector<std::string>& lines) {
  const std::size_t known = steered.running.loaded.sweep.pools.size();
  pool::Pools::Options options = pool_options(pools, false);
  for (std::size_t i = 0; i < known; ++i) options.engines[i].sync = false;
  steered.project.add_to(options, [&](const std::string& line) { lines.push_back(line); });
  for (std::size_t i = known; i < pools.size(); ++i) {
    if (pools[i].engine.sync && !options.syncs.contains(i))
      throw InputError(pools[i].origin +
                       ": only a new run can begin to use 'sync' with a 'workdir'");
  }
  return options;
}

std::string apply(const Steered& steered, const Value& request) {
  const RunningSweep& running = steered.running;
  const config::Sweep& sweep = running.loaded.sweep;
  const Resuming resuming{request["retry_failed"] == true,
                          from_name<store::Accept>(to_text(request["accept"]))};
  LoadedSweep edited = load_edit(running.loaded, source_of(request));
  config::check_live_edit(sweep, edited.sweep);
  const std::string changes = describe_edit(sweep, edited.sweep);
  // The signature also tells if only the order of the parameters has changed.
  if (changes.empty() && !resuming.retry_failed &&
      sweep.space.signature() == edited.sweep.space.signature())
    return "nothing changes";
  edited = resolve_for_run(std::move(edited), os::now() - steered.started_at);
  edited.sweep.pools = config::merge_pools(sweep.pools, edited.sweep.pools);
  const PoolOffers offers = offers_of(edited.sweep, running.driver.fleet());
  if (const auto misfit = find_misfit(edited.sweep, offers)) throw InputError(misfit->message);
  std::vector<std::string> lines{"applied:"};
  if (!changes.empty()) lines.push_back(changes);
  for (const std::string& warning : edited.sweep.warnings) {
    if (std::ranges::count(sweep.warnings, warning) == 0) lines.push_back("warning: " + warning);
  }
  pool::Pools::Options options = plan_new_pools(steered, edited.sweep.pools, lines);
  lines.push_back(describe_search(edited.sweep) + "; " +
                  describe_concurrency(edited.sweep, offers));
  const store::Invocation invocation = invocation_of(edited, os::now());
  const store::ResumePlan plan = apply_edit(running, std::move(edited), resuming, invocation);
  try {
    steered.pools.extend(std::move(options));
  } catch (const SystemError& error) {
    throw StoreError(error.what());
  }
  lines.push_back(terminal::describe_resume(plan, count_new(sweep, plan.resume_state)) + "; " +
                  count_of(plan.resume_state.counts[State::kRunning], "trial") + " running on");
  return join(lines, "\n");
}

}  // namespace

Value apply_request(const Source& source, const Resuming& resuming) {
  const config::Flags& flags = source.flags;
  List settings;
  for (const config::Setting& one : flags.settings) {
    settings.emplace_back(Table{{"origin", one.origin},
                                {"key", one.key},
                                {"value", one.value},
                                {"always_text", one.always_text}});
  }
  return Table{{"version", WINNOW_VERSION},
               {"file", path_for_driver(source.file)},
               {"pool_file", path_for_driver(source.pool_file)},
               {"params", Value::list_of(flags.params)},
               {"command", Value::list_of(flags.command)},
               {"is_shell_text", flags.command_is_shell_text},
               {"settings", std::move(settings)},
               {"retry_failed", resuming.retry_failed},
               {"accept", resuming.accept ? Value(name_of(*resuming.accept)) : Value()}};
}

Value add_request(std::span<const std::string> words) {
  for (const std::string& word : words) {
    if (!is_utf8(word)) throw InputError(printable(word) + ": this is not UTF-8");
  }
  return Table{{"version", WINNOW_VERSION}, {"add", Value::list_of(words)}};
}

std::optional<store::EditAnswer> ask_driver(const store::SweepPaths& paths, const Value& request) {
  auto driver = store::find_driver(paths);
  const auto token = driver ? store::post_edit(paths, request) : std::nullopt;
  if (!driver || !token) return std::nullopt;
  const std::string name = "the driver, " + driver->text() + ",";
  const Seconds posted_at = os::now();
  for (bool has_said = false;; os::sleep_for(kPollInterval)) {
    // The driver is looked for first, since it may answer and then end.
    const bool is_gone = !store::find_driver(paths);
    if (auto answer = store::take_answer(paths, *token)) return answer;
    if (is_gone && store::withdraw_edit(paths, *token)) return std::nullopt;
    if (is_gone) throw SystemError(name + " ended without an answer; see winnow status");
    if (os::now() > posted_at + kDeliveryTimeout && store::withdraw_edit(paths, *token))
      throw SystemError(name + " does not answer, so nothing has changed; is it suspended?");
    if (os::now() > posted_at + kNoticeDelay && !std::exchange(has_said, true))
      terminal::say("waiting: " + name + " has not answered yet");
  }
}

std::string describe_added(const store::AddedTrial& added, const space::Addition& addition,
                           bool is_running) {
  const std::string values = terminal::describe_values(addition.params);
  if (!added.earlier_state) {
    return fmt::format("added trial {}, which runs {}: {}", added.trial.value,
                       is_running ? "next" : "at the next winnow run", values);
  }
  if (added.was_outside)
    return fmt::format("trial {} has these values, and counts again: {}", added.trial.value,
                       values);
  return fmt::format("nothing added, as trial {} ({}) has these values: {}", added.trial.value,
                     name_of(*added.earlier_state), values);
}

std::string steer(const Steered& steered, const Value& request) {
  if (request["version"] != WINNOW_VERSION)
    throw InputError("the driver, winnow " WINNOW_VERSION ", cannot read this request");
  const RunningSweep& running = steered.running;
  if (running.request.metadata.race)
    throw InputError("the sweep is confirming its winner; try again when that is over");
  if (request["add"].is_null()) return apply(steered, request);
  const space::Addition addition =
      config::read_addition(texts_of(request["add"]), running.loaded.sweep.space);
  return describe_added(add_trial(running, addition, os::now()), addition, true);
}

}  // namespace winnow::run
