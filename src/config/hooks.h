// Reads [hooks], the commands that are told of a sweep's events.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::config {

enum class Hook : std::uint8_t { kOnBest, kOnFailure, kOnEnd };

/// Each hook has a command line here, which is empty if it is not set.
using Hooks = std::array<std::vector<std::string>, 3>;

/// Throws InputError.
Hooks read_hooks(const DocumentNode& table);

}  // namespace winnow::config

template <>
inline constexpr auto winnow::kNames<winnow::config::Hook> =
    std::to_array<std::string_view>({"on_best", "on_failure", "on_end"});
