#include "terminal/rows.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "os/host.h"
#include "terminal/format.h"

namespace winnow::terminal {
namespace {

// The first rows set the widths of the columns.
class TableWriter final : public RowWriter {
 public:
  explicit TableWriter(Output& out) : out_(out) {}

  void start(const std::vector<std::string>& columns) override {
    widths_.resize(columns.size());
    has_text_.resize(columns.size());
    std::vector<std::string>& header = buffered_.emplace_back();
    for (const std::string& name : columns) header.push_back(printable(name));
  }

  void add(const List& row) override {
    std::vector<std::string>& cells = buffered_.emplace_back();
    for (const Value& value : row) {
      if (!measured_ && !value.is_null() && !value.number()) has_text_[cells.size()] = true;
      cells.push_back(value.is_null() ? "-" : readable(value));
    }
    if (buffered_.size() == kRowsMeasured) finish();
  }

  void finish() override {
    for (std::size_t row = 0; !measured_ && row < buffered_.size(); ++row) {
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        widths_[i] = std::max(widths_[i], os::display_width(buffered_[row][i]));
      }
    }
    measured_ = true;
    for (const auto& cells : std::exchange(buffered_, {})) write(cells);
  }

 private:
  static constexpr std::size_t kRowsMeasured = 10'000;

  void write(const std::vector<std::string>& cells) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string gap(widths_[i] - std::min(widths_[i], os::display_width(cells[i])), ' ');
      line.append(i > 0 ? "  " : "").append(has_text_[i] ? cells[i] + gap : gap + cells[i]);
    }
    out_.line(line.erase(line.find_last_not_of(' ') + 1));
  }

  Output& out_;
  std::vector<std::vector<std::string>> buffered_;
  std::vector<std::size_t> widths_;
  std::vector<bool> has_text_;
  bool measured_ = false;
};

// The output follows RFC 4180.
class CsvWriter final : public RowWriter {
 public:
  explicit CsvWriter(Output& out) : out_(out), for_terminal_(out.is_terminal()) {}

  void start(const std::vector<std::string>& columns) override {
    add(List(columns.begin(), columns.end()));
  }

  void add(const List& row) override {
    std::string line;
    for (const Value& value : row) {
      if (&value != row.data()) line += ',';
      if (!value.is_null()) line += field(value);
    }
    out_.write((line.empty() ? "\"\"" : line) + "\r\n");  // Readers skip a blank line.
  }

 private:
  [[nodiscard]] std::string field(const Value& value) const {
    std::string text = to_text(value);
    if (value.number()) return text;
    if (for_terminal_) text = printable(text);
    // A spreadsheet would run such text as a formula.
    constexpr std::string_view kFormulaStarts = "=+-@\t\r";
    const std::size_t first = text.find_first_not_of(" \n");
    if (first != std::string::npos && kFormulaStarts.find(text[first]) != std::string_view::npos) {
      text.insert(0, "'");
    }
    if (!text.empty() && text.find_first_of(",\"\r\n") == std::string::npos) return text;
    return '"' + replace_all(text, "\"", "\"\"") + '"';
  }

  Output& out_;
  bool for_terminal_;
};

class JsonWriter final : public RowWriter {
 public:
  JsonWriter(Output& out, bool as_lines) : out_(out), as_lines_(as_lines) {}

  void start(const std::vector<std::string>& columns) override {
    for (std::string name : columns) {
      // A join can give two columns one name, and readers would keep only one.
      const std::string given = name;
      for (int copy = 2; find(object_, name) != nullptr; ++copy) {
        name = given + ":" + std::to_string(copy);
      }
      object_.emplace_back(std::move(name), Value());
    }
  }

  void add(const List& row) override {
    for (std::size_t i = 0; i < row.size(); ++i) object_[i].second = row[i];
    if (as_lines_) {
      out_.line(to_json(object_));
    } else {
      out_.write((std::exchange(empty_, false) ? "[\n" : ",\n") + to_json(object_));
    }
  }

  void finish() override {
    if (!as_lines_) out_.line(empty_ ? "[]" : "\n]");
  }

 private:
  Output& out_;
  bool as_lines_;
  bool empty_ = true;
  Table object_;
};

}  // namespace

std::unique_ptr<RowWriter> make_row_writer(RowFormat format, Output& out) {
  if (format == RowFormat::kTable) return std::make_unique<TableWriter>(out);
  if (format == RowFormat::kCsv) return std::make_unique<CsvWriter>(out);
  return std::make_unique<JsonWriter>(out, format == RowFormat::kJsonl);
}

}  // namespace winnow::terminal
