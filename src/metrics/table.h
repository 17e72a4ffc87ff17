// Reads values from the rows of a table whose header row has their names.
//
// Cells are separated by bars, by commas or by spaces. A header lasts until another one comes. A
// header that could also be a sentence lasts only while rows follow it directly.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metrics/scanner.h"

namespace winnow::metrics {

class TableReader {
 public:
  [[nodiscard]] bool is_open() const { return !headers_.empty(); }

  /// Call this for each line that has a name without a value, and each line while it is open. If
  /// the line is a row, its values are added to `matches`.
  void read(std::string_view line, const Scanner& scanner, std::vector<Match>& matches);

  /// A row that starts with a name, such as a model's, counts only if it is its table's only one.
  struct LoneRow {
    std::string line;
    std::vector<Match> matches;
  };
  /// A lone row is known once another line has been read, or the table has been closed.
  std::optional<LoneRow> take_lone_row() { return std::exchange(lone_row_, std::nullopt); }
  void end_rows();

  enum class Separator : std::uint8_t { kBars, kCommas, kWideGaps, kSpaces };

  struct Cell {
    std::string text;
    std::size_t start = 0;
  };

 private:
  struct Column {
    std::size_t position = 0;
    std::size_t name = 0;
    LineKind kind = LineKind::kUnmarked;
  };

  /// Holds one way to split the header row.
  struct Header {
    std::vector<Cell> cells;
    std::vector<Column> columns;
  };

  bool read_header(std::string_view line, const Scanner& scanner, std::vector<Match>& matches);
  bool read_body(std::string_view line, std::vector<Match>& matches);
  /// Returns a cell for each of the header's, or nothing if the line does not fit it.
  [[nodiscard]] std::vector<Cell> align_to_header(const std::vector<Cell>& cells,
                                                  const Header& header, bool exactly) const;
  bool read_row(std::string_view line, const std::vector<Cell>& row, const Header& header,
                std::vector<Match>& matches);
  static void add_values(const std::vector<Cell>& row, const Header& header,
                         std::optional<LineKind> marked, std::vector<Match>& matches);

  std::vector<Header> headers_;
  Separator separator_ = Separator::kSpaces;
  bool is_unbroken_ = false;  // Only rows have come since the header.
  bool has_total_ = false;
  bool has_decimals_ = false;
  std::int64_t rows_ = 0;
  std::optional<LoneRow> first_row_;  // This row has a name, and no other row has come yet.
  std::optional<LoneRow> lone_row_;
};

}  // namespace winnow::metrics
