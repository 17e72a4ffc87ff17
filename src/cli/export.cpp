// `winnow export` writes a sweep's curves and parameters as TensorBoard runs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "os/disk.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "tensorboard/event_writer.h"

namespace winnow::cli {
namespace {

using tensorboard::EventWriter;
using tensorboard::ParamType;
using tensorboard::SessionStatus;

constexpr std::size_t kMostTrials = 10'000;
constexpr const char* kFileName = "/events.out.tfevents.0000000000.winnow";
constexpr std::string_view kRunPrefix = "trial-";
// The dashboard shows a series' last value, which need not be the one that ranks.
constexpr const char* kObjectiveTag = "winnow/objective";

class EachRow final : public store::RowSink {
 public:
  explicit EachRow(std::function<void(const List&)> visit) : visit_(std::move(visit)) {}
  void start(const std::vector<std::string>& /*columns*/) override {}
  void add(const List& row) override { visit_(row); }

 private:
  std::function<void(const List&)> visit_;
};

ParamType type_of(const Value& value) {
  if (value.get<bool>() != nullptr) return ParamType::kBoolean;
  return value.number() ? ParamType::kNumber : ParamType::kText;
}

SessionStatus status_of(const Value& state) {
  if (state == "completed" || state == "pruned") return SessionStatus::kSuccess;
  if (state == "failed") return SessionStatus::kFailure;
  return state == "running" ? SessionStatus::kRunning : SessionStatus::kUnknown;
}

class Exporter {
 public:
  Exporter(store::Reader& reader, std::string folder)
      : reader_(reader), folder_(std::move(folder)) {}

  void choose(const std::optional<std::string>& where) {
    std::vector<std::string> ids;
    EachRow take_id([&](const List& row) { ids.push_back(to_text(row[0])); });
    const std::string ran = "state <> 'discarded' and attempts > 0";
    reader_.results({.where = where.value_or(ran), .limit = kMostTrials + 1}, take_id);
    if (ids.empty()) throw Error(kExitGaveUp, "there is no trial to export");
    if (ids.size() > kMostTrials)
      throw InputError("an export may have 10,000 trials at most; choose some with --where");
    EachRow take([&](const List& row) { add_trial(row); });
    reader_.sql(
        "SELECT id, state, params, config_id, objective, started_at, finished_at FROM trials WHERE "
        "id IN (" +
            join(ids, ",") + ")",
        take);
  }

  std::size_t write() {
    clear_folder();
    for (const Trial& trial : trials_) write_run(trial);
    EventWriter root(trials_[0].started_at);
    root.add_experiment(params_, std::vector(metrics_.begin(), metrics_.end()));
    os::write_file(folder_ + kFileName, root.take());
    return trials_.size();
  }

 private:
  struct Trial {
    std::string id;
    Value state;
    Table params;
    std::string config;
    std::optional<double> objective;
    Seconds started_at = 0;
    Seconds finished_at = 0;
  };

  // A column has one type, so a parameter with several is text throughout.
  void add_trial(const List& row) {
    Table params = parse_json(to_text(row[2])).value_or(Value()).or_empty<Table>();
    for (const auto& [name, value] : params) {
      const auto known = std::ranges::find(params_, name, &tensorboard::Param::name);
      if (known == params_.end()) {
        params_.push_back({name, type_of(value)});
      } else if (known->type != type_of(value)) {
        known->type = ParamType::kText;
      }
    }
    const Seconds started_at = row[5].number().value_or(0);
    trials_.push_back({to_text(row[0]), row[1], std::move(params), to_text(row[3]), row[4].number(),
                       started_at, row[6].number().value_or(started_at)});
  }

  // Only the files of an earlier export are removed.
  void clear_folder() {
    if (!os::list_folder(folder_).empty() && !os::exists(folder_ + kFileName))
      throw InputError(quote(folder_) + " holds other files; name a new or empty folder");
    os::make_folder(folder_);
    os::write_file(folder_ + kFileName, "");
    for (const std::string& name : os::list_folder(folder_)) {
      if (name.starts_with(kRunPrefix) && os::remove_file(folder_ + "/" + name + kFileName))
        os::remove_folder(folder_ + "/" + name);
    }
  }

  void write_run(const Trial& trial) {
    const std::string run = fmt::format("{}/{}{}", folder_, kRunPrefix, trial.id);
    os::make_folder(run);
    const os::Fd file = os::create_file(run + kFileName);
    EventWriter writer(trial.started_at);
    const auto flush = [&] {
      if (!file || !os::write_all(file.get(), writer.take()))
        os::throw_errno("cannot write " + quote(run + kFileName));
    };
    Table params = trial.params;
    for (auto& [name, value] : params) {
      if (std::ranges::find(params_, name, &tensorboard::Param::name)->type == ParamType::kText)
        value = to_text(value);
    }
    writer.add_session_start(params, "config-" + trial.config);
    // TensorBoard's steps are whole, so a series with others is counted from 1.
    std::size_t points = 0;
    EachRow take([&](const List& row) {
      metrics_.insert(to_text(row[0]));
      writer.add_scalar(to_text(row[0]), row[1].or_empty<std::int64_t>(),
                        row[2].number().value_or(NAN), row[3].number().value_or(trial.started_at));
      if (++points % 10'000 == 0) flush();
    });
    reader_.sql(
        "SELECT name, iif(min(step = cast(step AS INTEGER)) OVER (PARTITION BY name), cast(step AS "
        "INTEGER), "
        "row_number() OVER (PARTITION BY name ORDER BY step, attempt, at)), value, at FROM metrics "
        "WHERE trial_id = " +
            trial.id + " ORDER BY name, step, attempt, at",
        take);
    if (trial.objective) {
      metrics_.insert(kObjectiveTag);
      writer.add_scalar(kObjectiveTag, 0, *trial.objective, trial.finished_at);
    }
    writer.add_session_end(status_of(trial.state), trial.finished_at);
    flush();
  }

  store::Reader& reader_;
  std::string folder_;
  std::vector<Trial> trials_;
  std::vector<tensorboard::Param> params_;
  std::set<std::string> metrics_;
};

}  // namespace

int execute(const Export& options) {
  if (options.tensorboard.empty()) throw InputError("--tensorboard needs a folder");
  store::Reader reader(run::locate(options.sweep));
  Exporter exporter(reader, options.tensorboard);
  exporter.choose(options.where);
  const auto count = static_cast<std::int64_t>(exporter.write());
  terminal::say(fmt::format("wrote {}; to see them: tensorboard --logdir {}",
                            count_of(count, "run"), printable(shell_quote(options.tensorboard))));
  return kExitFinished;
}

}  // namespace winnow::cli
