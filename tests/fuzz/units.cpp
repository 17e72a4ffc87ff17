#include "base/units.h"

#include "target.h"

void winnow::fuzz(std::string_view input) {
  if (input.starts_with('=')) {
    const Bytes size = parse_size(input.substr(1));
    ensure(size >= 0 && !format_size(size).empty(), "a size is not negative");
  } else {
    const Seconds duration = parse_duration(input);
    ensure(duration >= 0 && !format_duration(duration).empty(), "a duration is not negative");
  }
}
