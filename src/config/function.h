// Reads `function`, `python` and `fork`, for trials that are calls of a Python function.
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

/// Returns the function, if there is one, without its folder and variables. Throws InputError.
std::optional<protocol::Function> read_function(const DocumentNode& document,
                                                std::span<const Objective> objectives);

/// Throws InputError, without a place, unless `target` is like "train.py:objective" or
/// "pkg.mod:fn".
void check_target(const std::string& target);

/// Returns the `winnow call` that does what one trial does.
std::vector<std::string> call_of(const protocol::Function& function, const Table& params);

/// Returns whether Python or a library reads the variable as it loads, and never again.
bool is_read_on_loading(std::string_view variable);

}  // namespace winnow::config
