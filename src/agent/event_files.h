// Follows a trial's TensorBoard event files, and gives the scalars that the sweep names.
//
// A scalar's name is its tag, or its folder's name, a slash and its tag. Only the metrics of the
// rules are read, so memory is bounded whatever the files hold.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/messages.h"
#include "tensorboard/records.h"
#include "tensorboard/scalars.h"

namespace winnow::agent {

bool is_event_file(const std::string& path);
/// Returns the event files in and below a folder. It follows no link in there.
std::vector<std::string> find_event_files(const std::string& folder);
/// Returns the second at which its name says that the file was begun, or 0.
Seconds start_of_event_file(const std::string& path);

class EventFiles {
 public:
  EventFiles(const protocol::MetricRules& rules, LineKind kind);

  void add(const std::string& path);
  /// Reads on until about `most` readings wait to be taken. Returns whether it got to the end.
  bool read(std::size_t most);
  /// Reads the rest, and notes a file that ends in the middle of a record.
  void finish();

  std::vector<protocol::Reading> take();
  /// Returns whether the first objective has had two points.
  [[nodiscard]] bool has_curve() const { return objective_points_ > 1; }
  [[nodiscard]] bool has_objective() const { return objective_points_ > 0; }
  /// Says what could not be read, of the files that may hold an objective.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// Says which objective has its tag in two folders, and how to name one.
  [[nodiscard]] const std::string& ambiguity() const { return ambiguity_; }
  /// Returns the first few tags, for a message.
  [[nodiscard]] const std::set<std::string>& tags() const { return tags_; }

 private:
  struct Series {
    std::optional<std::string> folder;  // Its first point was there.
    std::optional<std::int64_t> last_step;
  };

  bool read_file(const std::string& path, tensorboard::RecordReader& reader, std::size_t most);
  void add_scalar(const std::string& folder, const tensorboard::Scalar& scalar);
  void add_point(const std::string& name, const std::string& folder,
                 const tensorboard::Scalar& scalar);
  void count_by_tag(const tensorboard::Scalar& scalar);
  void release_uncounted();
  void note_problem(const std::string& path, const std::string& text);

  std::vector<std::string> objectives_;
  std::string step_tag_;
  LineKind kind_;
  std::map<std::string, Series> series_;
  std::map<std::string, tensorboard::RecordReader> files_;
  std::vector<protocol::Reading> readings_;
  // The scalar that counts progress may come after the others of its step, which wait for it.
  std::vector<protocol::Reading> uncounted_;
  std::optional<std::int64_t> current_step_;
  std::optional<double> count_;
  bool is_counted_ = false;
  std::size_t objective_points_ = 0;
  std::set<std::string> tags_;
  std::string problem_;
  std::string ambiguity_;
};

}  // namespace winnow::agent
