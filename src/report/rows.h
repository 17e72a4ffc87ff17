// Rows as a table for people, or as CSV, JSON or JSON Lines with every number exact.
// Memory does not grow with the number of rows.
#pragma once

#include <cstdint>
#include <memory>

#include "base/names.h"
#include "report/output.h"
#include "store/reader.h"

namespace winnow::report {

enum class RowFormat : std::uint8_t { kTable, kCsv, kJson, kJsonl };

class RowWriter : public store::RowSink {
 public:
  /// After the last row.
  virtual void finish() {}
};

std::unique_ptr<RowWriter> make_row_writer(RowFormat format, Output& out);

}  // namespace winnow::report

template <>
inline constexpr auto winnow::kNames<winnow::report::RowFormat> =
    std::to_array<std::string_view>({"table", "csv", "json", "jsonl"});
