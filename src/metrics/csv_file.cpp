#include "metrics/csv_file.h"

#include <csv.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/number.h"
#include "base/text.h"

namespace winnow::metrics {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t kMostColumns = 10'000;
constexpr std::size_t kMostValues = 1'000'000;
constexpr std::size_t kLinesBeforeHeader = 50;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

// Calls `visit` with each row and the number of its last line. Returns false if a quote is open at
// the end.
bool for_each_row(std::string_view text, char separator,
                  const std::function<void(const Row&, std::size_t)>& visit) {
  struct State {
    Row cells;
    bool has_ended = false;
  } state;
  const auto on_cell = [](void* bytes, std::size_t size, void* data) {
    Row& cells = static_cast<State*>(data)->cells;
    if (cells.size() <= kMostColumns)
      cells.emplace_back(trim({static_cast<const char*>(bytes), size}));
  };
  const auto on_row = [](int, void* data) { static_cast<State*>(data)->has_ended = true; };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, 64 * kKiB);
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    csv_parse(&parser, line.data(), line.size(), on_cell, on_row, &state);
    if (!line.ends_with('\n')) csv_parse(&parser, "\n", 1, on_cell, on_row, &state);
    if (!state.has_ended) continue;
    if (!state.cells.empty()) visit(state.cells, number);
    state.cells.clear();
    state.has_ended = false;
    if (text.empty()) state.has_ended = true;
  }
  csv_free(&parser);
  return state.has_ended;
}

bool names_an_objective(const Row& row, const protocol::MetricRules& rules) {
  return std::ranges::find_first_of(row, rules.objectives, {}, lowercase, lowercase) != row.end();
}

struct Header {
  Row names;
  char separator = ',';
  std::size_t line = 0;
};

// Without an objective to go by, it is the first of the widest rows.
Header find_header(std::string_view text, const protocol::MetricRules& rules) {
  Header best;
  const auto merit = [&](const Row& row) {
    return std::pair(names_an_objective(row, rules),
                     std::ranges::count_if(row, [](const std::string& cell) {
                       return !cell.empty() && !is_digit(cell[0]) && !parse_float(cell);
                     }));
  };
  for (std::size_t number = 1; number <= kLinesBeforeHeader && !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    for (const char separator : {',', ';', '\t', '|'}) {
      for_each_row(line, separator, [&](const Row& row, std::size_t) {
        if (merit(row) > merit(best.names)) best = {row, separator, number};
      });
    }
    if (names_an_objective(best.names, rules)) break;
  }
  return best;
}

class CsvReader {
 public:
  CsvReader(std::string_view text, const protocol::MetricRules& rules)
      : text_(text), rules_(rules), header_(find_header(text, rules)) {
    // A comma is a decimal one if some number shows it, as 0,31 does and 1,234 does not.
    static const RE2 decimal(R"((^|[^\d.,])(0,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+)($|[^\d.,]))");
    for_each_row(text, header_.separator, [this](const Row& row, std::size_t) {
      has_decimal_commas_ =
          has_decimal_commas_ || std::ranges::any_of(row, [](const std::string& cell) {
            return cell.find(',') != std::string::npos && RE2::PartialMatch(cell, decimal) &&
                   parse_float(replace_all(cell, ",", "."));
          });
    });
  }

  Reports read() {
    if (!rules_.objectives.empty() && !names_an_objective(header_.names, rules_)) {
      header_.names.resize(std::min<std::size_t>(header_.names.size(), 20));
      return {{},
              fmt::format("it has no column {}, only {}{}", quote(rules_.objectives[0]),
                          printable(join(header_.names, ", ").substr(0, 400)),
                          suggest(rules_.objectives[0], header_.names))};
    }
    set_header(header_.names);
    for (std::size_t line = 0; line < header_.line; ++line) take_line(text_);
    const bool is_closed = for_each_row(text_, header_.separator, [this](auto& row, auto line) {
      if (reports_.readings.size() <= kMostValues) read_row(row, header_.line + line);
    });
    if (!is_closed && !text_.empty()) doubt("a quote is never closed");
    if (reports_.readings.size() > kMostValues)
      return {{}, "it has over " + count_of(kMostValues, "number"), true};
    return std::move(reports_);
  }

