// The small text files of /proc and /sys.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::os {

/// The file's content without surrounding space; empty if it cannot be read.
std::string read_word(const std::string& path);
/// The integer that is the file's content.
std::optional<std::int64_t> read_integer(const std::string& path);
/// The word after `name` on the line that starts with it, as in "MemTotal:  24 kB".
std::string_view find_word(std::string_view text, std::string_view name);
/// The same, as an integer.
std::optional<std::int64_t> find_field(std::string_view text, std::string_view name);

/// Returns 0 for text that is no number.
pid_t parse_pid(std::string_view text);

/// The fields of /proc/PID/stat, counted from the state, which follows a name that may hold
/// anything.
enum StatField : std::uint8_t {
  kState = 1,
  kParent = 2,
  kSession = 4,
  kFlags = 7,
  kThreads = 18,
  kStartTime = 20,
  kPendingSignals = 29,
  kIgnoredSignals = 31,
  kCaughtSignals = 32
};

/// Indexed by StatField. None for a process that is gone.
std::vector<std::string> read_stat(const std::string& pid);

}  // namespace winnow::os
