// Reads Optuna's two kinds of file. All of these throw InputError, without the file's name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "studies/json_lines.h"
#include "studies/study.h"

namespace winnow::studies {

/// Without a name, the file must hold one study.
Study read_optuna_database(const std::string& path, const std::optional<std::string>& name);
Study read_optuna_journal(const NextBytes& next_bytes, const std::optional<std::string>& name);

/// Returns the position of the study that is meant.
std::size_t choose_study(std::span<const std::string> names,
                         const std::optional<std::string>& name);

/// Builds a study from the records that both kinds of file have.
class StudyBuilder {
 public:
  /// `values` counts the parameters of all studies in the file.
  StudyBuilder(std::string name, std::span<const Goal> goals, std::size_t& values);

  /// Returns its position.
  std::size_t add_trial(State state);
  Trial& trial(std::size_t position) { return study_.trials.at(position); }
  /// `stored` is the value, or for a choice its index. A distribution that conflicts with the
  /// parameter's first is ignored, as Optuna does.
  void set_param(Trial& trial, const std::string& name, const Value& stored,
                 const std::string& distribution_json);
  void set_study_attribute(const std::string& key, const Value& value);
  void set_trial_attribute(Trial& trial, const std::string& key, const Value& value);
  static void report(Trial& trial, double step, double value);

  [[nodiscard]] const std::string& name() const { return study_.name; }
  Study take();

 private:
  void count_values(std::size_t count);

  Study study_;
  std::size_t* values_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, Distribution> parsed_;  // The keys are recent JSON texts.
};

}  // namespace winnow::studies
