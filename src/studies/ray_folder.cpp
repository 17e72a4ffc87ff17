#include "studies/ray_folder.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "studies/json_lines.h"

namespace winnow::studies {
namespace {

constexpr std::size_t kLargestParams = kMiB;
constexpr std::size_t kMostNames = 100;

void flatten(const Table& nested, const std::string& prefix, char separator, Table& flat) {
  for (const auto& [key, value] : nested) {
    if (prefix.size() + key.size() > 1000) continue;
    if (value.get<Table>() == nullptr) {
      flat.emplace_back(prefix + key, value);
    } else {
      // Ray Train puts the function's own configuration under this key.
      const bool is_wrapper = prefix.empty() && key == "train_loop_config";
      flatten(value.or_empty<Table>(), is_wrapper ? "" : prefix + key + separator, separator, flat);
    }
  }
}

// The traceback of a failed attempt outlives a retry, which then reports later. The files' own
// times cannot tell, since Ray copies them into place.
bool has_failed_since(const std::string& folder, const std::string& date) {
  constexpr std::string_view kMark = "(occurred at ";
  const std::string path = folder + "/error.txt";
  if (!os::exists(path)) return false;
  const std::string text = os::read_file(path, kMiB).value_or("");
  const std::size_t mark = text.rfind(kMark);
  return mark == std::string::npos || text.substr(mark + kMark.size(), date.size()) >= date;
}

class RayReader {
 public:
  RayReader(const std::string& folder, std::span<const Objective> objectives)
      : study_{folder.substr(folder.rfind('/') + 1), {objectives.begin(), objectives.end()}} {}

  void add_trial(const std::string& folder) {
    if (study_.trials.size() == kMostTrials)
      throw InputError("an experiment may have " + count_of(kMostTrials, "trial") + " at most");
    Trial& trial = study_.trials.emplace_back(Trial{folder.substr(folder.rfind('/') + 1)});
    const std::string path = folder + "/params.json";
    const std::string text = os::read_file(path, kLargestParams).value_or("");
    const auto params = parse_json(text);
    if (!params || params->get<Table>() == nullptr)
      throw InputError(os::shown(path) + " is not a JSON object of at most 1 MiB");
    flatten(params->or_empty<Table>(), "", '.', trial.params);
    for (const auto& [name, value] : trial.params)
      values_ += 1 + ((name.size() + to_text(value).size()) / 100);
    if (values_ > kMostValues)
      throw InputError("the experiment has over " + count_of(kMostValues, "value"));
    const std::string results = folder + "/result.json";
    try {
      if (os::file_size(results))
        for_each_object(bytes_of_file(results), [&](const Value& line) { report(line, trial); });
    } catch (const InputError& error) {
      throw InputError(os::shown(results) + ": " + error.what());
    }
    const bool has_failed = has_failed_since(folder, std::exchange(last_date_, ""));
    const bool is_finite =
        std::ranges::all_of(trial.values, [](double one) { return std::isfinite(one); });
    trial.state =
        has_failed || !trial.last_report || !is_finite ? State::kFailed : State::kCompleted;
  }

  // Ray ends a trial alike whether a scheduler stopped it or not, so only its last step tells.
  Study take() {
    double last_step = 0;
    for (const Trial& trial : study_.trials) {
      if (trial.last_report) last_step = std::max(last_step, trial.last_report->step);
    }
    if (last_step == 0) {
      const std::vector<std::string> names(names_.begin(), names_.end());
      const std::string& metric = study_.objectives[0].metric;
      throw InputError("no trial of the experiment reported " + quote(metric) +
                       suggest(metric, names));
    }
    const std::optional<std::string> length = find_length(last_step);
    for (Trial& trial : study_.trials) {
      const Value* own = length ? find(trial.params, *length) : nullptr;
      if (trial.state == State::kCompleted && trial.last_report &&
          trial.last_report->step < (own != nullptr ? own->number() : last_step))
        trial.state = State::kPruned;
      if (trial.state != State::kCompleted) trial.values.clear();
    }
    return std::move(study_);
  }

 private:
  void report(const Value& line, Trial& trial) {
    last_date_ = line["date"].or_empty<std::string>();
    Table flat;
    flatten(line.or_empty<Table>(), "", '/', flat);
    std::vector<double> values;
    for (const Objective& objective : study_.objectives) {
      const Value* value = find(flat, objective.metric);
      if (value == nullptr) value = find(flat, replace_all(objective.metric, ".", "/"));
      if (value != nullptr) values.push_back(value->number().value_or(NAN));
    }
    for (const auto& [name, value] : flat) {
      if (names_.size() < kMostNames && value.number()) names_.insert(name);
    }
    if (values.size() < study_.objectives.size()) return;
    const double step = line["training_iteration"].number().value_or(1);
    trial.last_report = {std::max(step, 1.0), values[0]};
    trial.values = std::move(values);
  }

  // Returns a parameter such as `epochs`, which no trial goes past and the longest one reached.
  [[nodiscard]] std::optional<std::string> find_length(double last_step) const {
    const auto step_of = [](const Trial& trial) {
      return trial.last_report.value_or(Trial::Report()).step;
    };
    const Trial& longest = *std::ranges::find(study_.trials, last_step, step_of);
    for (const auto& param : longest.params) {
      const auto stays_within = [&](const Trial& trial) {
        const Value* value = find(trial.params, param.first);
        return value != nullptr && value->number() >= step_of(trial);
      };
      if (param.second.number() == last_step && std::ranges::all_of(study_.trials, stays_within))
        return param.first;
    }
    return std::nullopt;
  }

  Study study_;
  std::size_t values_ = 0;
  std::string last_date_;  // This is of the last report of the trial that is being read.
  std::set<std::string> names_;
};

}  // namespace

std::optional<Study> read_ray_folder(const std::string& folder,
                                     std::span<const Objective> objectives) {
  std::optional<RayReader> reader;
  for (const std::string& name : os::list_folder(folder)) {
    const std::string trial = os::resolve(folder, name);
    if (!os::file_size(trial + "/params.json") ||
        !(os::exists(trial + "/result.json") || os::exists(trial + "/params.pkl")))
      continue;
    if (objectives.empty())
      throw InputError("Ray's files do not say what was optimized; pass --minimize or --maximize");
    (reader ? *reader : reader.emplace(folder, objectives)).add_trial(trial);
  }
  return reader ? std::optional(reader->take()) : std::nullopt;
}

}  // namespace winnow::studies
