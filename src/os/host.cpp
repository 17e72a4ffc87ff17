#include "os/host.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <csignal>
#include <cstring>
#include <ctime>
#include <cwchar>
#include <memory>
#include <random>
#include <thread>

#include "os/cpu_mask.h"
#include "os/fd.h"
#include "os/kernel_text.h"

namespace winnow::os {
namespace {

Seconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
}

}  // namespace

Seconds now() {
  static const Seconds boot = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME);
  return boot + read_clock(CLOCK_BOOTTIME);
}

void sleep_for(Seconds duration) {
  std::this_thread::sleep_for(std::chrono::duration<double>(duration));
}

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

std::string boot_id() {
  return read_trimmed("/proc/sys/kernel/random/boot_id");
}

std::int64_t process_id() {
  return ::getpid();
}

std::int64_t user_id() {
  return ::getuid();
}

std::string platform() {
  utsname names{};
  ::uname(&names);
  return std::string(names.sysname) + " " + names.machine;
}

std::string unique_token() {
  std::random_device device;
  return fmt::format("{:08x}{:04x}", device(), device() >> 16U);
}

std::string network_address() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return host_name();
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
        (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) {
      continue;
    }
    std::array<char, INET_ADDRSTRLEN> text{};
    return ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr,
                       text.data(), text.size());
  }
  return host_name();
}

std::vector<std::int64_t> allowed_cpus() {
  CpuMask mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0)
    throw_errno("cannot read CPU affinity");
  std::vector<std::int64_t> cpus;
  for (std::size_t cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<std::int64_t>(cpu));
  }
  return cpus;
}

void ask_for_quick_wakeups() {
  // This is the kernel's struct sched_attr, which glibc 2.36 does not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  constexpr std::uint64_t kResetOnFork = 1;
  constexpr std::uint64_t kShortestSlice = 100'000;  // The unit is nanoseconds.
  // The reset would also take a negative nice value from the children.
  if (::syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
      attributes.policy != SCHED_OTHER || attributes.nice < 0) {
    return;
  }
  attributes.flags = kResetOnFork;
  attributes.runtime = kShortestSlice;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::int64_t free_port() {
  const Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!socket || ::bind(socket.get(), generic, size) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw_errno("cannot find a free port");
  }
  return ntohs(address.sin_port);
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

void unset_variable(const char* name) {
  ::unsetenv(name);  // NOLINT(concurrency-mt-unsafe): the caller has one thread
}

std::size_t display_width(const std::string& utf8) {
  if (std::ranges::all_of(utf8, [](unsigned char c) { return c < 0x80; })) return utf8.size();
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(unicode);
  std::vector<wchar_t> wide(utf8.size() + 1);
  const bool decoded = std::mbstowcs(wide.data(), utf8.c_str(), wide.size()) <= utf8.size();
  const int width = decoded ? ::wcswidth(wide.data(), wide.size()) : -1;
  ::uselocale(before);
  return width >= 0 ? static_cast<std::size_t>(width) : utf8.size();
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void ignore_signal(int signal) {
  std::signal(signal, SIG_IGN);
}

std::vector<std::string> all_variables() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

std::size_t fd_limit() {
  return static_cast<std::size_t>(::sysconf(_SC_OPEN_MAX));
}

}  // namespace winnow::os
