// An event file is a series of records. Each is its length, a checksum of that, the content, and a
// checksum of the content.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

namespace winnow::tensorboard {

void append_record(std::string_view content, std::string& file);

/// Reads a file that may still be growing, in bounded memory.
class RecordReader {
 public:
  /// Returns up to `size` bytes of the file from `offset`.
  using ReadAt = std::function<std::string(Bytes offset, Bytes size)>;
  using Visit = std::function<void(std::string_view content, Bytes offset)>;

  /// Larger records hold images or graphs, and are skipped unread.
  static constexpr Bytes kLargestRecord = 4 * kMiB;

  /// Visits the next whole records of a file of this size, up to about a megabyte of them. Returns
  /// false if there was none.
  bool read_some(const ReadAt& read_at, Bytes file_size, const Visit& visit);

  [[nodiscard]] Bytes offset() const { return offset_; }
  /// Holds once a checksum is wrong. Nothing is read past that, and `offset` says where it is.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  Bytes offset_ = 0;
  bool is_damaged_ = false;
};

}  // namespace winnow::tensorboard
