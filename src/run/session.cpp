#include "run/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/node_lock.h"
#include "base/text.h"
#include "driver/stop_rules.h"
#include "os/capture.h"
#include "os/disk.h"
#include "os/files.h"
#include "project/work_folder.h"
#include "run/describe_sweep.h"
#include "run/driver_loop.h"
#include "run/driver_messages.h"
#include "run/frozen_project.h"
#include "run/load_sweep.h"
#include "run/node_cleanup.h"
#include "run/preflight_fit.h"
#include "run/preflight_scripts.h"
#include "run/revise_results.h"
#include "run/saved_sweep.h"
#include "run/waiting.h"
#include "store/writer.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

namespace winnow::run {
namespace {

constexpr std::size_t kMostRecalled = 10'000;  // A model learns from this many configurations.

std::optional<std::string> git_commit(const std::string& folder) {
  std::filesystem::path above = folder;
  while (!os::exists(above / ".git")) {
    if (above == above.parent_path()) return std::nullopt;
    above = above.parent_path();
  }
  const os::Captured answer =
      os::capture({"git", "rev-parse", "--verify", "-q", "HEAD"}, 1, folder);
  return answer.failure.empty() ? std::optional(std::string(trim(answer.output))) : std::nullopt;
}

class Session {
 public:
  Session(LoadedSweep loaded, const Options& options, Seconds started_at)
      : options_(options),
        started_at_(started_at),
        loaded_(resolve_for_run(std::move(loaded))),
        project_(loaded_, true),
        resume_request_(resume_request_of(loaded_, options.resuming)),
        deadlines_(driver::Deadlines::of(loaded_.sweep, started_at)),
        console_(options.quiet, started_at, deadlines_.leave) {
    project_.add_to(resume_request_);
  }

  int search() {
    for (const std::string& warning : sweep().warnings) warn(warning);
    const int exit_code = run();
    return exit_code == kExitFinished && sweep().search.confirm ? race() : finish(exit_code);
  }

  // The race has the code of the search before it, and what is left of the time limit.
  int race() {
    turn_into_race(loaded_.sweep, resume_request_);
    options_.resuming.accept.reset();
    options_.resuming.fresh = false;
    return finish(run());
  }

 private:
  [[nodiscard]] bool is_racing() const { return resume_request_.metadata.race.has_value(); }

  int finish(int exit_code) {
    try {
      print_best(*lock_);
    } catch (const Error& error) {
      warn(error.what());  // The sweep's own exit code matters more.
    }
    return exit_code;
  }

  int run() {
    if (!lock_ && (os::exists(paths().database()) || os::exists(paths().driver_lock())))
      lock_directory();
    runtime_.emplace(deadlines_.kill);
    if (lock_)
      remove_leftovers(*runtime_, allocations_.emplace(read_allocations(paths())), console_);
    if (lock_ && !options_.resuming.fresh) plan_resume(*runtime_);
    has_work_ = (resume_plan_.reranks && !resume_plan_.resume_state.pending_repeats.empty()) ||
                driver::has_work(sweep(), resume_plan_.resume_state);
    if (const auto& race = resume_plan_.resume_state.race; race && race->entrants.empty())
      throw Error(kExitGaveUp, "no configuration ranks, so there is nothing to confirm");
    if (has_work_) check_start(*runtime_);
    // The local agent sees to this itself, if it is the only one and the directory stays.
    if (lock_ && (options_.resuming.fresh || !has_work_ || !sweep().is_local())) {
      wait_for_earlier_trials(*runtime_);
    }
    if (options_.resuming.fresh && allocations_) wait_for_leases(*runtime_, *allocations_);
    if (options_.resuming.fresh) move_aside();
    if (!lock_) {
      lock_directory();
      plan_resume(*runtime_);  // Another driver may have come and gone meanwhile.
    }
    if (!allocations_) allocations_.emplace(read_allocations(paths()));
    const int exit_code = drive(*runtime_, *lock_, *allocations_);
    console_.flush();
    return exit_code;
  }

  [[nodiscard]] const config::Sweep& sweep() const { return loaded_.sweep; }
  [[nodiscard]] const store::SweepPaths& paths() const { return loaded_.paths; }
  [[nodiscard]] std::string directory() const { return os::shown(paths().folder); }
  void warn(const std::string& text) { console_.notice("warning: " + text); }
  void lock_directory() { lock_ = std::make_unique<store::SweepLock>(paths(), deadlines_.kill); }

