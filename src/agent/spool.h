// Keeps all that each attempt has to tell its driver, from its launch until the driver has
// committed its end, so that a later connection can hear it again from the start.
//
// Reports go to a file as they were sent. Output goes to a log with the driver's own limit. An
// attempt stays suspended while it is replayed, so neither changes meanwhile.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/codec.h"
#include "transfer/log_file.h"

namespace winnow::agent {

class Spool {
 public:
  /// An attempt with more reports than this cannot be adopted.
  static constexpr Bytes kMostReports = 256 * kMiB;

  struct Callbacks {
    protocol::SendToDriver send;
    std::function<void(protocol::Ended)> send_end;
    std::function<void(WorkerId)> resume;
    std::function<void(const protocol::Stop&)> stop;
  };

  /// Throws SystemError.
  Spool(std::string folder, Callbacks callbacks);

  void on_launch(const protocol::Launch& launch);
  // These two pass the message on, if the driver has heard all that came before it.
  void add(const protocol::ToDriver& message);
  void add_end(protocol::Ended ended);
  /// Passes the order on, once the attempt is no longer being replayed.
  void stop(const protocol::Stop& stop);

  /// Nothing of the present attempts is passed on any more, until they are adopted.
  void on_disconnect();
  void adopt(AttemptId attempt);
  /// Sends one more piece of an adopted attempt. Returns false if there is none.
  bool replay_piece();
  void forget(AttemptId attempt);

  [[nodiscard]] std::vector<protocol::HeldAttempt> held() const;
  [[nodiscard]] bool is_adoptable(AttemptId attempt) const;
  [[nodiscard]] bool has_adoptable() const;
  /// Returns whether the driver has heard all of the attempt so far.
  [[nodiscard]] bool is_live(AttemptId attempt) const;

 private:
  enum class Phase : std::uint8_t { kLive, kHeld, kReplaying };

  struct Worker {
    transfer::LogFile log;
    std::optional<protocol::Ended> ended{};
  };

  struct Attempt {
    protocol::HeldAttempt held;
    std::vector<Worker> workers{};
    os::Fd reports{};
    Bytes size = 0;
    Phase phase = Phase::kLive;
    // The replay has got this far in this file: that of the reports, and then each worker's log.
    std::size_t file = 0;
    Bytes offset = 0;
    protocol::Decoder<protocol::ToDriver> decoder{};
    std::vector<protocol::Stop> stops{};
  };

  [[nodiscard]] std::string path_of(AttemptId attempt, std::size_t file) const;
  bool keep(Attempt& attempt, const protocol::ToDriver& message);
  void go_live(Attempt& attempt);

  std::string folder_;
  Callbacks callbacks_;
  std::map<AttemptId, Attempt> attempts_;
  std::vector<AttemptId> replaying_;
};

}  // namespace winnow::agent
