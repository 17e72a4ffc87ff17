#include "metrics/table.h"

#include <algorithm>

#include "base/text.h"
#include "metrics/marks.h"
#include "metrics/value_after.h"

namespace winnow::metrics {
namespace {

using Cell = TableReader::Cell;
using Separator = TableReader::Separator;

constexpr std::size_t kLongestLine = 4000;

// A progress bar may follow the cells, as in "mAP50: 40%|████".
std::string_view without_progress_bar(std::string_view line) {
  for (std::size_t at = 0; (at = line.find(": ", at)) != std::string_view::npos; ++at) {
    const std::size_t end = line.find_first_not_of(" 0123456789", at + 1);
    if (end != std::string_view::npos && line[end] == '%' && is_digit(line[end - 1]))
      return line.substr(0, at);
  }
  return line;
}

std::string with_plain_bars(std::string_view line) {
  return replace_all(replace_all(replace_all(line, "│", "|"), "┃", "|"), "║", "|");
}

Separator separator_of(std::string_view line) {
  if (line.find('|') != std::string_view::npos) return Separator::kBars;
  if (line.find('\t') != std::string_view::npos || trim(line).find("  ") != std::string_view::npos)
    return Separator::kWideGaps;
  return line.find(',') != std::string_view::npos ? Separator::kCommas : Separator::kSpaces;
}

std::vector<Cell> split_cells(std::string_view line, Separator separator) {
  std::vector<Cell> cells;
  if (separator == Separator::kBars || separator == Separator::kCommas) {
    for (const std::string_view cell : split(line, separator == Separator::kBars ? '|' : ','))
      cells.push_back({std::string(trim(cell))});
    return cells;
  }
  for (std::size_t at = 0; (at = line.find_first_not_of(" \t", at)) != std::string_view::npos;) {
    const std::size_t gap = line.find(separator == Separator::kWideGaps ? "  " : " ", at);
    const std::size_t end = std::min(gap, line.find('\t', at));
    cells.push_back({std::string(trim(line.substr(at, end - at))), at});
    at = end;
  }
  return cells;
}

bool is_letter(char c) {
  return is_word_char(c) && !is_digit(c);
}

// Times, sizes and counts such as "00:02", "6.61G" and "Epoch 3" are figures too.
bool is_figure(const std::string& text) {
  return !is_letter(text[0]) || leading_number(text) || lowercase(text).starts_with("epoch");
}

bool has_decimal(std::string_view line) {
  return line.find('.') != std::string_view::npos || line.find("nan") != std::string_view::npos;
}

// "Valid loss" is a column of `loss`, of the kind that its first word marks.
std::optional<LineKind> kind_of_column(std::string_view title, const std::string& name) {
  if (title == name) return LineKind::kUnmarked;
  if (title.ends_with(')') || title.ends_with(':')) title.remove_suffix(1);
  if (title == name || title.ends_with("(" + name)) return LineKind::kUnmarked;
  if (!title.ends_with(" " + name)) return std::nullopt;
  return kind_of_word(title.substr(0, title.size() - name.size() - 1));
}

}  // namespace

void TableReader::read(std::string_view line, const Scanner& scanner, std::vector<Match>& matches) {
  if (line.size() > kLongestLine) return;
  const std::string text = with_plain_bars(without_progress_bar(line));
  // A rule of dashes, or a bar that was erased, changes nothing.
  if (!line.empty() && is_blank_or_rule(text)) return;
  if (read_header(text, scanner, matches) || !is_open() || read_body(text, matches)) return;
  end_rows();
  is_unbroken_ = false;
  if (separator_ == Separator::kSpaces) headers_.clear();
}

void TableReader::end_rows() {
  if (first_row_) lone_row_ = std::exchange(first_row_, std::nullopt);
}

bool TableReader::read_body(std::string_view line, std::vector<Match>& matches) {
  // An array or a confusion matrix may have as many columns as the table before it.
  const bool is_array = trim(line).starts_with('[') && trim(line).ends_with(']');
  if (is_array || (has_decimals_ && !is_unbroken_ && !has_decimal(line))) return false;
  std::vector<std::vector<Cell>> splits{split_cells(line, separator_)};
  if (separator_ == Separator::kWideGaps)
    splits.insert(splits.begin(), split_cells(line, Separator::kSpaces));
  for (const bool exactly : {true, false}) {
    for (const std::vector<Cell>& cells : splits) {
      for (const Header& header : headers_) {
        const std::vector<Cell> row = align_to_header(cells, header, exactly);
        if (!row.empty() && read_row(line, row, header, matches)) return true;
      }
    }
  }
  return false;
}

bool TableReader::read_header(std::string_view line, const Scanner& scanner,
                              std::vector<Match>& matches) {
  const Separator separator = separator_of(line);
  std::vector<Header> headers{{split_cells(line, separator), {}}};
  if (separator == Separator::kWideGaps)
    headers.push_back({split_cells(line, Separator::kSpaces), {}});
  const auto is_number = [](const Cell& cell) { return leading_number(cell.text).has_value(); };
  const auto is_title = [](const Cell& cell) { return is_letter(cell.text[0]); };
  // A title such as "AP .75" has a number, and so has a line of names and values.
  const bool has_numbers = std::ranges::any_of(headers.back().cells, is_number);
  if (has_numbers) headers.resize(1);
  const std::vector<Cell>& cells = headers.back().cells;
  if (std::ranges::any_of(cells, is_number) || std::ranges::count_if(cells, is_title) < 2)
    return false;
  for (Header& header : headers) {
    for (std::size_t position = 0; position < header.cells.size(); ++position) {
      for (std::size_t name = 0; name < scanner.names().size(); ++name) {
        const auto kind = kind_of_column(header.cells[position].text, scanner.names()[name]);
        if (kind && scanner.is_general(name)) header.columns.push_back({position, name, *kind});
      }
    }
  }
  const bool is_clearly_header =
      !has_numbers && separator == separator_ && headers[0].cells.size() > 2 &&
      (separator == Separator::kBars || separator == Separator::kWideGaps);
  std::erase_if(headers, [](const Header& header) { return header.columns.empty(); });
  // A sentence that happens to have a name must not end a table that is plainly one.
  const bool is_weaker = is_open() && separator_ != Separator::kSpaces && separator != separator_ &&
                         (separator == Separator::kSpaces || separator == Separator::kCommas);
  if ((headers.empty() && !is_clearly_header) || is_weaker) return false;
  end_rows();
  headers_ = std::move(headers);
  for (const Header& header : headers_) {
    for (const Column& column : header.columns)
      std::erase_if(matches, [&](const Match& match) { return match.name == column.name; });
  }
  rows_ = 0;
  has_decimals_ = false;
  separator_ = separator;
  is_unbroken_ = true;
  has_total_ = false;
  return true;
}

std::vector<Cell> TableReader::align_to_header(const std::vector<Cell>& cells, const Header& header,
                                               bool exactly) const {
  const std::vector<Cell>& titles = header.cells;
  if (exactly) return cells.size() == titles.size() ? cells : std::vector<Cell>();
  if (separator_ != Separator::kWideGaps) return {};
  // The row has an index that the header has no title for, as pandas prints it.
  if (cells.size() == titles.size() + 1 && is_unbroken_ && is_digit(cells[0].text[0]))
    return {cells.begin() + 1, cells.end()};
  // Otherwise some cells are blank, and the others line up with an edge of their titles.
  std::vector<Cell> row(titles.size());
  for (const Cell& cell : cells) {
    const auto title = std::ranges::find_if(titles, [&](const Cell& one) {
      return one.start == cell.start ||
             one.start + one.text.size() == cell.start + cell.text.size();
    });
    if (title == titles.end()) return {};
    row[static_cast<std::size_t>(title - titles.begin())] = cell;
  }
  return row;
}

bool TableReader::read_row(std::string_view line, const std::vector<Cell>& row,
                           const Header& header, std::vector<Match>& matches) {
  std::optional<LineKind> marked;
  std::string label;
  int figures = 0;
  int words = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::string& text = row[i].text;
    if (text.empty() || text == header.cells[i].text) continue;  // A logger's prefix repeats.
    if (const auto kind = kind_of_word(text)) {
      marked = kind;
    } else if (is_figure(text)) {
      ++figures;
    } else if (figures + words++ == 0) {
      label = text;
    }
  }
  if (figures == 0 || words > (separator_ == Separator::kSpaces ? 0 : figures)) return false;
  // Rows with names are of classes or models, and no series. Only their total is the metric.
  const bool is_total = is_among(label, {"all", "total", "overall", "mean", "average", "avg"});
  has_total_ = has_total_ || is_total;
  has_decimals_ = has_decimals_ || has_decimal(line);
  first_row_.reset();
  ++rows_;
  if (is_total || (!has_total_ && label.empty())) {
    add_values(row, header, marked, matches);
  } else if (rows_ == 1 && words == 1) {
    add_values(row, header, marked, first_row_.emplace(LoneRow{std::string(line), {}}).matches);
  }
  return true;
}

void TableReader::add_values(const std::vector<Cell>& row, const Header& header,
                             std::optional<LineKind> marked, std::vector<Match>& matches) {
  const bool counts_progress = std::ranges::any_of(header.cells, [](const Cell& title) {
    return is_among(title.text, {"epoch", "step", "iter", "iteration", "round"});
  });
  for (const auto& [position, name, kind] : header.columns) {
    const Match match{.name = name,
                      .value = leading_number(row[position].text),
                      .kind = marked.value_or(kind),
                      .in_side_table = !counts_progress};
    if (match.value) add_match(matches, match);
  }
}

}  // namespace winnow::metrics