  void plan_resume(Runtime& runtime) {
    if (!os::exists(paths().database())) return;
    resume_request_.make_rereader = rereader_factory(
        sweep(), paths().folder, [&runtime, logs = 0](auto& path, auto& take) mutable {
          if (++logs % 16 == 0) runtime.pause(0.0001);  // This lets signals be heard.
          return read_in_pieces(path, take);
        });
    when_unlocked(runtime, console_, [&] {
      resume_plan_ = store::Reader(*lock_, false).resume_plan(resume_request_);
    });
    for (const std::string& script : resume_plan_.changed_scripts) {
      warn(quote(script) +
           " has changed since the last run; to run old trials again, see winnow discard");
    }
    if (resume_plan_.differences.empty() || options_.resuming.accept) return;
    project_.add_diffs(resume_plan_);
    if (is_racing()) {
      throw InputError(fmt::format(
          "the results in {} are from before this change, so they cannot be confirmed:\n{}\n"
          "Undo it, or run the sweep with --accept-changes first.",
          directory(), terminal::describe_differences(resume_plan_.differences)));
    }
    throw InputError(
        fmt::format("{} holds trials ({}) from before this change:\n{}\n"
                    "Pass --accept-changes discard to set them aside and run all anew, or "
                    "--accept-changes keep "
                    "to keep them. For another sweep altogether, pass --fresh or --dir.",
                    directory(), terminal::describe_counts(resume_plan_.resume_state.counts),
                    terminal::describe_differences(resume_plan_.differences)));
  }

  void check_start(Runtime& runtime) {
    if (const auto missing = find_missing_program(loaded_)) throw InputError(*missing);
    const PoolOffers offers = probe_offers(loaded_, runtime, project_, console_);
    if (const auto misfit = find_misfit(sweep(), offers)) throw InputError(misfit->message);
    for (const std::string& warning : find_warnings(sweep(), offers)) warn(warning);
    if (resume_plan_.is_no_longer_remote)
      warn("the last run had a remote pool, but this one runs here; was --pool left out?");
    concurrency_ = describe_concurrency(sweep(), offers);
  }

  void wait_for_earlier_trials(Runtime& runtime) {
    const Seconds since = os::now();
    wait_with_notice(runtime, console_, "trials of an earlier run are still ending",
                     [&] { return agent::clear_earlier_trials(paths().trials_lock(), since); });
  }

  // On a shared file system, an old trial would write into the new one of the same number.
  void wait_for_leases(Runtime& runtime, const pool::AllocationLog& allocations) {
    Seconds lease_expires_at = 0;
    for (const pool::Allocation& allocation : allocations.all())
      lease_expires_at = std::max(lease_expires_at, allocation.lease_expires_at);
    wait_with_notice(runtime, console_,
                     "trials of an earlier run may be alive on their nodes for up to " +
                         format_duration(std::max(lease_expires_at - os::now(), 0.0)),
                     [&] { return os::now() >= lease_expires_at; });
  }

  void move_aside() {
    const std::vector<std::string> names = os::list_folder(paths().folder);
    if (std::ranges::none_of(names, store::SweepPaths::owns)) return;
    if (const auto other = std::ranges::find_if_not(names, store::SweepPaths::owns);
        other != names.end() && !paths().folder.ends_with(kSweepSuffix)) {
      throw InputError(
          fmt::format("--fresh would move {} aside, but it also holds {}; use another --dir",
                      directory(), quote(*other)));
    }
    if (!lock_) lock_directory();
    clear_work_folder(false);
    try {
      console_.notice("moved the old sweep to " + os::shown(lock_->move_aside()));
    } catch (const SystemError& error) {
      throw StoreError(error.what());
    }
    lock_.reset();
  }

