// Reads an attempt's metrics from files while it runs: those that `metrics.file` names, or else the
// event files that it writes, for as long as its output lacks an objective.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/event_files.h"
#include "metrics/growing_file.h"
#include "metrics/reader.h"

namespace winnow::agent {

class MetricFiles {
 public:
  struct Attempt {
    std::vector<std::string> own_folders{};  // No other trial writes there.
    Seconds started_at = 0;
    bool starts_over = true;
    /// One that has ended long ago owns the files that last changed between these times.
    std::optional<std::pair<Seconds, Seconds>> wrote_within{};
    std::string original{};  // For such a one, this is the project's own copy of the file.
  };

  /// This says what was wrong with the files.
  struct Findings {
    bool was_read = false;
    std::string problem{};
    bool may_lack_reports = false;
    std::string ambiguity{};
  };

  /// The rules' file must be an absolute path. The rules must outlive this.
  MetricFiles(const protocol::MetricRules& rules, Attempt attempt);

  /// Returns when `poll` should next be called.
  [[nodiscard]] Seconds due(const metrics::Reader& reader) const;
  void poll(metrics::Reader& reader);
  /// Unless the attempt `ran_to_end`, it may have been stopped in the middle of a write.
  Findings finish(metrics::Reader& reader, bool ran_to_end);

 private:
  struct Listing {
    std::vector<std::string> texts;
    std::vector<std::string> events;
  };

  [[nodiscard]] bool wants_events(const metrics::Reader& reader) const;
  [[nodiscard]] bool is_own(const std::string& path) const;
  [[nodiscard]] Listing list_named() const;
  /// Adds the event files that are new, and returns the attempt's files of text.
  std::vector<std::string> look_for_files(const metrics::Reader& reader);
  [[nodiscard]] metrics::Reports parse_text(const std::string& path, bool is_whole);
  /// Of several files, only one may have the objective.
  [[nodiscard]] metrics::Reports parse_texts(const std::vector<std::string>& paths, bool is_whole);
  Findings finish_events(metrics::Reader& reader, bool ran_to_end);
  Findings finish_texts(const std::vector<std::string>& paths, metrics::Reader& reader,
                        bool ran_to_end);

  const protocol::MetricRules& rules_;
  Attempt attempt_;
  Seconds due_;
  std::optional<EventFiles> events_;
  bool follows_events_ = false;
  std::map<std::string, std::string> stale_;  // Each file had this version before the attempt.
  std::string before_;                        // The only stale file had this content.
  std::string parsed_version_;
  std::optional<metrics::GrowingFile> growing_;
};

}  // namespace winnow::agent
