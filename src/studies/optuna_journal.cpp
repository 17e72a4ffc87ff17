// Replays the operations of a journal. Ids are never written when a study or a trial is made: they
// follow from the order.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "studies/optuna.h"

namespace winnow::studies {
namespace {

enum Operation : std::uint8_t {
  kCreateStudy = 0,
  kDeleteStudy = 1,
  kSetStudyAttribute = 3,
  kCreateTrial = 4,
  kSetParam = 5,
  kSetState = 6,
  kReport = 7,
  kSetTrialAttribute = 9,
};

std::size_t index_in(const Value& record, std::string_view key) {
  const auto* index = record[key].get<std::int64_t>();
  if (index == nullptr) throw InputError("the record has no number " + quote(key));
  return static_cast<std::size_t>(*index);
}

State state_of(const Value& record) {
  constexpr std::array kStates{State::kRunning, State::kCompleted, State::kPruned, State::kFailed,
                               State::kQueued};
  const std::size_t index = record["state"].is_null() ? 0 : index_in(record, "state");
  if (index >= kStates.size()) throw InputError("the trial's state is unknown");
  return kStates.at(index);
}

void set_values(const Value& record, Trial& trial) {
  constexpr std::size_t kMostObjectives = 100;
  const List values =
      record["value"].number() ? List{record["value"]} : record["values"].or_empty<List>();
  if (!values.empty()) trial.values.clear();
  for (const Value& value : std::span(values).first(std::min(values.size(), kMostObjectives)))
    trial.values.push_back(value.number().value_or(NAN));
}

class Journal {
 public:
  void apply(const Value& record) {
    const std::size_t operation = index_in(record, "op_code");
    if (operation == kCreateStudy) return create_study(record);
    if (operation <= kCreateTrial) return apply_to_study(operation, record);
    if (operation <= kSetTrialAttribute) apply_to_trial(operation, record);
  }

  Study take(const std::optional<std::string>& name) {
    std::vector<std::string> names;
    names.reserve(ids_.size());
    for (const auto& entry : ids_) names.push_back(entry.first);
    return studies_.at(ids_.at(names[choose_study(names, name)])).take();
  }

 private:
  void create_study(const Value& record) {
    constexpr std::size_t kMostStudies = 10'000;
    const std::string name = to_text(record["study_name"]).substr(0, 1000);
    if (!ids_.try_emplace(name, next_study_).second) return;
    if (ids_.size() > kMostStudies) throw InputError("it has over 10,000 studies");
    std::vector<Goal> goals;
    for (const Value& direction : record["directions"].or_empty<List>())
      goals.push_back(direction == Value(2) ? Goal::kMax : Goal::kMin);
    studies_.try_emplace(next_study_++, name, goals, values_);
  }

  void apply_to_study(std::size_t operation, const Value& record) {
    const auto found = studies_.find(index_in(record, "study_id"));
    if (found == studies_.end()) return;
    StudyBuilder& study = found->second;
    if (operation == kCreateTrial) {
      trials_.emplace_back(found->first, study.add_trial(state_of(record)));
      fill_trial(record, study, study.trial(trials_.back().second));
    } else if (operation == kSetStudyAttribute) {
      for (const auto& [key, value] : record["system_attr"].or_empty<Table>())
        study.set_study_attribute(key, value);
    } else if (operation == kDeleteStudy) {
      ids_.erase(study.name());
      studies_.erase(found);
    }
  }

  static void fill_trial(const Value& record, StudyBuilder& study, Trial& trial) {
    set_values(record, trial);
    for (const auto& [name, stored] : record["params"].or_empty<Table>())
      study.set_param(trial, name, stored, to_text(record["distributions"][name]));
    for (const auto& [step, value] : record["intermediate_values"].or_empty<Table>())
      StudyBuilder::report(trial, parse_float(step).value_or(0), value.number().value_or(NAN));
    for (const auto& [key, value] : record["system_attrs"].or_empty<Table>())
      study.set_trial_attribute(trial, key, value);
  }

  void apply_to_trial(std::size_t operation, const Value& record) {
    const std::size_t id = index_in(record, "trial_id");
    const auto found = id < trials_.size() ? studies_.find(trials_[id].first) : studies_.end();
    if (found == studies_.end()) return;
    StudyBuilder& study = found->second;
    Trial& trial = study.trial(trials_[id].second);
    if (trial.state != State::kRunning && trial.state != State::kQueued) return;
    if (operation == kSetParam) {
      study.set_param(trial, to_text(record["param_name"]), record["param_value_internal"],
                      to_text(record["distribution"]));
    } else if (operation == kSetState) {
      // A trial that was waiting had only the values that it was to be given.
      if (std::exchange(trial.state, state_of(record)) == State::kQueued) trial.params.clear();
      set_values(record, trial);
    } else if (operation == kReport) {
      StudyBuilder::report(trial, record["step"].number().value_or(0),
                           record["intermediate_value"].number().value_or(NAN));
    } else if (operation == kSetTrialAttribute) {
      for (const auto& [key, value] : record["system_attr"].or_empty<Table>())
        study.set_trial_attribute(trial, key, value);
    }
  }

  std::size_t values_ = 0;
  std::size_t next_study_ = 0;
  std::map<std::size_t, StudyBuilder> studies_;
  std::map<std::string, std::size_t> ids_;
  std::vector<std::pair<std::size_t, std::size_t>>
      trials_;  // Each has a study, and a position there.
};

}  // namespace

Study read_optuna_journal(const NextBytes& next_bytes, const std::optional<std::string>& name) {
  Journal journal;
  for_each_object(next_bytes, [&](const Value& record) { journal.apply(record); });
  return journal.take(name);
}

}  // namespace winnow::studies
