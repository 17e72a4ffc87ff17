// Turns what an attempt prints into readings. Its memory is bounded whatever that is, as long as
// `take_messages` is called.
//
// A line that ends in CR, or moves the cursor back up, is a progress bar that will be drawn again.
// Its values are held, and become readings only if the line is then left standing, the step moves
// on, or the output ends without a later value. The running mean of a validation pass is held
// likewise, until the pass is over.
#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/heading.h"
#include "metrics/line_splitter.h"
#include "metrics/marked_values.h"
#include "metrics/notices.h"
#include "metrics/running_mean.h"
#include "metrics/scanner.h"
#include "metrics/table.h"

namespace winnow::metrics {

class Reader {
 public:
  static constexpr std::size_t kStreams = 2;
  /// Raise this when some output would read differently. A resumed sweep then reads its logs again.
  static constexpr std::int64_t kVersion = 1;

  using Message = std::variant<protocol::Reported, protocol::MetricExample, protocol::Warning>;

  Reader(AttemptId attempt, const protocol::MetricRules& rules);

  /// Each stream has lines of its own, so a progress bar on one cannot break a report on the other.
  void feed(std::size_t stream, std::string_view bytes);
  /// Reads any last line that lacks its ending, and what is still held.
  void finish();
  /// A fallback reading is dropped if the output has its metric. `source` says where such ones come
  /// from, for the user.
  void add_from_file(std::vector<protocol::Reading> readings, bool is_judged,
                     const std::string& source = "");
  /// Takes what a Hydra app returned for the objectives that are missing, or that were printed only
  /// as part of its settings. Call it last.
  void add_returned();

  /// Returns the reports and warnings since the last call.
  std::vector<Message> take_messages();
  [[nodiscard]] bool lacks_an_objective() const { return !missing_objectives_.empty(); }
  /// Returns whether the output itself has given every objective a value.
  [[nodiscard]] bool has_printed_objectives() const;
  [[nodiscard]] const Notices& notices() const { return notices_; }
  /// Returns whether values were scraped, but never the step that was to count them.
  [[nodiscard]] bool lacks_the_step() const;

 private:
  struct Metric {
    LineKind kind = LineKind::kTraining;  // Values of a lower kind are skipped.
    std::optional<double> held{};
    std::optional<std::int64_t> batch{};  // The held value is a mean up to this batch only.
    RunningMean mean{};
    std::int64_t values = 0;  // This many values of its kind have come.
    double last = 0;
    bool has_had_named_value = false;
    bool has_had_training = false;
    int summaries = 0;
    std::optional<std::int64_t> only_heading{};  // All values so far stood under this heading.
    /// This value of a lower kind counts after all if the output ends without another.
    std::optional<double> closing{};
    std::vector<std::string> settings{};  // An example has been sent for each of these.
    std::optional<protocol::MetricExample> pending_example{};
  };
  struct Stream {
    LineSplitter lines;
    HeadingTracker heading;
    MarkedColumns columns;
    std::vector<Match> matches;  // These are on the line that the cursor is in.
    bool in_bar = false;
    std::size_t peeked = 0;  // The unfinished line was last read at this length.
  };

  void read_line(Stream& stream, const Line& line, bool may_have_tag = true);
  bool read_tagged(const Line& line, bool may_have_tag);
  void add_reports(std::vector<protocol::Reading> readings);
  [[nodiscard]] std::size_t index_of(const std::string& name) const;
  [[nodiscard]] bool has_own_value(const std::string& name) const;
  void scrape(Stream& stream, std::string_view text);
  void scrape_plain(Stream& stream, std::string_view text);
  /// Returns whether the name is a metric that no `winnow:` line has reported.
  [[nodiscard]] bool should_scrape(std::size_t name) const;
  void read_table(Stream& stream, std::string_view text);
  void read_lone_row(const Stream& stream);
  void mark_by_earlier_lines(const Stream& stream, Match& match, std::string_view text) const;
  void warn_of_number(const std::string& name, std::string_view text);
  void hold(const Stream& stream, const Match& match, std::string_view text);
  static void note_lower_kind(const Stream& stream, Metric& metric, const Match& match);
  void note_example(const Stream& stream, const Match& match, std::string_view text);
  void release(std::size_t name);
  void release_all();
  void add(protocol::Reading reading);
  void end_batch();

  AttemptId attempt_;
  Scanner scanner_;
  TableReader table_;
  std::vector<Metric> metrics_;  // These follow the scanner's names, less a step that is no metric.
  std::vector<std::string> objectives_;
  std::vector<std::string> missing_objectives_;
  std::set<std::string> fallback_names_;  // An example has been sent for each of these.
  Notices notices_;
  std::optional<double> step_;
  std::array<Stream, kStreams> streams_;
  bool is_judged_ = true;
  bool warned_of_line_ = false;
  bool warned_of_number_ = false;
  std::vector<protocol::Reading> readings_;
  std::vector<Message> messages_;
};

}  // namespace winnow::metrics
