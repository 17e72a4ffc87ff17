// Each command has a struct, which the command line fills in, and a function that carries it out.
// The function returns the exit code, or throws an Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/function.h"
#include "run/options.h"
#include "terminal/rows.h"

namespace winnow::cli {

struct Run : run::Options {};

struct Plan : run::Options {
  bool json = false;
};

struct Confirm {
  run::SweepName sweep;
  run::Options options;
  std::optional<std::int64_t> top;
  std::optional<std::int64_t> repeats;
};

struct Init {
  std::string file = "sweep.toml";
};

struct Import {
  run::Source source;
  bool results = false;
};

struct Export {
  run::SweepName sweep;
  std::string tensorboard;
  std::optional<std::string> where;
};

struct Call {
  protocol::Function function{.python = std::string(config::kDefaultPython)};
  std::optional<std::string> params;  // This is a JSON object.
};

struct Nodes {
  run::Source source;
  bool json = false;
};

struct Compare {
  std::vector<std::string> sweeps;
  bool json = false;
};

struct Report {
  std::vector<std::string> sweeps;
  std::optional<std::string> file;
};

struct Status {
  run::SweepName sweep;
  bool watch = false;
  bool json = false;
};

struct Trials {
  run::SweepName sweep;
  store::Selection selection;
  terminal::RowFormat format = terminal::RowFormat::kTable;
};

enum class BestFormat : std::uint8_t { kTable, kJson, kToml, kArgs, kHydra, kDir };

struct Best {
  run::SweepName sweep;
  std::optional<std::int64_t> top;
  BestFormat format = BestFormat::kTable;
  std::optional<std::string> require;
  bool importance = false;
  bool all = false;
};

struct Show {
  run::SweepName sweep;
  TrialId trial;
  bool json = false;
};

struct Logs {
  run::SweepName sweep;
  TrialId trial;
  std::optional<std::int64_t> attempt;
  std::int64_t rank = 0;
  bool follow = false;
};

struct Sql {
  run::SweepName sweep;
  std::string query;
  terminal::RowFormat format = terminal::RowFormat::kTable;
};

struct Stop {
  run::SweepName sweep;
  bool drain = false;
  std::optional<std::int64_t> trial;
};

struct Wait {
  run::SweepName sweep;
  std::optional<Seconds> timeout;
};

struct Apply : run::Options {};

struct Add {
  std::vector<std::string> words;  // The first may name the sweep, and the others are NAME=VALUE.
};

struct Discard {
  run::SweepName sweep;
  std::string where;
};

struct Clean {
  run::SweepName sweep;
  std::int64_t keep_best = 0;
};

struct Checkout {
  run::SweepName sweep;
  TrialId trial;
  std::string folder;
  std::vector<std::string> command;
};

/// Prints fixed text, such as the help or the version.
struct Print {
  std::string text;
};

using Command = std::variant<Print, Run, Plan, Confirm, Init, Import, Call, Nodes, Status, Trials,
                             Best, Show, Logs, Sql, Report, Stop, Wait, Apply, Add, Discard, Clean,
                             Checkout, Export, Compare>;

/// `words` leaves out the program's name. Throws InputError.
Command parse_command_line(std::vector<std::string> words);

int execute(const Run& run);
int execute(const Plan& plan);
int execute(const Confirm& confirm);
int execute(const Init& init);
int execute(const Import& import);
int execute(const Export& options);
int execute(const Call& call);
int execute(const Nodes& nodes);
int execute(const Status& status);
int execute(const Trials& trials);
int execute(const Best& best);
int execute(const Show& show);
int execute(const Logs& logs);
int execute(const Sql& sql);
int execute(const Report& options);
int execute(const Compare& compare);
int execute(const Stop& stop);
int execute(const Wait& wait);
int execute(const Apply& apply);
int execute(const Add& add);
int execute(const Discard& discard);
int execute(const Clean& clean);
int execute(const Checkout& checkout);

}  // namespace winnow::cli

template <>
inline constexpr auto winnow::kNames<winnow::cli::BestFormat> =
    std::to_array<std::string_view>({"table", "json", "toml", "args", "hydra", "dir"});
