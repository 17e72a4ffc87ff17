// Writes the definition of a sweep that goes on from an Optuna study.
#pragma once

#include <string>

#include "config/document.h"
#include "studies/study.h"

namespace winnow::studies {

/// Sets the objectives, the parameters and the search. A study does not store why a trial lacks a
/// parameter, so each `when` is the simplest condition that agrees with all the trials.
void describe_as_sweep(const Study& study, const std::string& source,
                       config::DocumentNode& document);

}  // namespace winnow::studies
