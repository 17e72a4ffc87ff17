#include "os/process_tree.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/host.h"
#include "os/kernel_text.h"
#include "os/process_info.h"

namespace winnow::os {
namespace {

// Finds children through the kernel's lists, or by one scan of /proc where it keeps none.
class ChildFinder {
 public:
  ChildFinder() {
    static const bool listed = exists("/proc/thread-self/children");
    if (listed) return;
    scanned_.emplace();
    for (const pid_t pid : all_processes()) {
      if (const auto state = state_of(pid)) (*scanned_)[state->parent].push_back(pid);
    }
  }

  std::vector<pid_t> children_of(pid_t parent) {
    if (scanned_) return (*scanned_)[parent];
    std::vector<pid_t> children;
    const std::string tasks = fmt::format("/proc/{}/task/", parent);
    for (const std::string& task : list_folder(tasks)) {
      const std::string list = read_file(tasks + task + "/children").value_or("");
      for (const std::string_view child : split(list, ' ')) {
        if (const pid_t pid = parse_pid(child)) children.push_back(pid);
      }
    }
    return children;
  }

 private:
  std::optional<std::map<pid_t, std::vector<pid_t>>> scanned_;
};

struct ResidentSize {
  Bytes all = 0;
  Bytes of_files = 0;
};

ResidentSize resident_size(pid_t pid) {
  const std::string statm = read_file(fmt::format("/proc/{}/statm", pid)).value_or("");
  const auto pages = split(statm, ' ');
  const auto field = [&](std::size_t at) {
    return at < pages.size() ? parse_integer(pages[at]).value_or(0) * ::sysconf(_SC_PAGESIZE) : 0;
  };
  return {field(1), field(2)};
}

// Shared memory, such as a DataLoader's batches, is no file.
Bytes size_without_files(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return (find_field(status, "VmRSS:").value_or(0) - find_field(status, "RssFile:").value_or(0)) *
         kKiB;
}

struct SharedSize {
  Bytes proportional = 0;  // Each page is divided among the processes that have it.
  Bytes unshared = 0;
};

std::optional<SharedSize> shared_size(pid_t pid) {
  const std::string rollup = read_file(fmt::format("/proc/{}/smaps_rollup", pid)).value_or("");
  const auto size = [&](std::string_view name) {
    return find_field(rollup, name).value_or(0) * kKiB;
  };
  if (rollup.empty()) return std::nullopt;
  return SharedSize{size("Pss:") - size("Pss_File:"), size("Private_Dirty:")};
}

Seconds seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) * 1e-6);
}

}  // namespace

void become_subreaper() {
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw_errno("cannot become a subreaper");
}

pid_t fork_child(const char* name, std::span<const int> kept, const std::function<void()>& body) {
  // Signals are blocked across the fork, or a handler could run in the child and wake our own loop.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid != 0) {
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    if (pid < 0) throw_errno("cannot start a process");
    return pid;
  }
  try {
    set_process_name(name);
    close_other_fds(kept);
    body();
  } catch (const std::exception& error) {
    std::ignore = write_all(STDERR_FILENO, fmt::format("{}: {}\n", name, error.what()));
    ::_exit(kExitBug);
  }
  ::_exit(0);
}

Reaped Reaped::of(pid_t pid, int status) {
  Reaped child;
  child.pid = pid;
  if (WIFEXITED(status)) child.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) child.signal = WTERMSIG(status);
  return child;
}

ReapResult reap_children() {
  ReapResult result;
  while (true) {
    int status = 0;
    rusage usage{};
    const pid_t pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage);
    if (pid <= 0) {
      result.children_left = pid == 0;
      return result;
    }
    Reaped& child = result.reaped.emplace_back(Reaped::of(pid, status));
    child.cpu_time = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    child.max_rss = usage.ru_maxrss * kKiB;
  }
}

std::optional<Reaped> reap_child(pid_t pid, bool waits) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, waits ? 0 : WNOHANG)) == 0) return std::nullopt;
  return Reaped::of(pid, status);
}

std::vector<pid_t> descendants(std::span<const pid_t> spared) {
  return descendants_of(::getpid(), spared);
}

std::vector<pid_t> descendants_of(pid_t root, std::span<const pid_t> spared) {
  ChildFinder finder;
  std::set<pid_t> seen(spared.begin(), spared.end());
  std::vector<pid_t> found{root};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const pid_t child : finder.children_of(found[i])) {
      if (seen.insert(child).second) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

Bytes resident_memory(std::span<const pid_t> processes, Bytes exact_above) {
  Bytes total = 0;
  for (const pid_t pid : processes) total += size_without_files(pid);
  if (processes.size() < 2 || total <= exact_above) return total;
  total = 0;
  for (const pid_t pid : processes) {
    const auto shared = shared_size(pid);
    total +=
        shared ? std::min(shared->proportional, size_without_files(pid)) : size_without_files(pid);
  }
  return total;
}

Bytes memory_added(std::span<const pid_t> processes, pid_t origin) {
  const Bytes inherited = shared_size(origin).value_or(SharedSize()).proportional;
  Bytes total = 0;
  for (const pid_t pid : processes) {
    // Both are lower bounds: one misses what they share among themselves, and the other takes too
    // much from a process that has run another program since.
    const auto shared = shared_size(pid);
    total += shared ? std::max(shared->unshared, shared->proportional - inherited)
                    : std::max<Bytes>(size_without_files(pid) - anonymous_memory(origin), 0);
  }
  return total;
}

Bytes anonymous_memory(pid_t pid) {
  const ResidentSize resident = resident_size(pid);
  return resident.all - resident.of_files;
}

void suspend_processes(const std::vector<pid_t>& targets, Seconds patience) {
  const Seconds until = now() + patience;
  signal_processes(targets, SIGSTOP);
  const auto is_running = [](const std::string& thread) {
    const auto state = state_of(parse_pid(thread));
    return state && !state->is_stopped && !state->is_zombie;
  };
  for (const pid_t pid : targets) {
    const std::vector<std::string> threads = list_folder("/proc/" + std::to_string(pid) + "/task");
    while (std::ranges::any_of(threads, is_running) && now() < until) sleep_for(0.0001);
  }
}

void set_process_name(const char* name) {
  ::prctl(PR_SET_NAME, name);
}

void signal_processes(std::vector<pid_t> targets, int signal, pid_t group) {
  // An empty group's number may be reused, so it is signalled only if a target is in the group.
  if (group != 0 &&
      std::erase_if(targets, [&](pid_t pid) { return ::getpgid(pid) == group; }) > 0) {
    ::kill(-group, signal);
  }
  for (const pid_t pid : targets) ::kill(pid, signal);
}

}  // namespace winnow::os
