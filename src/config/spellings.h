// Reads how a sweep's values are to be spelled: `booleans`, and values as they were typed.
#pragma once

#include <string>

#include "config/arguments.h"
#include "config/document.h"
#include "space/space.h"

namespace winnow::config {

/// A top-level `booleans` applies to each parameter that can be one. Throws InputError.
Spellings read_spellings(const DocumentNode& document, const space::Space& space);

/// Checks a command with {@flags}. Throws InputError if it would have to guess how to pass false.
void check_false_is_spelled(const DocumentNode& document, const space::Space& space,
                            const Spellings& spellings);

bool can_be_boolean(const space::Space& space, const space::Parameter& parameter);

}  // namespace winnow::config
