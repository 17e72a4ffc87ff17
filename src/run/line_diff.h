// Shows how two texts differ, briefly.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace winnow::run {

/// Returns the first few lines that were removed or added, as in "- 12: lr = 0.1". Returns none
/// unless both are UTF-8 text.
std::vector<std::string> diff_lines(std::string_view before, std::string_view after);

}  // namespace winnow::run
