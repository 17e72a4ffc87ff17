#include "os/spawn.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "os/cpu_mask.h"
#include "os/fd.h"
#include "os/files.h"

namespace winnow::os {
namespace {

std::optional<rlimit> original_fd_limit;

struct {
  std::string path;
  std::string candidate;
} last_found;

// These are the signals that any winnow process catches or ignores, or that a shell ignores for it.
constexpr std::array kSignalsToReset{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                     SIGPIPE, SIGCHLD, SIGXFSZ, SIGTSTP};

std::vector<std::string> candidate_paths(const std::string& name,
                                         std::optional<std::string_view> path) {
  if (name.find('/') != std::string::npos) return {name};
  std::vector<std::string> paths;
  for (const std::string_view folder : split(path.value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
    paths.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  }
  return paths;
}

// Prepares all that the child needs, because the child shares our memory and must not allocate.
class Spawner {
 public:
  explicit Spawner(const Program& program) : program_(program), parent_(::getpid()) {
    ensure(!program.argv.empty(), "a program has a name");
    for (const std::string& word : program.argv) argv_.push_back(const_cast<char*>(word.c_str()));
    argv_.push_back(nullptr);
    merge_environment();
    candidates_ = candidate_paths(program.argv[0], path_);
    try_last_found_first();
    for (const std::int64_t cpu : program.cpus) {
      CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask_, mask_.data());
    }
  }

  pid_t start() {
    // A handler of ours must not run in the child, on our stack.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork_and_exec();
    if (pid < 0) note_failure(Step::kFork);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error_ == 0) {
      last_found = {std::string(path_.value_or("")), candidates_[tried_]};
      return pid;
    }
    if (pid > 0) ::waitpid(pid, nullptr, 0);
    if (is_shortage(error_)) throw ShortageError(describe_failure());
    throw SystemError(describe_failure());
  }

  [[noreturn]] void exec_in_place() {
    enter_and_execute();
    throw SystemError(describe_failure());
  }

 private:
  enum class Step : std::uint8_t { kFork, kWorkdir, kAffinity, kExec };

  void merge_environment() {
    std::vector<std::string_view> added_names;
    const auto add = [&](const char* entry, bool inherited) {
      const std::string_view name(entry, static_cast<std::size_t>(::strchrnul(entry, '=') - entry));
      if (std::ranges::find(added_names, name) != added_names.end()) return;
      if (!inherited) added_names.push_back(name);
      if (entry[name.size()] != '=') return;
      if (name == "PATH") path_ = entry + name.size() + 1;
      envp_.push_back(const_cast<char*>(entry));
    };
    for (std::size_t i = program_.variables.size(); i-- > 0;) {
      add(program_.variables[i].c_str(), false);
    }
    for (char** entry = environ; *entry != nullptr; ++entry) add(*entry, true);
    envp_.push_back(nullptr);
  }

  // A shell does this too, since each folder of PATH that lacks the program costs a system call.
  void try_last_found_first() {
    const auto known = std::ranges::find(candidates_, last_found.candidate);
    const auto is_absolute = [](const std::string& candidate) {
      return candidate.starts_with('/');
    };
    if (known != candidates_.end() && last_found.path == path_ &&
        std::all_of(candidates_.begin(), known, is_absolute)) {
      std::rotate(candidates_.begin(), known, known + 1);
    }
  }

  // This needs a stack frame of its own, which holds nothing that the child could overwrite.
  [[gnu::noinline]] pid_t fork_and_exec() {
    // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions)
    const pid_t pid = ::vfork();
    if (pid == 0) {
      set_up_child();
      ::_exit(127);
    }
    // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
    return pid;
  }

  // Returns only on failure.
  void set_up_child() {
    ::setpgid(0, 0);
    if (program_.dies_with_parent) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent_) return;
    }
    enter_and_execute();
  }

  void enter_and_execute() {
    ::dup2(program_.in, STDIN_FILENO);
    ::dup2(program_.out, STDOUT_FILENO);
    ::dup2(program_.err, STDERR_FILENO);
    if (!program_.workdir.empty() && ::chdir(program_.workdir.c_str()) != 0) {
      note_failure(Step::kWorkdir);
    } else if (!program_.cpus.empty() && ::sched_setaffinity(0, sizeof mask_, mask_.data()) != 0) {
      note_failure(Step::kAffinity);
    } else {
      reset_for_exec();
      execute();
    }
  }

  void execute() {
    int error = ENOENT;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      tried_ = i;
      ::execve(candidates_[i].c_str(), argv_.data(), envp_.data());
      if (errno == ENOENT || errno == ENOTDIR) continue;
      error = errno;
      if (error != EACCES) break;
    }
    errno = error;
    note_failure(Step::kExec);
  }

  void note_failure(Step step) {
    failed_step_ = step;
    error_ = errno;
  }

  [[nodiscard]] std::string describe_failure() const {
    const std::string why = error_text(error_);
    switch (failed_step_) {
      case Step::kFork: return "cannot start a process: " + why;
      case Step::kWorkdir: return fmt::format("cannot enter {}: {}", quote(program_.workdir), why);
      case Step::kAffinity: return "cannot pin to its CPUs: " + why;
      case Step::kExec: break;
    }
    const auto is_there = [&](const std::string& path) {
      return exists(resolve(program_.workdir, path));
    };
    return describe_exec_failure(program_.argv[0], error_,
                                 std::ranges::any_of(candidates_, is_there));
  }

  const Program& program_;
  pid_t parent_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  std::optional<std::string_view> path_;
  std::vector<std::string> candidates_;
  CpuMask mask_{};
  volatile std::size_t tried_ = 0;  // The child writes these three members.
  volatile Step failed_step_ = Step::kFork;
  volatile int error_ = 0;
};

}  // namespace

pid_t spawn(const Program& program) {
  return Spawner(program).start();
}

void exec(const Program& program) {
  Spawner(program).exec_in_place();
}

void reset_for_exec() {
  if (original_fd_limit) ::setrlimit(RLIMIT_NOFILE, &*original_fd_limit);
  for (const int signal : kSignalsToReset) std::signal(signal, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::string describe_exec_failure(const std::string& name, int error, bool exists) {
  std::string_view hint;
  if (error == ENOEXEC) hint = "; a script needs a first line such as #!/bin/sh";
  if (error == ENOENT && exists)
    hint = "; the file is there, so check its #! line, also for a Windows line ending";
  return fmt::format("cannot run {}: {}{}", quote(name), error_text(error), hint);
}

void raise_fd_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return;
  original_fd_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::optional<std::string> find_program(const std::string& name,
                                        const std::optional<std::string>& path,
                                        const std::string& workdir) {
  for (const std::string& candidate : candidate_paths(name, path)) {
    if (std::string file = resolve(workdir, candidate); is_program(file)) return file;
  }
  return std::nullopt;
}

}  // namespace winnow::os
