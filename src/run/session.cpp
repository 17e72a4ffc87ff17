#include "run/session.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "agent/node_lock.h"
#include "base/text.h"
#include "driver/stop_rules.h"
#include "os/daemon.h"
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
#include "run/run_summary.h"
#include "run/saved_sweep.h"
#include "run/waiting.h"
#include "store/writer.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

namespace winnow::run {
namespace {

class Session {
 public:
  Session(LoadedSweep loaded, const Options& options, Seconds started_at,
          os::Daemon* daemon = nullptr)
      : options_(options),
        daemon_(daemon),
        started_at_(started_at),
        loaded_(resolve_for_run(std::move(loaded))),
        project_(loaded_, true),
        resume_request_(resume_request_of(loaded_, options.resuming)),
        console_(options.quiet, started_at, deadlines().leave),
        events_(loaded_, options.events, [this](const std::string& line) { print(line); }) {
    project_.add_to(resume_request_);
  }

  int search() {
    for (const std::string& warning : sweep().warnings) warn(warning);
    return finish([this] {
      const int exit_code = run();
      return exit_code == kExitFinished && sweep().search.confirm ? run_race() : exit_code;
    });
  }

  int race() {
    return finish([this] { return run_race(); });
  }

 private:
  [[nodiscard]] bool is_racing() const { return resume_request_.metadata.race.has_value(); }

  // The race has the code of the search before it, and what is left of the time limit.
  int run_race() {
    turn_into_race(loaded_.sweep, resume_request_);
    options_.resuming.accept.reset();
    options_.resuming.fresh = false;
    return run();
  }

  int finish(const std::function<int()>& work) {
    int exit_code = 0;
    try {
      exit_code = work();
    } catch (const std::exception& error) {
      if (!log_) throw;
      const auto* known = dynamic_cast<const Error*>(&error);
      exit_code = known != nullptr ? known->exit_code() : kExitBug;
      record_error(exit_code, error.what());
      tell_end(exit_code, "error", {});
      throw;
    }
    tell_end(exit_code, cause_of(outcome_.status), show_best());
    return exit_code;
  }

  // Without a terminal, only `winnow wait` and the log can tell of it.
  void record_error(int exit_code, const std::string& what) {
    if (std::exchange(summary_, what) == what || daemon_ == nullptr || !log_) return;
    log_->write(summary_);
    try {
      store::Writer(*lock_).end_run(exit_code, summary_, os::now());
    } catch (const std::exception& other) {
      log_->write(fmt::format("the end of this run is not in the runs view: {}", other.what()));
    }
  }

  // Returns the best as JSON. The sweep's own exit code matters more than a failure here.
  Value show_best() {
    if (sweep().objectives.empty() || os::now() >= deadlines().leave) return {};
    try {
      store::Reader reader(*lock_, false);
      if (!options_.quiet && !options_.events) print_best(reader, console_);
      const auto ranking =
          events_.is_wanted(config::Hook::kOnEnd) ? reader.best(1) : std::vector<store::Ranked>();
      if (!ranking.empty()) return terminal::as_object(ranking[0]);
    } catch (const terminal::OutputClosed&) {
      return {};
    } catch (const StoreLocked&) {
      console_.notice("sweep.db is locked; see winnow best for the result");
    } catch (const Error& error) {
      warn(error.what());
    }
    return {};
  }

  // The sweep is free by the time that its hook runs, so that may use any command on it.
  void tell_end(int exit_code, std::string_view cause, Value best) {
    events_.tell("end",
                 {{"exit_code", exit_code},
                  {"cause", cause},
                  {"summary", summary_},
                  {"counts", terminal::as_object(outcome_.counts)},
                  {"best", std::move(best)}},
                 has_worked_ ? std::optional(config::Hook::kOnEnd) : std::nullopt);
    runtime_.reset();
    lock_.reset();
    events_.finish(deadlines().leave);
  }