 private:
  void set_header(Row names) {
    header_.names = std::move(names);
    for (const std::string& objective : rules_.objectives) {
      const auto alike = std::ranges::find(header_.names, lowercase(objective), lowercase);
      if (alike != header_.names.end() && std::ranges::count(header_.names, objective) == 0)
        *alike = objective;
    }
    step_column_.reset();
    for (const std::string& wanted : {rules_.step, std::string("step"), std::string("epoch")}) {
      for (std::size_t i = 0; i < header_.names.size() && !step_column_ && !wanted.empty(); ++i) {
        if (lowercase(header_.names[i]) == lowercase(wanted)) step_column_ = i;
      }
    }
  }

  [[nodiscard]] std::optional<double> number_in(const std::string& cell) const {
    if (is_among(cell, {"true", "false"})) return is_among(cell, {"true"}) ? 1 : 0;
    // Digits in groups are not ambiguous where a decimal mark of the other kind follows them.
    static const RE2 with_point(R"([-+]?\d{1,3}([, \x{A0}\x{202F}']\d{3})+\.\d+)");
    static const RE2 with_comma(R"([-+]?\d{1,3}([. \x{A0}\x{202F}']\d{3})+,\d+)");
    static const RE2 all_but_point(R"([^-+\d.])");
    static const RE2 all_but_comma(R"([^-+\d,])");
    if (const auto plain = parse_float(cell)) return plain;
    std::string text = replace_all(cell, "−", "-");
    if (RE2::FullMatch(text, with_point)) RE2::GlobalReplace(&text, all_but_point, "");
    const bool is_grouped = RE2::FullMatch(text, with_comma);
    if (is_grouped) RE2::GlobalReplace(&text, all_but_comma, "");
    if (is_grouped || has_decimal_commas_) text = replace_all(text, ",", ".");
    if (text.ends_with('%')) text.pop_back();
    return parse_float(trim(text));
  }

  // Only a later row with the objective takes the doubt away.
  void doubt(std::string problem) {
    reports_.problem = std::move(problem);
    reports_.may_lack_last = true;
  }

  void read_row(const Row& row, std::size_t line) {
    const Row& names = header_.names;
    if (names_an_objective(row, rules_)) return set_header(row);  // A resumed run wrote it again.
    if (row[0].starts_with('#') || std::ranges::all_of(row, &std::string::empty)) return;
    const bool has_more = std::any_of(row.begin() + std::min(std::ssize(row), std::ssize(names)),
                                      row.end(), [](auto& cell) { return !cell.empty(); });
    const auto named = std::ranges::find_if_not(names.rbegin(), names.rend(), &std::string::empty);
    if (has_more || std::ssize(row) < names.rend() - named) {
      if (row.size() == 1 && !number_in(row[0])) return;
      return doubt(fmt::format("line {} has {}, and the header has {}", line,
                               count_of(std::ssize(row), "cell"), names.size()));
    }
    std::optional<double> step;
    if (step_column_ && !row[*step_column_].empty()) {
      step = number_in(row[*step_column_]);
      if (!step && is_among(row[*step_column_], {"total", "sum", "mean", "average"})) return;
      if (!std::isfinite(step.value_or(NAN))) step.reset();
    }
    for (std::size_t i = 0; i < std::min(row.size(), names.size()); ++i)
      read_cell(names[i], row[i], step, line);
  }

  void read_cell(const std::string& name, const std::string& cell, std::optional<double> step,
                 std::size_t line) {
    if (cell.empty() || name == "step" || !is_valid_name(name)) return;
    const bool is_objective = std::ranges::count(rules_.objectives, name) > 0;
    if (is_objective && std::ranges::count(header_.names, name) > 1) {
      doubt("two columns are named " + quote(name));
    } else if (const auto number = number_in(cell)) {
      reports_.readings.push_back({name, *number, step});
      if (is_objective && name == rules_.objectives[0]) reports_.may_lack_last = false;
    } else if (is_objective && !is_among(cell, {"na", "n/a", "-", "none", "null"})) {
      doubt(fmt::format(
          "on line {}, {} is {}, which is no number{}", line, quote(name), quote(cell),
          cell.find(',') != std::string::npos ? "; write it with only a decimal point" : ""));
    }
  }

  std::string_view text_;
  const protocol::MetricRules& rules_;
  Header header_;
  std::optional<std::size_t> step_column_;
  bool has_decimal_commas_ = false;
  Reports reports_;
};

}  // namespace

bool is_csv_name(std::string_view path) {
  const std::string lower = lowercase(path);
  return lower.ends_with(".csv") || lower.ends_with(".tsv");
}

Reports parse_csv(std::string_view text, const protocol::MetricRules& rules) {
  return CsvReader(text, rules).read();
}

}  // namespace winnow::metrics
