#include "driver/write_batch.h"

#include <algorithm>

namespace winnow::driver {
namespace {

constexpr Seconds kReportsCanWait = 0.2;
constexpr std::size_t kLargestBatch = 10'000;  // It takes about 10 ms, while other trials wait.
constexpr std::size_t kMostPointsKept = 400'000;

}  // namespace

void WriteBatch::add(Change change) {
  changes_.push_back(std::move(change));
  due_ = 0;
}

void WriteBatch::expect(std::size_t points, Seconds now) {
  points_ += points;
  due_ = points_ >= kLargestBatch ? 0 : std::min(due_, now + kReportsCanWait);
}

void WriteBatch::commit() {
  if (!changes_.empty() || is_locked()) store_.commit(changes_);
  changes_.clear();
  points_ = 0;
  due_ = kNever;
  if (is_locked()) state_ = StoreState::kWritable;
}

void WriteBatch::on_locked(Seconds now) {
  if (state_ == StoreState::kWritable) {
    state_ = StoreState::kLocked;
    locked_since_ = now;
  }
  retry_at_ = now + std::clamp((now - locked_since_) / 4, 0.002, 0.25);
}

void WriteBatch::on_error(const StoreError& error) {
  const bool is_full = dynamic_cast<const DiskFull*>(&error) != nullptr;
  state_ = is_full ? StoreState::kFull : StoreState::kFailed;
}

Seconds WriteBatch::due() const {
  if (has_failed()) return kNever;
  return is_locked() ? retry_at_ : due_;
}

bool WriteBatch::is_overfull() const {
  return points_ > kMostPointsKept;
}

}  // namespace winnow::driver
