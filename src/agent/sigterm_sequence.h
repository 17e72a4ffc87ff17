// Gives each process of a trial that needs one exactly one SIGTERM, in an order that lets it save.
//
// The signal goes to the outermost processes that are not launchers. (Shells, uv and torchrun are
// launchers.) What those processes have started, such as data loaders, gets it only once they are
// gone. A launcher gets it last, since it would pass it on; a shell is suspended until then, or it
// would go on to its next command. The reader of a pipe, such as tee, gets it when nothing else is
// left to write to it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>

#include "base/units.h"

namespace winnow::agent {

class SigtermSequence {
 public:
  /// Takes all of the trial's processes, parents first. Returns when to call it again.
  Seconds advance(std::span<const pid_t> processes, Seconds now);

 private:
  enum class Stage : std::uint8_t { kSeen, kSuspended, kSignalled };

  std::map<pid_t, Stage> stages_;
  Seconds acted_at_ = 0;
  Seconds busy_at_ = 0;  // Something other than launchers and readers was last alive then.
};

}  // namespace winnow::agent
