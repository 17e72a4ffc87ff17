// Turns the overrides of a Hydra multirun into the parts of a sweep.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::hydra {

/// Returns the options of one of the app's config groups, for `glob`. Throws InputError.
using ListOptions = std::function<std::vector<std::string>(const std::string& group)>;

struct Override {
  std::string key;
  std::string value;
  std::string origin;
};

/// Returns whether Hydra would run a job for each of several values.
bool is_sweep(const std::string& value);

struct Multirun {
  std::vector<Override> sweeps;
  /// These are the keys below `hydra.` that say how to sweep, such as `sweeper.n_trials`.
  std::vector<Override> settings;
  bool uses_optuna = false;
};

/// Sets the parameters, and the keys that the settings stand for. Throws InputError.
void add_to_document(const Multirun& multirun, const ListOptions& list_options, bool has_objective,
                     config::DocumentNode& document);

}  // namespace winnow::hydra
