// The entry point of a fuzz target. Refusing the input is fine; any other exception is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace winnow {

/// Each target defines this.
void fuzz(std::string_view input);

}  // namespace winnow

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer calls this
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    winnow::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const winnow::InputError&) {
    return 0;
  }
  return 0;
}
