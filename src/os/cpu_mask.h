// Defines an affinity mask for machines past the 1,024 CPUs of one cpu_set_t.
#pragma once

#include <sched.h>

#include <array>
#include <cstddef>

namespace winnow::os {

inline constexpr std::size_t kMostCpus = 8192;  // This is the kernel's own limit on x86-64.
using CpuMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

}  // namespace winnow::os
