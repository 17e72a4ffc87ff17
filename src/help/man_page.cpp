#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "help/command_spec.h"

namespace winnow::help {
namespace {

// Dashes and quotes are escaped so that text copied from the page works in a shell.
std::string escape_roff(std::string_view text) {
  const std::string plain = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  return replace_all(plain, "'", "\\(aq");
}

std::string entry(const std::string& heading, std::string_view help) {
  return fmt::format(".TP\n{}\n\\&{}.\n", heading, escape_roff(help));
}

std::string italic(const Operand& operand) {
  return "\\fI" + escape_roff(operand.name) + "\\fR";
}

std::string describe(const Flag& flag) {
  std::string heading = flag.letter.empty() ? "" : "\\fB\\-" + flag.letter + "\\fR, ";
  heading += "\\fB" + escape_roff("--" + flag.word) + "\\fR";
  if (!flag.operand.name.empty()) heading += " " + italic(flag.operand);
  return entry(heading, flag.help);
}

std::string describe(const CommandSpec& command) {
  std::string synopsis = command.flags.empty() ? "" : " [\\fIFLAG\\fR...]";
  std::string entries;
  for (const Argument& argument : command.arguments) {
    const std::string name = italic(argument.operand);
    synopsis += argument.is_required ? " " + name : " [" + name + "]";
    entries += entry(name, argument.help);
  }
  if (command.takes_command) synopsis += R"( [\fB\-\-\fR \fICMD\fR...])";
  for (const Flag& flag : command.flags) entries += describe(flag);
  return fmt::format(".SS {0}\n\\fBwinnow {0}\\fR{1}\n.PP\n{2}. For example:\n.IP\n{3}\n{4}",
                     command.name, synopsis, escape_roff(command.help),
                     escape_roff(command.example), entries);
}

std::string describe_exit_codes() {
  const auto code = [](int number, std::string_view meaning) {
    return entry(std::to_string(number), meaning);
  };
  return code(kExitFinished, "The sweep finished, or the command did its work") +
         code(kExitGaveUp, "The sweep gave up or has no completed trial, or a check failed") +
         code(kExitBadInput, "A bad command line or sweep file. Nothing ran") +
         code(kExitStore, "The store cannot be used. Committed results are intact") +
         code(kExitBusy, "Another driver is running this sweep") +
         code(kExitBug, "A bug in winnow") +
         code(kExitPaused, "Stopped by its time limit or by winnow stop. Run again to go on") +
         entry(fmt::format("{}+N", kExitSignal), "Stopped by signal N. Run again to go on");
}

}  // namespace

std::string man_page(const ProgramSpec& program) {
  std::string commands;
  for (const CommandSpec& command : program.commands) commands += describe(command);
  return fmt::format(R"(.TH WINNOW 1 "" "winnow {}"
.nh
.ad l
.SH NAME
winnow \- run hyperparameter sweeps
.SH SYNOPSIS
\fBwinnow\fR \fICOMMAND\fR [\fIFLAG\fR...] [\fIARGUMENT\fR...]
.br
\fBwinnow\fR [\fICOMMAND\fR] \fB\-\-help\fR
.br
\fBwinnow \-\-version\fR
.SH DESCRIPTION
{}
Data goes to standard output, and everything else to standard error.
.SH COMMANDS
{}.SH EXIT STATUS
{}.SH FILES
.TP
\fINAME\fB.winnow/\fR
A sweep's directory: the SQLite database \fBsweep.db\fR, each trial's folder in \fBtrials/\fR, and
its output in \fBlogs/\fR.
.SH SEE ALSO
The manual, which covers sweep files, metrics, searching, clusters and the database, starts at
\fBshare/doc/winnow/README.md\fR under the prefix where winnow is installed, such as \fB/usr\fR.
)",
                     program.version, escape_roff(program.help), commands, describe_exit_codes());
}

}  // namespace winnow::help
