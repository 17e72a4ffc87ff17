// The least that any launcher must do: vfork, exec and wait. It records nothing.
//
// usage: bare_loop TRIALS SLOTS PROGRAM [ARGUMENT...]
#include <sys/wait.h>
#include <unistd.h>

#include <string>

namespace {

bool start(char** argv) {
  // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions)
  const pid_t pid = ::vfork();
  if (pid == 0) {
    ::execv(argv[0], argv);
    ::_exit(127);
  }
  // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
  return pid > 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const long trials = std::stol(argv[1]);
  const long slots = std::stol(argv[2]);
  for (long started = 0, ended = 0; ended < trials; ++ended) {
    for (; started < trials && started - ended < slots; ++started) {
      if (!start(argv + 3)) return 1;
    }
    if (int status = 0; ::wait(&status) < 0 || status != 0) return 1;
  }
  return 0;
}
