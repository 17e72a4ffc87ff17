// Gives facts about this machine and this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace winnow::os {

/// Returns Unix time that never steps: the wall clock is read once, then elapsed time is added.
Seconds now();
void sleep_for(Seconds duration);

std::string host_name();
/// The id differs between hosts, and after each boot.
std::string boot_id();
std::int64_t process_id();
std::int64_t user_id();
/// Returns what `uname -sm` prints, such as "Linux x86_64".
std::string platform();
/// Returns twelve hexadecimal digits that no other call will give, on any machine.
std::string unique_token();
/// Returns the IPv4 address of the first interface that others may reach, or else the host's name.
std::string network_address();
/// Returns the CPUs in this process's affinity mask, ascending.
std::vector<std::int64_t> allowed_cpus();
/// Lets this thread, which only ever runs briefly, go ahead of a busy one when it wakes. Its
/// children do not inherit that. It takes Linux 6.12, and does nothing before.
void ask_for_quick_wakeups();
/// Returns a TCP port that was free a moment ago. Throws SystemError.
std::int64_t free_port();

std::optional<std::string> variable(const char* name);
/// Call this only while the process has one thread.
void unset_variable(const char* name);

/// Returns the columns that printable UTF-8 takes on a terminal, whatever the locale.
std::size_t display_width(const std::string& utf8);

/// Returns a name such as "SIGSEGV".
std::string signal_name(int signal);
bool is_ignored(int signal);
void ignore_signal(int signal);

/// Returns all of this process's variables, each as "NAME=value".
std::vector<std::string> all_variables();
/// Returns how many descriptors this process may have open.
std::size_t fd_limit();

}  // namespace winnow::os