  void print_start(const ResumeState& resume_state, RunLog& log) {
    const auto print = [&](const std::string& line) {
      console_.notice(line);
      log.write(line);
    };
    if (const auto& race = resume_state.race) {
      if (!has_work_) return;
      return print(fmt::format(
          "{}: confirming {} on up to {} fresh seeds; {}", printable(sweep().name),
          count_of(std::ssize(race->entrants), "configuration"), race->repeats, concurrency_));
    }
    if (!has_work_) {
      if (resume_plan_.moves.empty() && resume_plan_.crossing.empty() && !resume_plan_.reread)
        return;
    } else {
      print(fmt::format("{}: {}; {}; results in {}", printable(sweep().name),
                        describe_search(sweep()), concurrency_, directory()));
    }
    if (resume_state.last_trial.value > 0) {
      print("resuming: " +
            terminal::describe_resume(resume_plan_, count_new(sweep(), resume_state)));
    }
    for (const Overwrite& overwrite : resume_state.overwrites) {
      if (!has_work_ || overwrite.is_averted()) continue;
      print("note: trials do not see what an earlier one may have written to " +
            quote(overwrite.path));
    }
    if (const auto note = note_on_placeholders(sweep())) print(*note);
  }

  driver::Start start_from(const ResumeState& resume_state, const pool::AllocationLog& allocations,
                           store::Writer& writer, Runtime& runtime) {
    driver::Start start{resume_state, paths().folder, paths().trials_lock(), started_at_};
    if (has_work_) project_.save(start);
    const std::size_t curves = sweep().early_stop ? search::EarlyStop::kWindow : 0;
    const auto configs =
        static_cast<std::int64_t>(sweep().search.is_adaptive() ? kMostRecalled : curves);
    if (configs > 0 && has_work_ && !is_racing()) {
      when_unlocked(runtime, console_, [&] { start.history = writer.history(configs, curves); });
    }
    for (const pool::Allocation& allocation : allocations.all()) {
      start.earlier_leases.push_back(
          {allocation.is_host() ? allocation.name : "", allocation.lease_expires_at});
    }
    return start;
  }

  driver::ExitStatus run_and_release_nodes(DriverLoop& loop, Runtime& runtime,
                                           pool::AllocationLog& allocations) {
    const auto finish = [&] {
      runtime.detach();
      // A local agent is worth waiting for only if it has an import, whose atexit functions now
      // run.
      const bool awaits_import = sweep().command.function() && !loop.must_leave();
      if (runtime.pools() != nullptr && (!sweep().is_local() || awaits_import))
        release_nodes(runtime, allocations, console_, deadlines_.leave);
    };
    driver::ExitStatus status;
    try {
      status = loop.run();
    } catch (const std::exception&) {
      finish();
      throw;
    }
    finish();
    return status;
  }

  void clear_work_folder(bool trials_may_be_alive) {
    try {
      project::clear_work_folder(paths().folder, trials_may_be_alive);
    } catch (const SystemError& error) {
      warn(error.what());
    }
  }

  int drive(Runtime& runtime, store::SweepLock& lock, pool::AllocationLog& allocations) {
    std::unique_ptr<store::Writer> writer;
    ResumeState resume_state;
    const store::Invocation record{started_at_, WINNOW_VERSION, git_commit(loaded_.base_folder),
                                   sweep().document.plain(), save_sweep(loaded_)};
    when_unlocked(runtime, console_, [&] {
      writer.reset();
      writer = std::make_unique<store::Writer>(lock);
      resume_state = writer->begin_run(resume_request_, resume_plan_, record);
    });
    RunLog log(paths().run_log());
    print_start(resume_state, log);
    if (runtime.pools() != nullptr) runtime.pools()->open(allocations, lock.safe_mode());
    DriverLoop loop({sweep(), runtime, lock, *writer, console_, log},
                    start_from(resume_state, allocations, *writer, runtime));
    const std::string identity = os::file_identity(paths().folder);
    const std::string trees = project::trees_folder(paths().folder);
    const driver::ExitStatus status = run_and_release_nodes(loop, runtime, allocations);
    const auto is_leased = [](auto& node) { return node.lease_expires_at > os::now(); };
    if (os::file_identity(paths().folder) != identity) {
      if (!project::is_within(trees, paths().folder)) project::remove_idle_trees(trees);
    } else if (!loop.must_leave()) {
      clear_work_folder(status.code() > kExitGaveUp ||
                        std::ranges::any_of(allocations.all(), is_leased));
    }
    try {
      writer->end_run(status.code(), os::now());
    } catch (const std::exception& error) {
      log.write(fmt::format("the end of this run is not in the runs view: {}", error.what()));
    }
    const std::string summary = summarize(status, loop.counts());
    log.write(summary);
    console_.flush();
    if (status.code() == kExitStore || status.code() == kExitBadInput)
      throw Error(status.code(), describe(status, sweep()));
    if (status.code() == kExitGaveUp) {
      terminal::say("winnow: " + summary);
    } else if (has_work_ || !is_racing()) {
      console_.notice(summary);
    }
    return status.code();
  }

