#include "driver/write_batch.h"

#include <algorithm>

namespace winnow::driver {
namespace {

constexpr Seconds kReportsCanWait = 0.2;
constexpr std::size_t kLargestBatch = 10'000;  // about 10 ms, for which other trials wait
constexpr std::size_t kMostPointsKept = 400'000;

}  // namespace

void WriteBatch::add(Change change) {
  changes_.push_back(std::move(change));
  hurry();
}

void WriteBatch::expect(std::size_t points, Seconds now) {
  points_ += points;
  due_ = points_ >= kLargestBatch ? 0 : std::min(due_, now + kReportsCanWait);
}

void WriteBatch::commit() {
  if (!changes_.empty() || locked_since_) store_.commit(changes_);
  changes_.clear();
  points_ = 0;
  due_ = kNever;
  locked_since_.reset();
}

void WriteBatch::note_locked(Seconds now) {
  locked_since_ = locked_since_.value_or(now);
  retry_at_ = now + std::clamp((now - *locked_since_) / 4, 0.002, 0.25);
}

bool WriteBatch::is_overfull() const {
  return points_ > kMostPointsKept;
}

}  // namespace winnow::driver
