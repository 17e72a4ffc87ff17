// `winnow plan`.
#include <fmt/core.h>

#include <cmath>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/commands.h"
#include "driver/stop_rules.h"
#include "os/files.h"
#include "os/host.h"
#include "run/describe_sweep.h"
#include "run/frozen_project.h"
#include "run/load_sweep.h"
#include "run/preflight_fit.h"
#include "run/preflight_scripts.h"
#include "schedule/explain.h"
#include "search/search.h"
#include "terminal/format.h"

namespace winnow::cli {
namespace {

constexpr std::size_t kCommandsInText = 5;
constexpr std::size_t kCommandsInJson = 100;
constexpr std::int64_t kMostExcluded = 1'000'000;
constexpr Seconds kTimeToFindCommands = 2;  // Valid points may be far apart.

class Preview {
 public:
  explicit Preview(const Plan& options) : options_(options), loaded_(run::load(options.source)) {
    for (const std::string& warning : sweep().warnings) warn(warning);
    if (const auto missing = run::find_missing_program(loaded_)) warn(*missing);
    if (const auto note = run::note_on_placeholders(sweep()); note && !options.quiet)
      terminal::say(*note);
    offers();
    const run::FrozenProject project(loaded_, false);
    if (options.resuming.fresh || !os::exists(loaded_.paths.database())) return;
    store::ResumeRequest request = run::resume_request_of(loaded_, options.resuming);
    project.add_to(request);
    resume_plan_ = reader_.emplace(loaded_.paths).resume_plan(request);
    project.add_diffs(resume_plan_);
    for (const std::string& script : resume_plan_.changed_scripts) {
      warn(quote(script) + " has changed since the last run");
    }
  }

  Table json() {
    const search::Settings& search = sweep().search;
    List commands;
    for (const auto& argv : first_commands(kCommandsInJson))
      commands.push_back(Value::list_of(argv));
    List shapes;
    for (const config::Request& request : sweep().resources.requests()) {
      shapes.emplace_back(Table{{"needs", schedule::needs_of(request.shape)},
                                {"at_once", run::count_at_once(sweep(), request, offers_)}});
    }
    const bool endless = search.budget == search::kEndless;
    return {{"trials", endless ? Value() : Value(search.budget)},
            {"exact", !search.time && !search.trainings && is_count_sure()},
            {"repeats", search.repeats},
            {"trainings", search.trainings ? Value(std::llround(*search.trainings)) : Value()},
            {"baseline", search.baseline},
            {"sampler", name_of(search.method)},
            {"directory", loaded_.paths.folder},
            {"shapes", std::move(shapes)},
            {"resume", reader_ ? Value(resume_json()) : Value()},
            {"commands", std::move(commands)}};
  }

  void print(terminal::Output& out) {
    out.line(printable(sweep().name) + ": " + run::describe_search(sweep()));
    print_pools(out);
    for (const config::Request& request : sweep().resources.requests()) {
      const auto count = run::count_at_once(sweep(), request, offers_);
      out.line(
          fmt::format("trials that need {}: {}", schedule::describe(request.shape),
                      count ? format_count(*count) + " at once" : "as many as the hosts hold"));
    }
    const std::string directory = os::shown(loaded_.paths.folder);
    if (is_refused()) {
      out.line(fmt::format("run would refuse to resume {} without --accept-changes:\n{}", directory,
                           terminal::describe_differences(resume_plan_.differences)));
    }
    if (reader_) {
      out.line((is_refused() ? "with --accept-changes keep: " : "resuming " + directory + ": ") +
               terminal::describe_resume(resume_plan_, new_configs()));
    }
    if (!is_refused() && !driver::has_work(sweep(), resume_plan_.resume_state))
      out.line("nothing would run");
    const auto commands = first_commands(kCommandsInText);
    if (!commands.empty() && sweep().search.is_adaptive()) {
      out.line("commands such as these, depending on results:");
    } else if (!commands.empty()) {
      out.line(reader_ ? "first new commands:" : "first commands:");
    }
    for (const auto& argv : commands) out.line("  " + terminal::pasteable(argv));
  }

 private:
  [[nodiscard]] const config::Sweep& sweep() const { return loaded_.sweep; }
  [[nodiscard]] bool is_refused() const {
    return !resume_plan_.differences.empty() && !options_.resuming.accept;
  }
  [[nodiscard]] std::optional<std::int64_t> new_configs() const {
    return run::count_new(sweep(), resume_plan_.resume_state);
  }
  // Where the points are not counted, the space may run out before the budget does.
  [[nodiscard]] bool is_count_sure() const {
    const space::Space& space = sweep().space;
    if (found_ >= sweep().search.budget || (space.size() && space.grid_counter().is_exact()))
      return true;
    return !space.size() && std::cmp_greater_equal(found_, kCommandsInJson);
  }
  void warn(const std::string& text) const {
    if (!options_.quiet) terminal::say("warning: " + text);
  }

