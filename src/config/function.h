// `function`, `python` and `fork`: trials that are calls of a Python function.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "model/objective.h"
#include "protocol/messages.h"

namespace winnow::config {

inline constexpr std::string_view kDefaultPython = "python3";

/// Without its folder and variables. Nothing for a sweep that has none. Throws InputError.
std::optional<protocol::Function> read_function(const DocumentNode& document,
                                                std::span<const Objective> objectives);

/// Throws InputError, without a place, unless it is like "train.py:objective" or "pkg.mod:fn".
void check_target(const std::string& target);

/// The `winnow call` that does what one trial does.
std::vector<std::string> call_of(const protocol::Function& function, const Table& params);

/// Whether the variable is of a kind that Python or a library reads as it loads, and never again.
bool is_read_on_loading(std::string_view variable);

}  // namespace winnow::config
