// This maintains the columns of the `results` view. It is private to store/.
//
// Each is a real column of _config or _trial, not an extract of the JSON there: SQLite's own
// reading of a number can be off in the last digit, and JSON has no infinity.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/objective.h"
#include "model/records.h"
#include "store/database.h"

namespace winnow::store {

struct Column {
  std::int64_t id = 0;
  bool is_param = false;
  std::string name;   // This is the parameter's or metric's name.
  std::string label;  // The view calls the column this, and it never changes.
};

std::vector<Column> read_columns(Database& database);

/// Writes the rows that have such columns, and adds columns as new names appear. It must be made
/// anew after a rollback.
class Columns {
 public:
  /// The objectives' columns come first, and hold their reduced values.
  Columns(Database& database, std::span<const Objective> objectives);

  void declare(const std::vector<std::string>& params);
  void write_config(const TrialAdmitted& admitted);
  void write_metrics(const MetricsSummarized& summary);

 private:
  /// Returns false if the name has a column already, or if there is no room for one.
  bool add(bool is_param, const std::string& name);
  /// Returns the metric's position among the objectives, or their count if it is not one.
  [[nodiscard]] std::size_t objective_of(const std::string& metric) const;
  void replace_view();
  void compose_statements();

  Database& database_;
  std::span<const Objective> objectives_;
  std::vector<Column> columns_;
  std::string config_sql_;
  std::string metrics_sql_;
};

}  // namespace winnow::store
