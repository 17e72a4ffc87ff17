// Reads how a sweep's values are to be spelled: `booleans`, and values as they were typed.
#pragma once

#include <string>

#include "config/arguments.h"
#include "config/document.h"
#include "space/space.h"

namespace winnow::config {

/// A top-level `booleans` applies to each parameter that can be one. Throws InputError.
Spellings read_spellings(const DocumentNode& document, const space::Space& space);

/// For a command with {@flags}. Throws InputError if that would have to guess how to say false.
void check_false_is_spelled(const DocumentNode& document, const space::Space& space,
                            const Spellings& spellings);

/// Whether it can be true or false.
bool can_be_boolean(const space::Space& space, const space::Parameter& parameter);

}  // namespace winnow::config
