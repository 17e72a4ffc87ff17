// `winnow report` writes a sweep's results as one HTML file.
#include "base/text.h"
#include "cli/commands.h"
#include "html/document.h"
#include "html/report_json.h"
#include "os/disk.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "terminal/reproduce_command.h"

namespace winnow::cli {

int execute(const Report& options) {
  store::Reader reader(run::locate(options.sweep));
  const std::string file = options.file.value_or(reader.overview().metadata.name + "-report.html");
  if (file.empty()) throw InputError("--output needs a path");
  const std::string lower = lowercase(file);
  // Only the name is checked, because opening sweep.db to read it would drop SQLite's locks.
  if (file != "-" && os::file_size(file) > 0 && !lower.ends_with(".html") &&
      !lower.ends_with(".htm") && file != "/dev/stdout") {
    throw InputError(quote(file) + " is there already, and is not named like an HTML file");
  }
  const std::string html = html::make_document(html::build_report_json(reader, [&](TrialId trial) {
    return terminal::reproduce(reader.trial(trial), reader.paths().folder).value_or("");
  }));
  if (file == "-") {
    terminal::Output out;
    out.write(html);
    out.flush();
    return kExitFinished;
  }
  try {
    os::write_file(file, html);
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
  terminal::say("wrote " + printable(file) + " (" + format_size(std::ssize(html)) + ")");
  return kExitFinished;
}

}  // namespace winnow::cli
