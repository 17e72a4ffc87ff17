// Starts an agent on a node that has only a shell.
//
// The node runs a shell that reads its script from the driver, so no text of the user's passes
// through a command line. The script runs the pool's `setup`, fetches the binary over the same
// stream unless it has it, and becomes the agent. With `sync` it fetches the binary first, and has
// that receive the project, so that the setup can use it. Each side sends only when the other
// waits, so neither the shell nor `head` can read ahead into what is not meant for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/engine_settings.h"

namespace winnow::pool {

/// Holds this program, as it is sent to nodes.
struct Binary {
  std::string version;
  std::string bytes;
  std::string sha256;

  /// Throws SystemError.
  static Binary of_this_process(std::string version);
};

/// Returns shell text that starts the shell which reads the script. A login shell finds `module`
/// and the user's PATH; in a container it would replace the image's.
std::string start_shell(bool login);

std::string bootstrap_script(const Binary& binary, const EngineSettings& settings);

inline constexpr std::string_view kMarkerPrefix = "winnow-node: ";

/// The node reports its progress in lines that start with `kMarkerPrefix`.
struct BootstrapMarker {
  enum class Kind : std::uint8_t {
    kJobStarted,  // A queued job has begun. The text is its id and its node's name.
    kSetup,       // The shell has read the script.
    kSend,        // The script waits for the binary.
    kSync,        // The receiver waits for a SyncOffer.
    kLacking,     // The text is a range of entries that it lacks, or is empty after the last.
    kStarting,    // All that follows comes from the agent.
    kFailed,      // The script gave up, and the text says why.
  };

  Kind kind;
  std::string text;
};

/// Finds the markers among whatever else a node's profile prints.
class MarkerReader {
 public:
  /// Consumes `bytes` up to the end of the next marker, or all of them.
  std::optional<BootstrapMarker> read(std::string_view& bytes);

 private:
  std::string line_;
};

}  // namespace winnow::pool
