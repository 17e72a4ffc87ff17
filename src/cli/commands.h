// One struct for each command, as the command line gives it, and the function that carries it out.
// Each returns the exit code, or throws an Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/flags.h"
#include "config/function.h"
#include "report/rows.h"
#include "store/carryover.h"

namespace winnow::cli {

/// Where a sweep's definition comes from.
struct Source {
  std::optional<std::string> file;
  std::optional<std::string> pool_file;
  std::optional<std::string> directory;
  config::Flags flags;
};

/// What to do with what is already in the sweep directory.
struct Resuming {
  bool retry_failed = false;
  std::optional<store::Accept> accept;
  bool fresh = false;
};

/// A sweep file, its directory or its database. Nothing for the only one in the current folder.
using SweepName = std::optional<std::string>;

struct Run {
  Source source;
  Resuming resuming;
  bool quiet = false;
};

struct Plan : Run {
  bool json = false;
};

struct Init {
  std::string file = "sweep.toml";
};

struct Import {
  Source source;
};

struct Call {
  protocol::Function function{.python = std::string(config::kDefaultPython)};
  std::optional<std::string> params;  // JSON
};

struct Nodes {
  Source source;
  bool json = false;
};

struct Report {
  SweepName sweep;
  std::optional<std::string> file;
};

struct Status {
  SweepName sweep;
  bool watch = false;
  bool json = false;
};

struct Trials {
  SweepName sweep;
  store::Selection selection;
  report::RowFormat format = report::RowFormat::kTable;
};

enum class BestFormat : std::uint8_t { kTable, kJson, kToml, kArgs };

struct Best {
  SweepName sweep;
  std::optional<std::int64_t> top;
  BestFormat format = BestFormat::kTable;
  std::optional<std::string> require;
  bool importance = false;
  bool all = false;
};

struct Show {
  SweepName sweep;
  TrialId trial;
  bool json = false;
};

struct Logs {
  SweepName sweep;
  TrialId trial;
  std::optional<std::int64_t> attempt;
  std::int64_t rank = 0;
  bool follow = false;
};

struct Sql {
  SweepName sweep;
  std::string query;
  report::RowFormat format = report::RowFormat::kTable;
};

struct Stop {
  SweepName sweep;
  bool drain = false;
  std::optional<std::int64_t> trial;
};

struct Discard {
  SweepName sweep;
  std::string where;
};

/// Help, or the version.
struct Print {
  std::string text;
};

using Command = std::variant<Print, Run, Plan, Init, Import, Call, Nodes, Status, Trials, Best,
                             Show, Logs, Sql, Report, Stop, Discard>;

/// `words` leaves out the program's name. Throws InputError.
Command parse_command_line(std::vector<std::string> words);

int execute(const Run& run);
int execute(const Plan& plan);
int execute(const Init& init);
int execute(const Import& import);
int execute(const Call& call);
int execute(const Nodes& nodes);
int execute(const Status& status);
int execute(const Trials& trials);
int execute(const Best& best);
int execute(const Show& show);
int execute(const Logs& logs);
int execute(const Sql& sql);
int execute(const Report& options);
int execute(const Stop& stop);
int execute(const Discard& discard);

}  // namespace winnow::cli

template <>
inline constexpr auto winnow::kNames<winnow::cli::BestFormat> =
    std::to_array<std::string_view>({"table", "json", "toml", "args"});
template <>
inline constexpr auto winnow::kNames<winnow::store::Accept> =
    std::to_array<std::string_view>({"keep", "discard"});
