// Looks after the files of finished trials: removes those that are not wanted, and says if the
// others will fill the disk or are all the same.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "config/sweep.h"
#include "os/background_executor.h"
#include "store/reader.h"

namespace winnow::run {

struct SetAside {
  std::string folder;
  std::int64_t trials = 0;
};

/// Moves the files of finished trials out of their folders, except those of the `best` first
/// configurations. Rendered templates stay, as `show` needs them. Throws StoreError or SystemError.
SetAside set_aside_files(store::Reader& reader, std::int64_t best, Seconds finished_by);
/// Removes all that was set aside, also by a run that was killed.
void remove_set_aside(const store::SweepPaths& paths);
Bytes size_of_folder(const std::string& folder);

class TrialFiles {
 public:
  using Notify = std::function<void(const std::string&)>;

  TrialFiles(os::Loop& loop, const config::Sweep& sweep, const store::SweepLock& lock,
             Notify notify);

  void on_progress(const Progress& progress);
  /// Call this once the driver has ended.
  void finish();

 private:
  void look(bool is_last);
  void inspect(store::Reader& reader);
  void forecast(Bytes each);

  os::Loop& loop_;
  const config::Sweep& sweep_;
  const store::SweepLock& lock_;
  Notify notify_;
  os::Timer look_;
  std::optional<os::BackgroundExecutor> remover_;
  std::optional<std::int64_t> finished_before_;
  std::int64_t finished_ = 0;
  std::int64_t inspected_at_ = 0;  // This many had finished in this run at the last inspection.
  std::int64_t to_come_ = 0;
  Seconds last_end_at_ = 0;
  Seconds pause_ = 0;
  bool has_forecast_ = false;
  bool has_named_copies_ = false;
};

}  // namespace winnow::run
