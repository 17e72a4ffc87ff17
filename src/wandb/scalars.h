// Reads a scalar of a W&B file. W&B's client reads YAML 1.1, and its service then reads the
// result once more, which makes numbers of texts such as 1e-5.
#pragma once

#include <string>
#include <string_view>

#include "base/value.h"

namespace winnow::wandb {

/// `tag` is "?" for a plain scalar, "!" for a quoted one, or else as written and resolved.
/// Throws InputError, without a place.
Value read_scalar(const std::string& text, std::string_view tag);
/// Applies the service's second reading.
Value reread_as_service(const Value& scalar);

}  // namespace winnow::wandb
