// Runs the real driver and the real store against virtual nodes, through crashes, restarts, edits
// between and during runs, lost nodes and failing writes. It checks safety all along, and progress
// and the winner at the end.
//
//     simulate [--seeds COUNT] [--first SEED] [--plant BUG] [--dir DIR]
//
// With one seed, --dir keeps its sweep directory for a look.
#include <fmt/core.h>

#include <memory>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "config/live_edit.h"
#include "os/disk.h"
#include "run/driver_messages.h"
#include "run/live_edit.h"
#include "run/log_replay.h"
#include "run/revise_results.h"
#include "run/status_file.h"
#include "simulator/nodes.h"
#include "simulator/results.h"
#include "store/writer.h"
#include "support/scratch.h"
#include "support/sweeps.h"
#include "transfer/log_file.h"

namespace winnow::simulator {
namespace {

// One invocation of `winnow run`.
class Run final : private driver::Observer {
 public:
  Run(World& world, Scenario& scenario, Nodes& nodes, Written& written,
      const store::SweepLock& lock, bool is_edited, bool is_race = false)
      : world_(world),
        scenario_(scenario),
        nodes_(nodes),
        written_(written),
        lock_(lock),
        loaded_(test::load_text(scenario.toml(), lock.paths().folder)),
        writer_(lock),
        store_(world, writer_, written),
        driver_(loaded_.sweep,
                {begin(lock, written, is_edited, is_race),
                 "/sweep",
                 "/lock",
                 world.now(),
                 nodes.leases(),
                 writer_.history(100, 100),
                 {},
                 {},
                 world.between(1, 3)},
                {store_, nodes, *this, [this](auto job) { run_later(std::move(job)); },
                 [this](const EarlierReports& earlier) {
                   ++world_.happened["log replays"];
                   return run::recover_reports(loaded_.sweep, earlier, "/sweep", read_log());
                 }}) {
    nodes.attach(driver_, [this] { advance_at(world_.now()); });
  }
  ~Run() override {
    nodes_.detach();
    scenario_.drained.reset();
    scenario_.most_jobs = scenario_.jobs;
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Nothing if the driver crashed.
  std::optional<driver::ExitStatus> go(int faults) {
    if (faults > 0) at(world_.now() + world_.up_to(15), [this] { partition(); });
    for (; faults > 0; --faults) at(world_.now() + world_.up_to(25), [this] { inject(); });
    const Seconds deadline = world_.now() + 2000;
    const std::int64_t lost_before = count_lost_to_broken_host();
    for (int steps = 0; !crashed_ && !driver_.exit_status(); ++steps) {
      check(world_.step() && world_.now() < deadline, "the sweep makes no progress");
      check(steps < 200'000, "the driver spins");
      driver_.check_invariants();
      check_busy();
    }
    if (crashed_) return std::nullopt;
    const bool was_stopped =
        driver_.exit_status().value_or(driver::ExitStatus()).code() == kExitPaused;
    // Nothing tells a broken host from a good one that has been quarantined too.
    check(count_lost_to_broken_host() - lost_before <= (was_stopped ? 0 : 2) ||
              nodes_.count_suspects() > 1,
          "a broken host has cost trials");
    if (const auto& exit_status = driver_.exit_status();
        exit_status && exit_status->code() == kExitStore) {
      check(store_fault_, "the store failed by itself: " + exit_status->detail);
    }
    return driver_.exit_status();
  }

  [[nodiscard]] Progress progress() const { return driver_.progress(0); }

 private:
  std::int64_t count_lost_to_broken_host() {
    if (!scenario_.has_broken_host) return 0;
    store::Reader reader(lock_);
    return std::ssize(test::rows_of(reader,
                                    "select 1 from results join trials t using (id) "
                                    "where t.state = 'failed' and node = 'node0' and x % 7 <> 3"));
  }

  run::ReadFile read_log() {
    return [&logs = nodes_.logs](const std::string& path, const run::TakeBytes& take) {
      if (logs.contains(path)) take(logs.at(path));
      return logs.contains(path);
    };
  }

  ResumeState begin(const store::SweepLock& lock, Written& written, bool is_edited, bool is_race) {
    store::ResumeRequest& request = request_;
    if (is_race) run::turn_into_race(loaded_.sweep, request);
    request.make_rereader = run::rereader_factory(loaded_.sweep, "/sweep", read_log());
    if (world_.bug == Bug::kNoRereading) request.make_rereader = nullptr;
    const store::ResumePlan resume_plan = store::Reader(lock).resume_plan(request);
    check(is_edited || (resume_plan.restarts.empty() && !resume_plan.reread),
          "results were put in doubt without an edit");
    world_.happened["trials to run again after an edit"] += resume_plan.repeated();
    ResumeState resume_state =
        writer_.begin_run(request, resume_plan, {.definition = loaded_.sweep.document.plain()});
    check(resume_state.counts == resume_plan.resume_state.counts,
          "the counts are not those that were planned");
    for (const auto& move : resume_plan.moves) written.finished.erase(move.trial);
    const store::ResumePlan again = store::Reader(lock).resume_plan(request);
    check(again.resume_state.counts == resume_state.counts && again.moves.empty() &&
              again.resume_state.budget_used == resume_state.budget_used,
          "resuming did not do what was planned");
    return resume_state;
  }

  // Dropped if this run is over by then.
  void at(Seconds time, std::function<void()> event) {
    world_.at(time, [alive = std::weak_ptr(alive_), run = std::move(event)] {
      if (!alive.expired()) run();
    });
  }

  void advance_at(Seconds time) {
    if (time >= advance_at_) return;
    advance_at_ = time;
    at(time, [this, time] {
      if (advance_at_ != time) return;
      advance_at_ = kNever;
      advance_at(std::max(driver_.advance(world_.now()), world_.now() + 1e-4));
    });
  }

  void run_later(std::function<void()> job) {
    ++world_.happened["background jobs"];
    ++jobs_;
    at(world_.now() + world_.up_to(0.02), [this, edits = edits_, run = std::move(job)] {
      if (edits == edits_) run();
      --jobs_;
      advance_at(world_.now());
    });
  }

  // `change` edits a copy of the scenario, which stands if the driver takes the edit.
  void steer(const std::function<void(Scenario&, const run::RunningSweep&)>& change) {
    if (request_.metadata.race) return;
    Scenario edited = scenario_;
    try {
      change(edited, {loaded_, request_, driver_, writer_, lock_, [this] { ++edits_; }});
    } catch (const InputError&) {
      check(stopping_ || store_fault_ || has_begun_shutdown_ ||
                driver_.progress(0).counts[State::kRunning] == 0,
            "an edit was refused without cause");
      return;
    } catch (const StoreLocked&) {
      return;
    }
    scenario_ = edited;
    store::Reader reader(lock_);
    for (const List& row :
         test::rows_of(reader, "select id, x from results where state = 'queued'")) {
      const TrialId trial{row[0].or_empty<std::int64_t>()};
      written_.finished.erase(trial);
      written_.value_of[trial] = row[1].or_empty<std::int64_t>();
    }
  }

  void apply(Scenario& edited, const run::RunningSweep& running) {
    if (edited.random_trials == 0) edited.draw_values(world_);
    if (edited.random_trials > 0) edited.random_trials += world_.between(0, 3);
    if (world_.chance(0.5)) edited.jobs = world_.between(1, 6);
    edited.most_jobs = std::max(edited.most_jobs, edited.jobs);
    edited.drained.reset();
    if (edited.host_cpus.size() > 1 && world_.chance(0.5)) edited.drained = world_.between(0, 1);
    run::LoadedSweep loaded = test::load_text(edited.toml(), lock_.paths().folder);
    config::check_live_edit(loaded_.sweep, loaded.sweep);
    loaded.sweep.pools = config::merge_pools(loaded_.sweep.pools, loaded.sweep.pools);
    const store::Invocation invocation{.started_at = world_.now(),
                                       .definition = loaded.sweep.document.plain()};
    run::apply_edit(running, std::move(loaded), {.accept = store::Accept::kKeep}, invocation);
  }

  void add(Scenario& edited, const run::RunningSweep& running) {
    const std::int64_t x = world_.between(1, 40);
    if (edited.random_trials > 0 || edited.values.contains(x)) return;
    run::add_trial(running, {{{"x", x}, {"data", edited.data}}, {"x"}}, world_.now());
    edited.added.emplace(x, edited.data);
  }

  void partition() {
    if (world_.now() >= signal_arrives_by_ && scenario_.may_partition_second_host())
      nodes_.partition({1});
  }

  void inject() {
    // A driver that dies before a signal reaches it can never know of that signal.
    if (world_.now() < signal_arrives_by_) return;
    const NodeId node = nodes_.any();
    const auto stop = [this](StopRequest::Kind kind) {
      driver_.on_request({kind});
      stopping_ = true;
    };
    const std::vector<std::pair<std::string, std::function<void()>>> faults{
        {"crashes", [&] { crashed_ = true; }},
        {"live edits", [&] { steer(std::bind_front(&Run::apply, this)); }},
        {"additions", [&] { steer(std::bind_front(&Run::add, this)); }},
        {"lost nodes", [&] { nodes_.lose(node); }},
        {"preemptions", [&] { nodes_.preempt(node); }},
        {"signals to a job",
         [&] {
           if (store_fault_ || stopping_ || world_.now() < store_.locked_until) return;
           nodes_.signal_job(node);
           signal_arrives_by_ = world_.now() + 1.2;
         }},
        {"walltimes", [&] { nodes_.expire(node); }},
        {"busy GPUs", [&] { nodes_.occupy_gpu(node, world_.up_to(15)); }},
        {"memory shortages", [&] { nodes_.exhaust_memory(node, world_.up_to(10)); }},
        {"failed writes", [&] { store_.next_write_fails = store_fault_ = true; }},
        {"full disks", [&] { store_.full = store_fault_ = true; }},
        {"locks",
         [&] {
           store_.locked_until = std::max(store_.locked_until, world_.now() + world_.up_to(12));
           store_.lock_stops_reads = world_.chance(0.5);
         }},
        {"stops",
         [&] {
           stop(StopRequest::Kind::kStop);
           if (world_.chance(0.3)) driver_.escalate();
         }},
        {"drains", [&] { stop(StopRequest::Kind::kDrain); }},
        {"cancellations",
         [&] { driver_.on_request({StopRequest::Kind::kCancel, {world_.between(1, 15)}}); }}};
    const auto& [name, fault] =
        faults[static_cast<std::size_t>(world_.between(0, std::ssize(faults) - 1))];
    // Other faults can leave a broken host's failures final.
    if (scenario_.has_broken_host && name != "stops" && name != "drains") return;
    ++world_.happened[name];
    fault();
    advance_at(world_.now());
  }

  void check_busy() const {
    if (store_fault_ || world_.now() < store_.locked_until + 1 || world_.bug != Bug::kNone) return;
    if (advance_at_ <= world_.now() + 1e-3) return;  // The driver is about to act.
    check(!nodes_.has_pending_request() || driver_.progress(0).to_start != 0,
          "a request is pending though no trial is left for it");
    if (scenario_.mixed || scenario_.gpus.units > 0 || scenario_.has_memory ||
        scenario_.workers > 1 || stopping_ || driver_.is_delaying(world_.now() - 0.01))
      return;
    if (jobs_ == 0 && nodes_.has_idle_slot() && driver_.progress(0).to_start != 0)
      throw Violation("a slot is idle while trials wait; the last status was " +
                      status_file_.text());
  }

  void on_notice(const driver::Notice& notice) override {
    check(!run::describe(notice, loaded_.sweep).empty(), "a notice has no words");
    if (notice.kind == driver::Notice::Kind::kNodeSetAside) ++world_.happened["nodes set aside"];
  }
  void on_failure(const Failure& /*failure*/) override {}
  void on_example(const protocol::MetricExample& /*example*/) override {}
  void on_shutdown(const driver::ExitStatus& /*status*/, bool /*is_draining*/,
                   std::int64_t /*running*/) override {
    has_begun_shutdown_ = true;
  }
  void on_status(const driver::Status& status) override {
    status_file_.update(status);
    for (const std::string_view line : split(status_file_.text(), '\n'))
      check(parse_json(line).has_value(), "status is not JSON");
    std::set<TrialId> shown;
    for (const auto& node : status.nodes) {
      if (!node) continue;
      for (const driver::WorkerStatus& worker : node->workers)
        shown.insert(worker.id.attempt.trial);
    }
    check(std::ssize(shown) == status.progress.counts[State::kRunning],
          "the status shows other trials than run");
  }

  World& world_;
  Scenario& scenario_;
  Nodes& nodes_;
  Written& written_;
  const store::SweepLock& lock_;
  run::LoadedSweep loaded_;
  store::ResumeRequest request_ = run::resume_request_of(loaded_, {.accept = store::Accept::kKeep});
  store::Writer writer_;
  FaultyStore store_;
  driver::Driver driver_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Seconds advance_at_ = kNever;
  Seconds signal_arrives_by_ = 0;
  run::StatusFile status_file_{loaded_.sweep, 0};
  int edits_ = 0;  // Each drops the jobs that have not started.
  int jobs_ = 0;   // So many are running in the background.
  bool crashed_ = false;
  bool stopping_ = false;
  bool has_begun_shutdown_ = false;
  bool store_fault_ = false;
};

// Takes the middle out of a log, as a small `log_size` does, or removes it.
void damage_log(World& world, const store::SweepLock& lock,
                std::map<std::string, std::string>& logs) {
  store::Reader reader(lock);
  const auto paths = test::rows_of(reader, "select log from attempts where outcome = 'completed'");
  if (paths.empty()) return;
  const auto chosen = static_cast<std::size_t>(world.between(0, std::ssize(paths) - 1));
  const auto log = logs.find("/sweep/" + to_text(paths[chosen][0]));
  if (log == logs.end()) return;
  std::string& text = log->second;
  const std::string gap = fmt::format("\n{}some]\n", transfer::LogFile::kGapMark);
  text.replace(text.size() / 8, text.size() / 2, gap);
  if (world.chance(0.3)) logs.erase(log);
}

// Returns whether anything was changed.
bool edit(World& world, Scenario& scenario, Written& written, Nodes& nodes,
          const store::SweepLock& lock) {
  bool any = false;
  const auto happens = [&](double probability, const char* what) {
    const bool does = world.chance(probability);
    if (does) ++world.happened[what];
    any = any || does;
    return does;
  };
  if (scenario.random_trials == 0 && happens(0.4, "edits of values")) scenario.draw_values(world);
  if (happens(0.15, "edits of a constant")) scenario.data = 1 - scenario.data;
  if (happens(0.15, "edits of a pattern")) scenario.has_pattern = !scenario.has_pattern;
  if (happens(0.1, "edits of reduce")) scenario.draw_reduce(world);
  if (happens(0.1, "edits of the goal"))
    scenario.goal = scenario.goal == Goal::kMin ? Goal::kMax : Goal::kMin;
  if (happens(0.3, "damaged logs")) damage_log(world, lock, nodes.logs);
  if (!written.value_of.empty() && happens(0.2, "discards")) {
    const auto chosen =
        std::next(written.value_of.begin(), world.between(0, std::ssize(written.value_of) - 1));
    store::Writer(lock).discard(std::array{chosen->first});
    written.value_of.erase(chosen);
  }
  return any;
}

// Returns whether any configuration ranks.
bool finish_search(World& world, Scenario& scenario, Nodes& nodes, Written& written,
                   const store::SweepLock& lock, bool is_edited) {
  Run last(world, scenario, nodes, written, lock, is_edited);
  const auto exit_status = last.go(0).value_or(driver::ExitStatus());
  const bool has_winner = check_results(scenario, written, lock, last.progress());
  check(exit_status.code() == (has_winner ? kExitFinished : kExitGaveUp),
        "a run without faults did not finish: " +
            run::describe(exit_status, test::sweep_of(scenario.toml())));
  return has_winner;
}

void simulate(World& world, const std::string& keep_in) {
  const test::Scratch scratch(os::is_writable("/dev/shm") ? "/dev/shm" : "/tmp");
  const store::SweepLock lock({keep_in.empty() ? scratch.path() : keep_in});
  Scenario scenario(world);
  Written written;
  Nodes nodes(world, scenario, written);
  bool is_edited = false;
  for (std::int64_t troubled = world.between(1, 6); troubled > 0; --troubled) {
    Run(world, scenario, nodes, written, lock, is_edited).go(static_cast<int>(world.between(1, 5)));
    if (scenario.confirms && world.chance(0.5))
      Run(world, scenario, nodes, written, lock, false, true)
          .go(static_cast<int>(world.between(1, 3)));
    is_edited = edit(world, scenario, written, nodes, lock);
  }
  if (!finish_search(world, scenario, nodes, written, lock, is_edited) || !scenario.confirms)
    return;
  ++world.happened["races"];
  check(Run(world, scenario, nodes, written, lock, false, true)
                .go(0)
                .value_or(driver::ExitStatus())
                .code() == kExitFinished,
        "a race without faults did not finish");
  check_race(lock);
}

int run(const std::vector<std::string>& words) {
  std::map<std::string, std::string> flags{
      {"--seeds", "100"}, {"--first", "1"}, {"--plant", "none"}, {"--dir", ""}};
  for (std::size_t i = 0; i < words.size(); i += 2) flags.at(words[i]) = words.at(i + 1);
  const auto count = parse_integer(flags["--seeds"]);
  const auto first = parse_integer(flags["--first"]);
  const auto bug = from_name<Bug>(flags["--plant"]);
  if (!count || !first || !bug) throw std::invalid_argument("a flag has a bad value");
  std::map<std::string, std::int64_t> happened;
  for (std::int64_t seed = *first; seed < *first + *count; ++seed) {
    World world(seed, *bug);
    try {
      simulate(world, flags["--dir"]);
    } catch (const std::exception& error) {
      fmt::print("seed {0}: at {1:.3f}s, {2}\nto repeat it: simulate --first {0} --seeds 1\n", seed,
                 world.now(), error.what());
      return 1;
    }
    for (const auto& [what, times] : world.happened) happened[what] += times;
  }
  fmt::print("{} passed, with:\n", count_of(*count, "seed"));
  for (const auto& [what, times] : happened) fmt::print("{:>12} {}\n", format_count(times), what);
  return 0;
}

}  // namespace
}  // namespace winnow::simulator

int main(int argc, char** argv) {
  try {
    return winnow::simulator::run({argv + 1, argv + argc});
  } catch (const std::exception&) {
    std::fputs("usage: simulate [--seeds COUNT] [--first SEED] [--plant BUG] [--dir DIR]\n",
               stderr);
    return 2;
  }
}
