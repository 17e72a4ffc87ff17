// A trial that appends two times to a file: when it had been executed, and when it was about to
// exit.
//
// usage: stamp FILE
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>

namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

int main(int argc, char** argv) {
  const double began = now();
  if (argc < 2) return 2;
  const int file = ::open(argv[1], O_WRONLY | O_APPEND);
  ::usleep(5000);  // so that the launcher has come to rest, as it does during a real trial
  const std::array times{began, now()};
  ::_exit(::write(file, times.data(), sizeof times) == sizeof times ? 0 : 1);
}
