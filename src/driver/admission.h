// Decides which trial goes next, and where. Queued trials come before the scheduler's choices.
//
// Nothing is made ahead: with one shape, the next configuration is drawn only when there is room
// for it. With several, up to 64 wait in line, so that small ones can fill gaps, and the oldest
// reserves a placement so that it cannot starve. New ones in line are not trials yet, and are not
// stored.
#pragma once

#include <deque>
#include <future>
#include <optional>
#include <set>

#include "driver/driver_state.h"
#include "schedule/scaling.h"

namespace winnow::driver {

/// A method that throws StoreLocked has lost nothing, and may be called again.
class Admission {
 public:
  enum class Awaited : std::uint8_t { kNothing, kScan, kModel, kLogReplay };

  Admission(DriverState& state, const Start& start);

  /// The caller must start the candidate, or put it back.
  std::optional<Pick> next();
  /// Draws a new trial although there is no room for it, unless another waits or results could
  /// change the choice. The caller must make it a trial.
  std::optional<Candidate> draw_ahead();
  void put_back(Candidate candidate);
  /// Takes a Drawn trial out of line. Returns false if it is past that, and awaits its claims.
  bool withdraw(TrialId trial);
  /// Takes the repeats of a pruned configuration out of line, unless they are trials already.
  void drop_repeats(ConfigId config);
  /// Makes it look for queued trials from this one on.
  void rewind(TrialId trial);
  /// Says that a queued trial has been adopted, so no lease of an earlier run covers it any more.
  void on_adopted(TrialId trial);
  /// Empties the line, since the scheduler and the queue that filled it have been replaced. Throws
  /// what the store does.
  void on_edit();
  /// Returns a queued trial that `next` has found outside the space. The caller must cancel it.
  std::optional<Candidate> take_outsider() { return std::exchange(outsider_, std::nullopt); }
  /// Lets go of the trials that earlier runs left queued, which waited for their leases.
  void release_held();

  /// Says what the last `next` was waiting for, if it gave nothing although there was room.
  [[nodiscard]] Awaited awaited() const { return awaited_; }
  [[nodiscard]] std::int64_t held() const { return held_; }
  /// Returns the shape of the oldest in line. Without a line, any shape may stand for all.
  [[nodiscard]] std::optional<ShapeId> next_shape() const;
  /// Counts the trials that only resources and `jobs` keep from starting.
  [[nodiscard]] double startable() const;
  /// Returns the workers that nodes should be found for. Those beyond the line are taken to be like
  /// those in it.
  schedule::Demand demand();

 private:
  /// A queued trial waits while the log of its unfinished attempt is read in the background.
  struct Replay {
    Candidate candidate;
    std::shared_future<std::vector<Change>> changes;
  };

  [[nodiscard]] bool may_draw() const;
  [[nodiscard]] bool is_adaptive() const {
    return state_.sweep.search.is_adaptive() || state_.sweep.search.trainings ||
           search_spec(state_.sweep).is_planned();
  }
  [[nodiscard]] bool is_held(TrialId trial) const {
    return awaits_leases_ && trial <= last_earlier_ && !adopted_.contains(trial);
  }
  std::optional<Pick> place_from_line();
  std::optional<Candidate> draw();
  std::optional<Candidate> draw_queued();
  void start_replay(Candidate candidate);
  std::optional<Candidate> finish_replay();

  DriverState& state_;
  std::deque<Candidate> line_;
  std::int64_t turns_ = 0;
  std::optional<Replay> replay_;
  std::optional<Candidate> outsider_;
  Awaited awaited_ = Awaited::kNothing;
  TrialId last_earlier_;
  bool awaits_leases_;
  std::set<TrialId> adopted_;
  std::int64_t held_ = 0;                // This many queued trials wait for those leases.
  std::optional<TrialId> queued_after_;  // Any queued trial that is not live has a higher id.
};

}  // namespace winnow::driver
