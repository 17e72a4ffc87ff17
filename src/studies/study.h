// A study holds the results of another tuner: an Optuna study, or the folder of a Ray Tune
// experiment. Reading one never writes to it, and never loads a pickle.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/value.h"
#include "model/objective.h"
#include "model/records.h"

namespace winnow::studies {

inline constexpr std::size_t kMostTrials = 100'000;
inline constexpr std::size_t kMostValues = 2'000'000;  // This counts the parameters of all trials.

inline constexpr const char* kConstraintsAdvice =
    ": the study has constraints, which cannot be imported; write them in search.constraints, or "
    "if "
    "they are on results, in search.require";

/// Says which values Optuna could draw for a parameter.
struct Distribution {
  enum class Kind : std::uint8_t { kFloat, kInteger, kChoice };

  Kind kind = Kind::kFloat;
  double low = 0;
  double high = 0;
  bool is_log = false;
  std::optional<double> step{};
  List choices{};
};

struct Trial {
  Value id;  // This is Optuna's number, or Ray's name for it.
  State state = State::kRunning;
  Table params{};
  std::vector<double> values{};  // A completed one has a value for each objective.
  struct Report {
    double step = 0;
    double value = 0;
  };
  std::optional<Report> last_report{};
  bool breaks_a_constraint = false;
};

struct Study {
  std::string name;
  std::vector<Objective> objectives{};
  /// Each spans all that the trials used. They are in the order of their first use.
  std::vector<std::pair<std::string, Distribution>> distributions{};
  std::vector<Trial> trials{};
};

/// Reads `FILE`, `FILE:STUDY`, `sqlite:///FILE` or a folder, from `base_folder`. Returns nothing if
/// that is no study. Ray's files do not say what was optimized, so `objectives` do. Throws
/// InputError.
std::optional<Study> read_study(const std::string& source, const std::string& base_folder,
                                std::span<const Objective> objectives);

}  // namespace winnow::studies
