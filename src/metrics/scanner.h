// Finds the values of given names in one line of a trial's output.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/simd_block.h"
#include "protocol/messages.h"

namespace re2 {
class RE2;
}

namespace winnow::metrics {

struct Match {
  std::size_t name = 0;         // This is a position in the scanner's names.
  std::optional<double> value;  // This is empty if the text cannot be taken for a number.
  std::string_view word{};      // This word comes just before the name, and may qualify it.
  LineKind kind = LineKind::kUnmarked;
  std::optional<double> bracketed{};
  bool in_side_table = false;     // Its table has no column that counts progress.
  std::size_t end = 0;            // The name ends here in the line.
  bool is_under_heading = false;  // A heading gave it its kind.
};

/// Keeps one match for each name of a line. Of several, that of the highest kind counts, and then
/// the last, unless that has a word before it and an earlier one has not.
void add_match(std::vector<Match>& matches, const Match& match);

class Scanner {
 public:
  /// Names that have a pattern are read by that alone. Throws InputError, without a place, for a
  /// pattern that is not a regular expression with one group.
  explicit Scanner(const protocol::MetricRules& rules);

  /// Returns the names of the rules, and then the step's if that is another.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Returns the step's position among the names, or one past the end.
  [[nodiscard]] std::size_t step_index() const { return step_index_; }
  /// Returns whether the general rules read this name, and not a pattern.
  [[nodiscard]] bool is_general(std::size_t name) const {
    return std::ranges::count(general_, name) > 0;
  }
  /// Returns whether the words around this name decide the kind of its values.
  [[nodiscard]] bool takes_marks(std::size_t name) const { return takes_marks_[name]; }

  /// Sets `matches` to one for each name that the line has. The line must be free of escape
  /// sequences. Returns whether a name stands there without a value.
  bool scan(std::string_view line, std::vector<Match>& matches);
  /// Returns what `may_have_mark` said of the last line.
  [[nodiscard]] bool saw_mark() const { return saw_mark_; }

 private:
  void scan_generally(std::string_view line, std::vector<Match>& matches);
  /// Returns the length of the name that starts at `at`, or 0 if there is none.
  std::size_t match_at(std::string_view line, std::size_t at, std::vector<Match>& matches);
  /// Returns whether this name, which starts at `at`, has a value there.
  bool match_name(std::size_t name, std::string_view line, std::size_t at,
                  std::vector<Match>& matches);

  std::vector<std::string> names_;
  std::size_t step_index_;
  std::vector<bool> takes_marks_;
  bool saw_name_alone_ = false;
  bool looks_for_marks_ = false;
  bool saw_mark_ = false;
  std::vector<std::size_t> general_;  // These names have no pattern. The longest comes first.
  // Sixteen places are tested at once for two of each name's bytes.
  struct Probe {
    Block first;
    Block later;
    std::size_t apart;
  };
  std::vector<Probe> probes_;
  std::string padded_;  // A block may reach past the line's end in this copy of it.
  std::vector<std::pair<std::size_t, std::shared_ptr<re2::RE2>>> patterns_;
};

/// Returns the names that a scanner would find in this output, each once. Those with ":" or "="
/// come first, and then the latest.
std::vector<std::string> names_in(std::string_view output);

}  // namespace winnow::metrics
