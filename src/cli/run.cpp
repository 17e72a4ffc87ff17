// `winnow run`. Everything that can be refused is checked before anything is written.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/succession.h"
#include "base/text.h"
#include "cli/describe.h"
#include "cli/fit.h"
#include "cli/giving_back.h"
#include "cli/load.h"
#include "cli/reread.h"
#include "cli/runner.h"
#include "cli/salvage.h"
#include "cli/scripts.h"
#include "cli/waiting.h"
#include "os/capture.h"
#include "os/files.h"
#include "report/ranking.h"
#include "report/words.h"
#include "store/writer.h"

namespace winnow::cli {
namespace {

constexpr std::size_t kMostRecalled = 10'000;  // configurations, for a model to learn from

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
  Session(const Run& options, Seconds started_at)
      : options_(options),
        started_at_(started_at),
        loaded_(ready_to_run(load(options.source))),
        intent_(intent_of(loaded_, options.resuming)),
        deadlines_(driver::Deadlines::of(loaded_.sweep, started_at)),
        console_(options.quiet, started_at, deadlines_.leave) {}

  int run() {
    for (const std::string& warning : sweep().warnings) warn(warning);
    if (os::exists(layout().database()) || os::exists(layout().driver_lock())) take_directory();
    link_.emplace(deadlines_.kill);
    if (owner_) remove_leftovers(*link_, holdings_.emplace(read_holdings(layout())), console_);
    if (owner_ && !options_.resuming.fresh) look_back(*link_);
    if ((carryover_.new_repeats && !carryover_.standing.owed.empty()) ||
        driver::has_work(sweep(), carryover_.standing))
      check_start(*link_);
    // The local agent sees to this itself, if it is the only one and the directory stays.
    if (owner_ && (options_.resuming.fresh || concurrency_.empty() || !sweep().is_local())) {
      outlast_earlier_trials(*link_);
    }
    if (options_.resuming.fresh && holdings_) outlast_leases(*link_, *holdings_);
    if (options_.resuming.fresh) move_aside();
    if (!owner_) {
      take_directory();
      look_back(*link_);  // in case another driver came and went meanwhile
    }
    if (!holdings_) holdings_.emplace(read_holdings(layout()));
    const int exit_code = drive(*link_, *owner_, *holdings_);
    console_.flush();
    try {
      print_best(*owner_);
    } catch (const Error& error) {
      warn(error.what());  // the sweep's own exit code matters more
    }
    return exit_code;
  }

 private:
  [[nodiscard]] const config::Sweep& sweep() const { return loaded_.sweep; }
  [[nodiscard]] const store::Layout& layout() const { return loaded_.layout; }
  [[nodiscard]] std::string directory() const { return os::shown(layout().folder); }
  void warn(const std::string& text) { console_.notice("warning: " + text); }
  void take_directory() { owner_ = std::make_unique<store::Owner>(layout(), deadlines_.kill); }

  void look_back(Link& link) {
    if (!os::exists(layout().database())) return;
    intent_.make_rereader = rereader_factory(sweep(), layout().folder,
                                             [&link, logs = 0](auto& path, auto& take) mutable {
                                               if (++logs % 16 == 0)
                                                 link.pause(0.0001);  // This lets signals be heard.
                                               return read_in_pieces(path, take);
                                             });
    when_unlocked(link, console_,
                  [&] { carryover_ = store::Reader(*owner_, false).carryover(intent_); });
    for (const std::string& script : carryover_.changed_scripts) {
      warn(quote(script) +
           " has changed since the last run; to run old trials again, see winnow discard");
    }
    if (carryover_.differences.empty() || options_.resuming.accept) return;
    throw InputError(
        fmt::format("{} holds trials ({}) from before this change:\n{}\n"
                    "Pass --accept-changes discard to set them aside and run all anew, or "
                    "--accept-changes keep "
                    "to keep them. For another sweep altogether, pass --fresh or --dir.",
                    directory(), report::describe_counts(carryover_.standing.counts),
                    report::describe_differences(carryover_.differences)));
  }

  void check_start(Link& link) {
    if (const auto missing = find_missing_program(loaded_)) throw InputError(*missing);
    const Survey survey = survey_to_run(loaded_, link, prepare_home(), console_);
    if (const auto misfit = find_misfit(sweep(), survey)) throw InputError(misfit->message);
    for (const std::string& doubt : find_doubts(sweep(), survey)) warn(doubt);
    if (carryover_.came_home)
      warn("the last run had a remote pool, but this one runs here; was --pool left out?");
    concurrency_ = describe_concurrency(sweep(), survey);
  }

