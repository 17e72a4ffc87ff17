// These writers print rows as a table for people, or as CSV, JSON or JSON Lines with every number
// exact. Their memory does not grow with the number of rows.
#pragma once

#include <cstdint>
#include <memory>

#include "base/names.h"
#include "store/reader.h"
#include "terminal/output.h"

namespace winnow::terminal {

enum class RowFormat : std::uint8_t { kTable, kCsv, kJson, kJsonl };

class RowWriter : public store::RowSink {
 public:
  /// Call this after the last row.
  virtual void finish() {}
};

std::unique_ptr<RowWriter> make_row_writer(RowFormat format, Output& out);

}  // namespace winnow::terminal

template <>
inline constexpr auto winnow::kNames<winnow::terminal::RowFormat> =
    std::to_array<std::string_view>({"table", "csv", "json", "jsonl"});
