// Runs the real driver and the real store against virtual nodes, through crashes, restarts, edits,
// lost nodes and failing writes, and checks safety all along and progress at the end.
//
//     simulate [--seeds COUNT] [--first SEED] [--plant BUG]
#include <fmt/core.h>

#include <memory>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "simulator/nodes.h"
#include "store/writer.h"
#include "support/scratch.h"
#include "support/sweeps.h"

namespace winnow::simulator {
namespace {

// One invocation of `winnow run`.
class Run final : private Observer {
 public:
  Run(World& world, const Scenario& scenario, Nodes& nodes, Written& written,
      const store::Owner& owner)
      : world_(world),
        scenario_(scenario),
        nodes_(nodes),
        loaded_(test::load_text(scenario.toml(), owner.layout().folder)),
        writer_(owner),
        ledger_(world, writer_, written),
        driver_(
            loaded_.sweep,
            {begin(owner), "/sweep", "/lock", world.now(), nodes.leases(), writer_.history(100, 0)},
            {ledger_, nodes, *this, [this](auto job) { run_later(std::move(job)); }}) {
    nodes.attach(driver_, [this] { advance_at(world_.now()); });
  }
  ~Run() override { nodes_.detach(); }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Nothing if the driver crashed.
  std::optional<driver::Verdict> go(int faults) {
    for (; faults > 0; --faults) at(world_.now() + world_.up_to(25), [this] { inject(); });
    const Seconds deadline = world_.now() + 2000;
    for (int steps = 0; !crashed_ && !driver_.verdict(); ++steps) {
      check(world_.step() && world_.now() < deadline, "the sweep makes no progress");
      check(steps < 200'000, "the driver spins");
      check_busy();
    }
    if (crashed_) return std::nullopt;
    if (const auto& verdict = driver_.verdict(); verdict && verdict->exit_code == kExitStore) {
      check(store_fault_, "the store failed by itself: " + verdict->why);
    }
    return driver_.verdict();
  }

  [[nodiscard]] Counts counts() const { return driver_.progress(0).counts; }

 private:
  Standing begin(const store::Owner& owner) {
    const store::Intent intent = cli::intent_of(loaded_, {});
    const store::Carryover carryover = store::Reader(owner).carryover(intent);
    Standing standing = writer_.begin_run(intent, carryover, {});
    const store::Carryover again = store::Reader(owner).carryover(intent);
    check(again.standing.counts == standing.counts && again.moves.empty() &&
              again.standing.budget_used == standing.budget_used,
          "resuming did not do what was planned");
    return standing;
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
    ++world_.happened["suggestions"];
    at(world_.now() + world_.up_to(0.02), [this, run = std::move(job)] {
      run();
      advance_at(world_.now());
    });
  }

  void inject() {
    const NodeId node = nodes_.any();
    const auto stop = [this](StopRequest::Kind kind) {
      driver_.on_request({kind});
      stopping_ = true;
    };
    const std::vector<std::pair<std::string, std::function<void()>>> faults{
        {"crashes", [&] { crashed_ = true; }},
        {"lost nodes", [&] { nodes_.lose(node); }},
        {"preemptions", [&] { nodes_.preempt(node); }},
        {"walltimes", [&] { nodes_.expire(node); }},
        {"busy GPUs", [&] { nodes_.occupy_gpu(node, world_.up_to(15)); }},
        {"memory shortages", [&] { nodes_.exhaust_memory(node, world_.up_to(10)); }},
        {"failed writes", [&] { ledger_.next_write_fails = store_fault_ = true; }},
        {"full disks", [&] { ledger_.full = store_fault_ = true; }},
        {"locks",
         [&] {
           ledger_.locked_until = std::max(ledger_.locked_until, world_.now() + world_.up_to(12));
           ledger_.lock_stops_reads = world_.chance(0.5);
         }},
        {"stops",
         [&] {
           stop(StopRequest::Kind::kStop);
           if (world_.chance(0.3)) driver_.hurry();
         }},
        {"drains", [&] { stop(StopRequest::Kind::kDrain); }},
        {"cancellations",
         [&] { driver_.on_request({StopRequest::Kind::kCancel, {world_.between(1, 15)}}); }}};
    const auto& [name, fault] =
        faults[static_cast<std::size_t>(world_.between(0, std::ssize(faults) - 1))];
    ++world_.happened[name];
    fault();
    advance_at(world_.now());
  }

  void check_busy() const {
    if (store_fault_ || world_.now() < ledger_.locked_until + 1 || world_.bug != Bug::kNone) return;
    check(!nodes_.has_pending_request() || driver_.progress(0).to_start > 0,
          "a request is pending though no trial is left for it");
    if (scenario_.mixed || scenario_.gpus.units > 0 || scenario_.workers > 1 || stopping_) return;
    check(!nodes_.has_idle_slot() || driver_.progress(0).to_start == 0,
          "a slot is idle while trials wait");
  }

  void notice(const std::string& /*line*/) override {}
  void trace(const std::string& /*line*/) override {}
  void failure(const Failure& /*failure*/) override {}
  void status(std::string json) override {
    check(parse_json(json).has_value(), "status is not JSON");
  }

  World& world_;
  const Scenario& scenario_;
  Nodes& nodes_;
  cli::Loaded loaded_;
  store::Writer writer_;
  FaultyLedger ledger_;
  driver::Driver driver_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Seconds advance_at_ = kNever;
  bool crashed_ = false;
  bool stopping_ = false;
  bool store_fault_ = false;
};

void edit(World& world, Scenario& scenario, Written& written, const store::Owner& owner) {
  if (scenario.random_trials == 0 && world.chance(0.4)) {
    ++world.happened["edits"];
    for (int changes = 0; changes < 8; ++changes) {
      const std::int64_t x = world.between(2, 24);
      if (scenario.values.erase(x) == 0) scenario.values.insert(x);
    }
  }
  if (!written.value_of.empty() && world.chance(0.2)) {
    ++world.happened["discards"];
    const auto chosen =
        std::next(written.value_of.begin(), world.between(0, std::ssize(written.value_of) - 1));
    store::Writer(owner).discard(std::array{chosen->first});
    written.finished.erase(chosen->second);
    written.value_of.erase(chosen);
  }
}

void check_results(const Scenario& scenario, const store::Owner& owner, const Counts& counts) {
  store::Reader reader(owner);
  check(reader.overview().counts == counts, "the driver's counts differ from the store's");
  std::set<std::int64_t> seen;
  for (const List& row : test::rows_of(
           reader,
           "select x, state, objective, (select count(*) from metrics where trial_id = id), "
           "(select count(*) from attempts where trial_id = id and outcome = 'failed') "
           "from results where state <> 'discarded'")) {
    const std::int64_t x = row[0].or_empty<std::int64_t>();
    check(seen.insert(x).second, "a configuration has two trials");
    if (row[1] == "cancelled") continue;
    if (Scenario::always_fails(x)) {
      // It runs again, twice at most, if its node is set aside.
      check(row[1] == "failed" && row[4].number() <= 3 * (scenario.retries + 1),
            "a failing trial is not failed");
    } else if (row[1] != "failed" || row[4] != 1) {  // a flaky one that was cancelled as it failed
      check(row[1] == "completed" && row[2] == Scenario::loss_of(x) && row[3] == 2,
            "a result is wrong");
    }
  }
  const std::int64_t size = std::ssize(scenario.values);
  check(scenario.random_trials > 0 ? std::ssize(seen) == std::min(scenario.random_trials, size)
                                   : std::ranges::includes(seen, scenario.values),
        "the wrong configurations were tried");
  check(test::rows_of(reader,
                      "select 1 from attempts where outcome = 'running' union all "
                      "select 1 from workers where outcome = 'running'")
            .empty(),
        "an attempt was left running");
}

void simulate(World& world) {
  const test::Scratch scratch(os::is_writable("/dev/shm") ? "/dev/shm" : "/tmp");
  const store::Owner owner({scratch.path()});
  Scenario scenario(world);
  Written written;
  Nodes nodes(world, scenario, written);
  for (std::int64_t troubled = world.between(1, 6); troubled > 0; --troubled) {
    Run(world, scenario, nodes, written, owner).go(static_cast<int>(world.between(1, 5)));
    edit(world, scenario, written, owner);
  }
  Run last(world, scenario, nodes, written, owner);
  const auto verdict = last.go(0).value_or(driver::Verdict());
  const bool none_completed = last.counts()[State::kCompleted] == 0;
  check(verdict.exit_code == (none_completed ? kExitGaveUp : kExitFinished),
        "a run without faults did not finish: " + verdict.why);
  check_results(scenario, owner, last.counts());
}

int run(const std::vector<std::string>& words) {
  std::map<std::string, std::string> flags{
      {"--seeds", "100"}, {"--first", "1"}, {"--plant", "none"}};
  for (std::size_t i = 0; i < words.size(); i += 2) flags.at(words[i]) = words.at(i + 1);
  const auto count = parse_integer(flags["--seeds"]);
  const auto first = parse_integer(flags["--first"]);
  const auto bug = from_name<Bug>(flags["--plant"]);
  if (!count || !first || !bug) throw std::invalid_argument("a flag has a bad value");
  std::map<std::string, std::int64_t> happened;
  for (std::int64_t seed = *first; seed < *first + *count; ++seed) {
    World world(seed, *bug);
    try {
      simulate(world);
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
    std::fputs("usage: simulate [--seeds COUNT] [--first SEED] [--plant BUG]\n", stderr);
    return 2;
  }
}