  pool::Home prepare_home() {
    pool::Home home{layout().folder, os::absolute(sweep().command.working_folder())};
    if (std::ranges::none_of(sweep().pools, [](auto& pool) { return pool.engine.sync; }))
      return home;
    std::string problem;
    home.to_sync = pool::list_working_folder(home, problem);
    if (!problem.empty()) warn("'sync' " + problem);
    std::int64_t files = 0;
    Bytes size = 0;
    for (const protocol::Entry& entry : home.to_sync) {
      files += entry.kind == protocol::Entry::Kind::kFolder ? 0 : 1;
      size += entry.size;
    }
    console_.notice(fmt::format("sync: {} of {} in {}", count_of(files, "file"), format_size(size),
                                printable(home.working_folder)));
    return home;
  }

  void outlast_earlier_trials(Link& link) {
    const Seconds since = os::now();
    wait_telling(link, console_, "trials of an earlier run are still ending",
                 [&] { return agent::clear_earlier_trials(layout().trials_lock(), since); });
  }

  // On a shared file system, an old trial would write into the new one of the same number.
  void outlast_leases(Link& link, const pool::Holdings& holdings) {
    Seconds quiet_at = 0;
    for (const pool::Holding& holding : holdings.all())
      quiet_at = std::max(quiet_at, holding.quiet_at);
    wait_telling(link, console_,
                 "trials of an earlier run may be alive on their nodes for up to " +
                     format_duration(std::max(quiet_at - os::now(), 0.0)),
                 [&] { return os::now() >= quiet_at; });
  }

  void move_aside() {
    const std::vector<std::string> names = os::list_folder(layout().folder);
    if (std::ranges::none_of(names, store::Layout::owns)) return;
    if (const auto other = std::ranges::find_if_not(names, store::Layout::owns);
        other != names.end() && !layout().folder.ends_with(kSweepSuffix)) {
      throw InputError(
          fmt::format("--fresh would move {} aside, but it also holds {}; use another --dir",
                      directory(), quote(*other)));
    }
    if (!owner_) take_directory();
    try {
      console_.notice("moved the old sweep to " + os::shown(owner_->move_aside()));
    } catch (const SystemError& error) {
      throw StoreError(error.what());
    }
    owner_.reset();
  }

  void introduce(const Standing& standing, OwnLog& log) {
    const auto tell = [&](const std::string& line) {
      console_.notice(line);
      log.write(line);
    };
    if (concurrency_.empty()) {
      if (carryover_.moves.empty() && carryover_.crossing.empty() && !carryover_.reread) return;
    } else {
      tell(fmt::format("{}: {}; {}; results in {}", printable(sweep().name),
                       describe_search(sweep()), concurrency_, directory()));
    }
    if (standing.last_trial.value > 0) {
      tell("resuming: " + report::describe_resume(carryover_, count_new(sweep(), standing)));
    }
    if (const auto note = note_on_placeholders(sweep())) tell(*note);
  }

  driver::Start start_from(const Standing& standing, const pool::Holdings& holdings,
                           store::Writer& writer, Link& link) {
    driver::Start start{standing, layout().folder, layout().trials_lock(), started_at_};
    const std::size_t curves = sweep().early_stop ? search::EarlyStop::kWindow : 0;
    const auto configs =
        static_cast<std::int64_t>(sweep().search.is_adaptive() ? kMostRecalled : curves);
    if (configs > 0 && !concurrency_.empty()) {
      when_unlocked(link, console_, [&] { start.history = writer.history(configs, curves); });
    }
    for (const pool::Holding& holding : holdings.all()) {
      start.earlier_leases.push_back({holding.is_host() ? holding.name : "", holding.quiet_at});
    }
    return start;
  }

  driver::Verdict run_and_give_back(Runner& runner, Link& link, pool::Holdings& holdings) {
    const auto finish = [&] {
      link.detach();
      // A local agent is worth waiting for only if it has an import, whose atexit functions now
      // run.
      const bool awaits_import = sweep().command.function() && !runner.must_leave();
      if (link.pools() != nullptr && (!sweep().is_local() || awaits_import))
        give_back(link, holdings, console_, deadlines_.leave);
    };
    driver::Verdict verdict;
    try {
      verdict = runner.run();
    } catch (const std::exception&) {
      finish();
      throw;
    }
    finish();
    return verdict;
  }