  int run() {
    if (!lock_ && (os::exists(paths().database()) || os::exists(paths().driver_lock())))
      lock_directory();
    runtime_.emplace(deadlines().kill);
    if (lock_)
      remove_leftovers(*runtime_, allocations_.emplace(read_allocations(paths())), console_);
    if (lock_ && !options_.resuming.fresh) plan_resume(*runtime_);
    if (resume_plan_.resume_state.has_queued_additions && !is_racing() &&
        !driver::has_work(sweep(), resume_plan_.resume_state)) {
      keep_only_additions(loaded_.sweep, resume_request_);
      plan_resume(*runtime_);
    }
    has_work_ = (resume_plan_.reranks && !resume_plan_.resume_state.pending_repeats.empty()) ||
                driver::has_work(sweep(), resume_plan_.resume_state);
    if (const auto& race = resume_plan_.resume_state.race; race && race->entrants.empty())
      throw Error(kExitGaveUp, "no configuration ranks, so there is nothing to confirm");
    if (has_work_) check_start(*runtime_);
    if (allocations_) {
      const bool may_adopt = has_work_ && !options_.resuming.fresh;
      end_held_trials(*runtime_, *allocations_, console_,
                      may_adopt ? sweep().pools : std::vector<config::Pool>());
    }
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
  [[nodiscard]] driver::Deadlines deadlines() const {
    return driver::Deadlines::of(sweep(), started_at_);
  }
  void print(const std::string& line) {
    console_.notice(line);
    if (log_) log_->write(line);
  }
  void warn(const std::string& text) { console_.notice("warning: " + text); }
  void lock_directory() { lock_ = std::make_unique<store::SweepLock>(paths(), deadlines().kill); }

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

  void print_start(const ResumeState& resume_state) {
    if (const auto& race = resume_state.race) {
      if (!has_work_) return;
      return print(fmt::format(
          "{}: confirming {} on up to {} fresh seeds; {}", printable(sweep().name),
          count_of(std::ssize(race->entrants), "configuration"), race->repeats, concurrency_));
    }
    if (has_work_ && resume_request_.metadata.only_added)
      return print(printable(sweep().name) + ": the search is over, so only added trials run");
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
    if (has_work_ && !is_racing())
      when_unlocked(runtime, console_, [&] { start.history = read_history(writer, sweep()); });
    for (const pool::Allocation& allocation : allocations.all()) {
      start.earlier_leases.push_back(
          {allocation.is_host() ? allocation.name : "", allocation.lease_expires_at,
           allocation.may_hold_trials(os::now()) ? allocation.host : ""});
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
        release_nodes(runtime, allocations, console_, deadlines().leave);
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
    const store::Invocation record = invocation_of(loaded_, started_at_);
    when_unlocked(runtime, console_, [&] {
      writer.reset();
      writer = std::make_unique<store::Writer>(lock);
      resume_state = writer->begin_run(resume_request_, resume_plan_, record);
    });
    RunLog& log = log_.emplace(paths().run_log());
    print_start(resume_state);
    has_worked_ = has_worked_ || has_work_;
    if (has_work_)
      events_.tell("start",
                   {{"name", sweep().name}, {"confirms", is_racing()}, {"pid", os::process_id()}});
    if (runtime.pools() != nullptr) runtime.pools()->open(allocations, lock.safe_mode());
    DriverLoop loop(
        {loaded_, resume_request_, project_, runtime, lock, *writer, console_, log, events_,
         daemon_ != nullptr && !daemon_->is_detached() ? std::function([this] { detach(); })
                                                       : nullptr},
        start_from(resume_state, allocations, *writer, runtime));
    const std::string identity = os::file_identity(paths().folder);
    const std::string trees = project::trees_folder(paths().folder);
    const driver::ExitStatus status = run_and_release_nodes(loop, runtime, allocations);
    const auto is_leased = [](auto& node) { return node.lease_expires_at > os::now(); };
    if (os::file_identity(paths().folder) != identity) {
      if (!project::is_within(trees, paths().folder)) project::remove_idle_trees(trees);
    } else if (allocations.may_hold_trials()) {
      print("note: hosts that were cut off may still hold trials; winnow stop ends those");
    } else if (!loop.must_leave()) {
      clear_work_folder(status.code() > kExitGaveUp ||
                        std::ranges::any_of(allocations.all(), is_leased));
    }
    outcome_ = {status, loop.counts(), os::now() - started_at_, has_work_,
                resume_plan_.resume_state.used_up};
    const bool is_error = status.code() == kExitStore || status.code() == kExitBadInput;
    const std::string summary = summarize(sweep(), outcome_);
    if (has_work_ || !is_racing() || summary_.empty())
      summary_ = is_error ? describe(status, sweep()) : summary;
    try {
      writer->end_run(status.code(), summary_, os::now());
    } catch (const std::exception& error) {
      log.write(fmt::format("the end of this run is not in the runs view: {}", error.what()));
    }
    log.write(summary);
    console_.flush();
    if (is_error) throw Error(status.code(), summary_);
    if (status.code() == kExitGaveUp) {
      terminal::say("winnow: " + summary);
    } else if (has_work_ || !is_racing()) {
      console_.notice(summary);
    }
    return status.code();
  }

  void detach() {
    const std::string name = shell_quote(directory());
    console_.notice(fmt::format(
        "detached, as process {0}; follow it with winnow status --watch {1}, or winnow wait {1}",
        os::process_id(), name));
    console_.make_quiet();
    daemon_->detach(options_.events);
  }

  Options options_;
  os::Daemon* daemon_;
  Seconds started_at_;
  LoadedSweep loaded_;
  FrozenProject project_;
  store::ResumeRequest resume_request_;
  terminal::Console console_;
  std::optional<RunLog> log_;  // It is set once a run is on record.
  Events events_;
  std::unique_ptr<store::SweepLock> lock_;
  std::optional<pool::AllocationLog> allocations_;
  std::optional<Runtime> runtime_;
  store::ResumePlan resume_plan_;
  bool has_work_ = false;
  std::string concurrency_;
  RunOutcome outcome_;
  std::string summary_;
  bool has_worked_ = false;  // The search or the race has had work.
};

}  // namespace

int run_session(const Options& options) {
  const Seconds started_at = os::now();
  if (options.detach && options.events && ::isatty(STDOUT_FILENO) != 0)
    throw InputError("with --detach, send the events to a file, as in --events > events.jsonl");
  LoadedSweep loaded = load(options.source);
  if (!options.detach) return Session(std::move(loaded), options, started_at).search();
  auto forked = os::Daemon::start();
  if (const int* exit_code = std::get_if<int>(&forked)) return *exit_code;
  return Session(std::move(loaded), options, started_at, &std::get<os::Daemon>(forked)).search();
}

int run_race(LoadedSweep loaded, const Options& options) {
  return Session(std::move(loaded), options, os::now()).race();
}

}  // namespace winnow::run