  [[nodiscard]] bool has_more_to_try(const driver::ExitStatus& status) const {
    return status.cause == driver::ExitStatus::Cause::kSearchEnded &&
           !resume_plan_.resume_state.used_up && sweep().search.budget != sweep().space.size();
  }

  [[nodiscard]] std::string budget_flag() const {
    return sweep().document.plain()["search"]["trainings"].is_null() ? "--trials" : "--trainings";
  }

  [[nodiscard]] std::string hint_at_setup(const Counts& counts) const {
    const auto lacks_it = [](const config::Pool& pool) {
      return !pool.is_local() && pool.engine.setup.empty();
    };
    if (counts[State::kFailed] == 0 || counts[State::kCompleted] > 0 ||
        !std::ranges::all_of(sweep().pools, lacks_it))
      return "";
    return "; if they need an environment, activate it in the pool's setup";
  }

  [[nodiscard]] std::string summarize(const driver::ExitStatus& status,
                                      const Counts& counts) const {
    const std::string totals = terminal::describe_counts(counts);
    std::string cause = describe(status, sweep());
    const std::string why = cause.empty() ? "" : " (" + cause + ")";
    const std::string took = format_duration(os::now() - started_at_);
    const std::string retry =
        counts[State::kFailed] > 0 ? "; --retry-failed runs failed trials again" : "";
    if ((status.code() == kExitGaveUp && counts == Counts()) || status.code() == kExitBadInput)
      return cause;
    if (status.code() == kExitGaveUp)
      return fmt::format("{} ({}){}{}", cause, totals, hint_at_setup(counts), retry);
    if (status.code() != kExitFinished) {
      return fmt::format("stopped after {}{}: {}; run the same command to go on", took, why,
                         totals);
    }
    if (!has_work_) {
      return fmt::format("nothing to run, as this sweep is already finished{}: {}{}{}", why, totals,
                         has_more_to_try(status) ? "; raise " + budget_flag() + " to go on" : "",
                         retry);
    }
    return fmt::format("finished in {}{}: {}", took, why, totals);
  }

  void print_best(const store::SweepLock& lock) {
    if (options_.quiet || sweep().objectives.empty() || os::now() >= deadlines_.leave) return;
    std::vector<store::Ranked> ranking;
    try {
      store::Reader reader(lock, false);
      ranking = reader.best();
      if (const auto older = reader.better_outside())
        console_.notice(terminal::describe_better_outside(*older));
      console_.flush();
    } catch (const StoreLocked&) {
      console_.notice("sweep.db is locked; see winnow best for the result");
    }
    terminal::Output out;
    terminal::print_winners(ranking, out);
    if (ranking.size() == 1) {
      const std::string folder = terminal::folder_of(ranking[0], paths().folder);
      if (!os::list_folder(folder).empty()) out.line("its files: " + os::shown(folder));
    }
    out.flush();
  }

  Options options_;
  Seconds started_at_;
  LoadedSweep loaded_;
  FrozenProject project_;
  store::ResumeRequest resume_request_;
  driver::Deadlines deadlines_;
  terminal::Console console_;
  std::unique_ptr<store::SweepLock> lock_;
  std::optional<pool::AllocationLog> allocations_;
  std::optional<Runtime> runtime_;
  store::ResumePlan resume_plan_;
  bool has_work_ = false;
  std::string concurrency_;
};

}  // namespace

int run_session(const Options& options) {
  const Seconds started_at = os::now();
  return Session(load(options.source), options, started_at).search();
}

int run_race(LoadedSweep loaded, const Options& options) {
  return Session(std::move(loaded), options, os::now()).race();
}

}  // namespace winnow::run
