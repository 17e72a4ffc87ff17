// Parses and formats sizes and durations as people write them.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace winnow {

using Bytes = std::int64_t;
/// Holds a duration, or a moment as Unix time.
using Seconds = double;
inline constexpr Seconds kNever = std::numeric_limits<Seconds>::infinity();

inline constexpr Bytes kKiB = 1024;
inline constexpr Bytes kMiB = 1024 * kKiB;
inline constexpr Bytes kGiB = 1024 * kMiB;

/// Parses "30MB", "4GiB" or "4G" (binary), in any case. Throws InputError, without a place.
Bytes parse_size(std::string_view text);
/// Parses "90s", "1h30m", "250ms" or "2d". Throws InputError, without a place.
Seconds parse_duration(std::string_view text);

/// Returns text such as "512 MiB", "30 MB" or "23.5 GiB".
std::string format_size(Bytes size);
/// Returns text such as "0.3s", "42s", "5m07s", "3h20m" or "2d04h".
std::string format_duration(Seconds duration);

}  // namespace winnow
