// Parses the lines with which a trial reports metrics:
//
//     winnow: val_loss=0.31 acc=0.9 step=3
//     winnow: {"val_loss": 0.31, "acc": 0.9, "step": 3}
//
// winnow's own Python also writes notices, each a name and perhaps a JSON value:
//
//     winnow: @events "/logs/events.out.tfevents.1"
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "protocol/messages.h"

namespace winnow::metrics {

struct Reports {
  std::vector<protocol::Reading> readings;
  /// This is set if any text could not be read. One bad value does not cost the line's others.
  std::string problem;
  /// This is set if what could not be read may hold an objective's last value.
  bool may_lack_last = false;
};

struct Notice {
  std::string name;
  Value content;
};

inline constexpr std::string_view kTag = "winnow:";
inline constexpr std::size_t kLongestName = 200;
bool is_valid_name(std::string_view name);

/// Returns nothing for a line that does not start with the tag, space and colour codes aside.
std::optional<Reports> parse_tagged_line(std::string_view line);
/// Reads a tagged line that follows a logger's prefix or a progress bar. Returns nothing unless all
/// of it is well formed, since other text may mention the tag.
std::optional<Reports> parse_after_prefix(std::string_view line);
std::optional<Notice> parse_notice(std::string_view line);

}  // namespace winnow::metrics
