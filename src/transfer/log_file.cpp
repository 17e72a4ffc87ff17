#include "transfer/log_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"

namespace winnow::transfer {

bool LogFile::write(std::string_view bytes) {
  if (!file_) file_ = os::create_file(path_);
  if (!file_) return false;
  while (!bytes.empty()) {
    if (size_ == limit_ && !drop_middle()) return false;
    const std::string_view piece = bytes.substr(0, static_cast<std::size_t>(limit_ - size_));
    if (!os::write_at(file_, size_, piece)) return false;
    size_ += std::ssize(piece);
    written_ += std::ssize(piece);
    bytes.remove_prefix(piece.size());
  }
  return true;
}

bool LogFile::drop_middle() {
  constexpr Bytes kPiece = 256 * kKiB;
  const Bytes head = limit_ / 2;
  const Bytes tail = limit_ / 4;
  const std::string gap = fmt::format("\n{}{} here; see limits.log_size]\n", kGapMark,
                                      count_of(written_ - head - tail, "byte"));
  if (!os::write_at(file_, head, gap)) return false;
  size_ = head + std::ssize(gap);
  for (Bytes from = limit_ - tail; from < limit_; from += kPiece) {
    const std::string piece = os::read_at(file_, from, std::min(kPiece, limit_ - from));
    if (!os::write_at(file_, size_, piece)) return false;
    size_ += std::ssize(piece);
  }
  return os::truncate_file(file_, size_);
}

}  // namespace winnow::transfer
