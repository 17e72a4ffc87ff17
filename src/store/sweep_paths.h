// The files of a sweep directory. Those of single trials are named in model/records.h.
#pragma once

#include <string>

namespace winnow::store {

struct SweepPaths {
  std::string folder;  // It is absolute.

  [[nodiscard]] std::string database() const { return folder + "/sweep.db"; }
  [[nodiscard]] std::string code() const { return folder + "/code.db"; }
  [[nodiscard]] std::string ignore_file() const { return folder + "/.gitignore"; }
  [[nodiscard]] std::string run_log() const { return folder + "/winnow.log"; }
  [[nodiscard]] std::string logs() const { return folder + "/logs"; }
  [[nodiscard]] std::string trials() const { return folder + "/trials"; }
  [[nodiscard]] std::string driver_lock() const { return folder + "/driver.lock"; }
  [[nodiscard]] std::string trials_lock() const { return folder + "/trials.lock"; }

  // These are there only while a driver runs, or after it was killed.
  [[nodiscard]] std::string owner_file() const { return folder + "/driver.owner"; }
  [[nodiscard]] std::string allocations() const { return folder + "/driver.nodes"; }
  [[nodiscard]] std::string reserve() const { return folder + "/driver.reserve"; }
  [[nodiscard]] std::string requests() const { return folder + "/driver.requests"; }

  /// Returns whether winnow makes something of this name in a sweep directory.
  static bool owns(const std::string& name);
};

}  // namespace winnow::store
