// `winnow report` writes the results of one sweep, or of several side by side, as one HTML file.
#include <list>

#include "base/text.h"
#include "cli/commands.h"
#include "html/comparison.h"
#include "html/document.h"
#include "html/report_json.h"
#include "os/disk.h"
#include "os/files.h"
#include "run/locate_sweep.h"

namespace winnow::cli {
namespace {

constexpr std::size_t kMostSweeps = 6;

Table build_content(std::list<store::Reader>& readers) {
  List sweeps;
  List summaries;
  for (store::Reader& reader : readers) {
    sweeps.emplace_back(html::build_report_json(reader));
    if (readers.size() > 1) summaries.emplace_back(html::summarize_sweep(reader));
  }
  if (summaries.empty()) return {{"sweeps", std::move(sweeps)}};
  const html::Comparison comparison = html::compare_sweeps(summaries);
  List rows;
  for (const auto& row : comparison.rows) rows.push_back(Value::list_of(row));
  return {
      {"sweeps", std::move(sweeps)}, {"rows", std::move(rows)}, {"verdict", comparison.verdict}};
}

}  // namespace

int execute(const Report& options) {
  if (options.sweeps.size() > kMostSweeps) throw InputError("a report may have 6 sweeps at most");
  std::list<store::Reader> readers;
  for (const std::string& name : options.sweeps) readers.emplace_back(run::locate(name));
  if (readers.empty()) readers.emplace_back(run::locate(std::nullopt));
  const std::string file = options.file.value_or(
      (readers.size() > 1 ? "comparison" : readers.front().overview().metadata.name) +
      "-report.html");
  if (file.empty()) throw InputError("--output needs a path");
  const std::string lower = lowercase(file);
  // Only the name is checked, because opening sweep.db to read it would drop SQLite's locks.
  if (file != "-" && os::file_size(file) > 0 && !lower.ends_with(".html") &&
      !lower.ends_with(".htm") && file != "/dev/stdout") {
    throw InputError(quote(file) + " is there already, and is not named like an HTML file");
  }
  const std::string html = html::make_document(build_content(readers));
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