  void print_pools(terminal::Output& out) const {
    const config::Pool* last = nullptr;
    for (const run::NodeOffer& node : offers_) {
      const config::Pool& pool = *node.pool;
      if (std::exchange(last, &pool) == &pool) continue;
      const std::string each = printable(schedule::describe(node.offer.capacity));
      if (node.is_assumed) {
        out.line(fmt::format("{} has {}; winnow nodes asks what they offer", pool.name,
                             count_of(std::ssize(pool.engine.hosts), "host")));
      } else if (pool.elasticity) {
        out.line(
            fmt::format("{} has up to {} of {}", pool.name, count_of(node.count, "node"), each));
      } else {
        out.line(node.offer.name + " has " + each);
      }
    }
  }

  void offers() {
    try {
      run::resolve_pools(loaded_.sweep.pools);
    } catch (const SystemError& error) {
      warn(error.what());
    }
    offers_ = run::probe_local_offers(sweep());
    if (offers_.empty()) return;
    if (const auto misfit = run::find_misfit(sweep(), offers_)) {
      if (misfit->anywhere) throw InputError(misfit->message);
      warn(misfit->message);
    }
    for (const std::string& warning : run::find_warnings(sweep(), offers_)) warn(warning);
  }

  [[nodiscard]] Table resume_json() const {
    List changes;
    for (const store::Difference& one : resume_plan_.differences) {
      changes.emplace_back(Table{{"key", one.key}, {"before", one.before}, {"after", one.after}});
    }
    const Counts& counts = resume_plan_.resume_state.counts;
    return {{"kept", counts.finished()},
            {"outside", resume_plan_.finished_outside},
            {"queued", counts[State::kQueued]},
            {"revived", resume_plan_.moved(State::kCancelled, State::kQueued)},
            {"cancelled", resume_plan_.cancelled()},
            {"new", new_configs()},
            {"refused", is_refused()},
            {"changes", std::move(changes)}};
  }

  std::vector<std::vector<std::string>> first_commands(std::size_t count) {
    const ResumeState& resume_state = resume_plan_.resume_state;
    search::Settings settings = sweep().search;
    settings.max_rejected = std::min(settings.max_rejected, kMostExcluded);
    search::Search search(sweep().space, settings, resume_state);
    std::set<Digest> drawn;
    const auto was_tried = [&](const Digest& key) {
      const auto known = reader_ && !resume_plan_.discards_all ? reader_->find(key) : std::nullopt;
      return (known && !known->discarded) || !drawn.insert(key).second;
    };
    std::vector<std::vector<std::string>> commands;
    const Seconds enough_at = os::now() + kTimeToFindCommands;
    while (new_configs() != 0 && commands.size() < count && search.remaining() > 0 &&
           (search.excluded() == 0 || os::now() < enough_at)) {
      const auto proposal = search.next(was_tried);
      if (!proposal) continue;
      const AttemptId attempt{
          TrialId{resume_state.last_trial.value + std::ssize(resume_state.pending_repeats) +
                  (std::ssize(commands) * settings.repeats) + 1},
          1};
      auto bindings = sweep().bindings(proposal->params, attempt, loaded_.paths.folder, "{@port}");
      bindings.hides_secrets = true;
      commands.push_back(hide_secrets(sweep().command.argv(bindings)));
    }
    found_ = resume_state.budget_used + std::ssize(commands);
    if (commands.empty() && search.excluded() > 0 &&
        search.excluded() < sweep().search.max_rejected && !search.is_used_up()) {
      warn("the constraints exclude " + count_of(search.excluded(), "point") +
           " in a row; run looks on, up to search.max_rejected");
    } else if (!search.problem().empty() &&
               (commands.empty() || search.excluded() < kMostExcluded)) {
      warn(search.problem());
    }
    return commands;
  }

  const Plan& options_;
  run::LoadedSweep loaded_;
  run::PoolOffers offers_;
  std::optional<store::Reader> reader_;
  store::ResumePlan resume_plan_;
  std::int64_t found_ = 0;  // This many configurations are known to exist.
};

}  // namespace

int execute(const Plan& plan) {
  Preview preview(plan);
  terminal::Output out;
  if (plan.json) {
    out.line(to_indented_json(preview.json()));
  } else {
    preview.print(out);
  }
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
