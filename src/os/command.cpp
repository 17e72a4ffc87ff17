#include "os/command.h"

#include <fmt/core.h>
#include <sys/prctl.h>

// With std::filesystem, Boost.Process 1.81 uses these two headers without including them.
// clang-format off
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>
// clang-format on

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "os/spawn.h"

namespace winnow::os {

namespace bp = boost::process::v2;
using boost::system::error_code;

namespace {

constexpr std::size_t kLongestStderrTail = 4096;
// Something that the program started, such as ssh's shared connection, may keep its pipes open.
constexpr Seconds kLinger = 0.2;

// Prepares the child between fork and exec, as a Boost.Process initializer. While it exists, all
// signals are blocked, so that no handler of ours can run in the child and wake our loop.
class ChildSetup {
 public:
  explicit ChildSetup(const CommandSpec& spec) : spec_(spec) {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &parent_mask_);
    ::sigdelset(&parent_mask_, SIGCHLD);  // Boost.Process learns of the exit by this signal.
  }
  ~ChildSetup() { ::pthread_sigmask(SIG_SETMASK, &parent_mask_, nullptr); }

  error_code on_exec_setup(const auto&... /*launch*/) const {
    ::setsid();
    if (spec_.dies_with_parent) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent_) ::_exit(127);
    }
    reset_for_exec();
    if (spec_.workdir.empty() || ::chdir(spec_.workdir.c_str()) == 0) return {};
    return {errno, boost::system::system_category()};
  }

  // Boost would call exit(), which runs our static destructors and flushes our buffers again.
  static void on_exec_error(const auto&... /*launch*/) { ::_exit(127); }

 private:
  const CommandSpec& spec_;
  pid_t parent_ = ::getpid();
  sigset_t parent_mask_{};
};

std::string find_executable(const CommandSpec& spec) {
  const std::string& name = spec.executable.empty() ? spec.argv.at(0) : spec.executable;
  if (name.find('/') != std::string::npos) return name;
  const auto path = variable("PATH");
  if (auto found = find_program(name, path, spec.workdir)) return *found;
  const auto holds_it = [&](auto folder) { return exists(resolve(std::string(folder), name)); };
  const bool is_there = path && std::ranges::any_of(split(*path, ':'), holds_it);
  throw SystemError(describe_exec_failure(spec.argv[0], is_there ? EACCES : ENOENT, is_there));
}

pid_t launch(const CommandSpec& spec, bp::process_stdio stdio) {
  const std::string executable = find_executable(spec);
  std::vector<const char*> argv;
  for (const std::string& word : spec.argv) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  // In the child, the launcher registers every descriptor of its context anew. On the event loop's
  // context that would take three system calls for each node.
  boost::asio::io_context empty;
  bp::default_process_launcher launcher;
  try {
    return launcher(empty.get_executor(), executable, argv.data(), stdio, ChildSetup(spec))
        .detach()
        .id();
  } catch (const boost::system::system_error& error) {
    const int code = error.code().value();
    if (launcher.pid < 0) throw SystemError("cannot start a process: " + error_text(code));
    ::kill(launcher.pid, SIGKILL);  // The launcher does not reap a child that failed.
    ::waitpid(launcher.pid, nullptr, 0);
    if (!spec.workdir.empty() && !is_folder(spec.workdir)) {
      throw SystemError(fmt::format("cannot enter {}: {}", quote(spec.workdir), error_text(code)));
    }
    throw SystemError(describe_exec_failure(spec.argv[0], code, exists(executable)));
  }
}

}  // namespace

// Unlike bp::process, a handle does not block in its destructor until a stuck child has died.
struct ChildState : std::enable_shared_from_this<ChildState> {
  explicit ChildState(Loop& loop) : handle(loop.context()) {}

  void close() {
    if (!std::exchange(closed, true) && kill_on_close) ::kill(-handle.id(), SIGKILL);
  }

  bp::process_handle handle;  // It catches SIGCHLD from before the launch, in case that is ignored.
  bool kill_on_close = false;
  bool closed = false;
};

Command::Command(Loop& loop, const CommandSpec& spec, Callbacks callbacks)
    : Waiter(std::make_shared<ChildState>(loop)),
      callbacks_(std::move(callbacks)),
      finish_(loop, [this] { finish(); }) {
  try {
    start(loop, spec);
  } catch (const SystemError& error) {
    stderr_tail_ = error.what();
    on_exit(false);
  }
}

Command::~Command() = default;

void Command::start(Loop& loop, const CommandSpec& spec) {
  Pipe in = make_pipe();
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  const pid_t pid = launch(spec, {in.read.get(), out.write.get(), err.write.get()});
  state().handle = bp::process_handle(loop.context().get_executor(), pid);
  state().kill_on_close = spec.dies_with_parent;
  state().handle.async_wait(
      [this, child = state().shared_from_this()](const error_code& error, int status) {
        if (!std::exchange(child->closed, true)) on_exit(!error && status == 0);
      });
  const auto on_output = [this](std::string_view bytes) {
    if (succeeded_) linger_until_ = now() + kLinger;
    if (callbacks_.on_output) callbacks_.on_output(bytes);
  };
  stream_.emplace(loop, std::move(out.read), std::move(in.write),
                  Stream::Callbacks{.on_data = on_output,
                                    .on_end = [this] { on_stream_end(); },
                                    .on_drained = callbacks_.on_drained});
  errors_.emplace(loop, std::move(err.read), Fd(),
                  Stream::Callbacks{.on_data = [this](auto bytes) { on_stderr(bytes); },
                                    .on_end = [this] { on_stream_end(); },
                                    .on_drained = {}});
  open_streams_ = 2;
}

void Command::write(std::string_view bytes) {
  if (stream_) stream_->write(bytes);
}

void Command::close_input() {
  if (stream_) stream_->end_output();
}

void Command::signal(int signal) {
  if (was_started() && !state().closed) ::kill(state().handle.id(), signal);
}

bool Command::was_started() const {
  return state().handle.is_open();
}

void Command::on_stderr(std::string_view bytes) {
  stderr_tail_ += bytes;
  stderr_tail_.erase(0, stderr_tail_.size() - std::min(stderr_tail_.size(), kLongestStderrTail));
  if (callbacks_.on_stderr) callbacks_.on_stderr();
}

void Command::on_stream_end() {
  if (--open_streams_ == 0 && succeeded_) finish_.fire_soon();
}

void Command::on_exit(bool succeeded) {
  succeeded_ = succeeded;
  linger_until_ = now() + (open_streams_ > 0 ? kLinger : 0);
  finish_.fire_by(linger_until_);
}

void Command::finish() {
  if (open_streams_ > 0 && now() < linger_until_) {
    finish_.fire_by(linger_until_);
    return;
  }
  stream_.reset();
  errors_.reset();
  if (const auto on_end = std::exchange(callbacks_.on_end, nullptr)) {
    on_end(succeeded_.value_or(false));
  }
}

}  // namespace winnow::os