  int drive(Link& link, store::Owner& owner, pool::Holdings& holdings) {
    std::unique_ptr<store::Writer> writer;
    Standing standing;
    const store::Invocation record{started_at_, WINNOW_VERSION, git_commit(loaded_.base_folder),
                                   sweep().document.plain()};
    when_unlocked(link, console_, [&] {
      writer.reset();
      writer = std::make_unique<store::Writer>(owner);
      standing = writer->begin_run(intent_, carryover_, record);
    });
    OwnLog log(layout().own_log());
    introduce(standing, log);
    SalvagingLedger ledger(*writer, layout().folder, sweep().metrics);
    if (link.pools() != nullptr) link.pools()->open(holdings);
    Runner runner({sweep(), link, owner, ledger, console_, log},
                  start_from(standing, holdings, *writer, link));
    const driver::Verdict verdict = run_and_give_back(runner, link, holdings);
    try {
      writer->end_run(verdict.exit_code, os::now());
    } catch (const std::exception& error) {
      log.write(fmt::format("the end of this run is not in the runs view: {}", error.what()));
    }
    const std::string summary = summarize(verdict, runner.counts());
    log.write(summary);
    console_.flush();
    if (verdict.exit_code == kExitStore || verdict.exit_code == kExitBadInput)
      throw Error(verdict.exit_code, verdict.why);
    if (verdict.exit_code == kExitGaveUp) {
      report::say("winnow: " + summary);
    } else {
      console_.notice(summary);
    }
    return verdict.exit_code;
  }

  [[nodiscard]] bool has_more_to_try(const driver::Verdict& verdict) const {
    return verdict.why.empty() && !carryover_.standing.used_up &&
           sweep().search.budget != sweep().space.size();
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

  [[nodiscard]] std::string summarize(const driver::Verdict& verdict, const Counts& counts) const {
    const std::string tally = report::describe_counts(counts);
    const std::string why = verdict.why.empty() ? "" : " (" + verdict.why + ")";
    const std::string took = format_duration(os::now() - started_at_);
    const std::string retry =
        counts[State::kFailed] > 0 ? "; --retry-failed runs failed trials again" : "";
    if ((verdict.exit_code == kExitGaveUp && counts == Counts()) ||
        verdict.exit_code == kExitBadInput)
      return verdict.why;
    if (verdict.exit_code == kExitGaveUp)
      return fmt::format("{} ({}){}{}", verdict.why, tally, hint_at_setup(counts), retry);
    if (verdict.exit_code != kExitFinished) {
      return fmt::format("stopped after {}{}: {}; run the same command to go on", took, why, tally);
    }
    if (concurrency_.empty()) {
      return fmt::format("nothing to run, as this sweep is already finished{}: {}{}{}", why, tally,
                         has_more_to_try(verdict) ? "; raise --trials to go on" : "", retry);
    }
    return fmt::format("finished in {}{}: {}", took, why, tally);
  }

  void print_best(const store::Owner& owner) {
    if (options_.quiet || sweep().objectives.empty() || os::now() >= deadlines_.leave) return;
    std::vector<store::Ranked> ranking;
    try {
      store::Reader reader(owner, false);
      ranking = reader.best();
      if (const auto older = reader.better_outside())
        console_.notice(report::describe_better_outside(*older));
      console_.flush();
    } catch (const LedgerLocked&) {
      console_.notice("sweep.db is locked; see winnow best for the result");
    }
    report::Output out;
    report::print_winners(ranking, out);
    out.flush();
  }

  const Run& options_;
  Seconds started_at_;
  Loaded loaded_;
  store::Intent intent_;
  driver::Deadlines deadlines_;
  report::Console console_;
  std::unique_ptr<store::Owner> owner_;
  std::optional<pool::Holdings> holdings_;
  std::optional<Link> link_;
  store::Carryover carryover_;
  std::string concurrency_;  // empty if there is nothing to run
};

}  // namespace

int execute(const Run& run) {
  return Session(run, os::now()).run();
}

}  // namespace winnow::cli
