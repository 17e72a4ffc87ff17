// Starts an agent on a node that has only a shell.
//
// The node runs a shell that reads its script from the driver, so no text of the user's passes
// through a command line. The script runs the pool's `setup`, fetches the binary over the same
// stream unless it has it, and becomes the agent. Each side sends only when the other waits, so
// neither the shell nor `head` can read ahead into what is not meant for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/engine_settings.h"

namespace winnow::pool {

/// This program, as it is sent to nodes.
struct Binary {
  std::string version;
  std::string bytes;
  std::string sha256;

  /// Throws SystemError.
  static Binary of_this_process(std::string version);
};

/// Shell text that starts the shell which reads the script. A login shell finds `module` and the
/// user's PATH; in a container it would replace the image's.
std::string start_shell(bool login);

/// Shell text that gives the cue kHere.
std::string announce_job();

std::string bootstrap_script(const Binary& binary, const EngineSettings& settings);

/// A line that the script printed.
struct Cue {
  enum class Kind : std::uint8_t {
    kHere,      // a Slurm job has begun; the text is its id and its node's name
    kSetup,     // the shell has read the script
    kSend,      // it waits for the binary
    kStarting,  // all that follows is the agent's
    kFailed,    // the text says why
  };

  Kind kind;
  std::string text;
};

/// Finds the cues among whatever else a node's profile prints.
class CueReader {
 public:
  /// Consumes `bytes` up to the end of the next cue, or all of them.
  std::optional<Cue> read(std::string_view& bytes);

 private:
  std::string line_;
};

}  // namespace winnow::pool
