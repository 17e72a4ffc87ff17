// These errors end a command. `main` prints the message and exits with the code.
// A failed trial is not one of them: it is a value (see model/records.h).
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

namespace winnow {

inline constexpr int kExitFinished = 0;
inline constexpr int kExitGaveUp = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitStore = 3;
inline constexpr int kExitBusy = 4;
inline constexpr int kExitBug = 70;
inline constexpr int kExitPaused = 75;
inline constexpr int kExitTimedOut = 124;  // This is what timeout(1) gives.
inline constexpr int kExitSignal = 128;    // The signal's number is added to this.

class Error : public std::runtime_error {
 public:
  Error(int exit_code, const std::string& message)
      : std::runtime_error(message), exit_code_(exit_code) {}
  [[nodiscard]] int exit_code() const { return exit_code_; }

 private:
  int exit_code_;
};

template <int Code>
struct ErrorWithCode : Error {
  explicit ErrorWithCode(const std::string& message) : Error(Code, message) {}
};

/// The machine refused something that the sweep cannot go on without.
using SystemError = ErrorWithCode<kExitGaveUp>;
/// The machine is out of descriptors, processes or memory, which may pass.
struct ShortageError : SystemError {
  using SystemError::SystemError;
};
/// The command line or the sweep file is wrong.
using InputError = ErrorWithCode<kExitBadInput>;
/// The sweep directory cannot be read or written.
using StoreError = ErrorWithCode<kExitStore>;
/// Unlike after any other StoreError, it is certain that nothing was written.
struct DiskFull : StoreError {
  using StoreError::StoreError;
};
/// Another driver holds the sweep.
using BusyError = ErrorWithCode<kExitBusy>;

/// Checks an invariant, in release builds too.
inline void ensure(bool holds, const char* what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) {
    throw std::logic_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                           ": expected that " + what);
  }
}

}  // namespace winnow
