// `winnow trials` and `winnow sql` print rows. They differ only in who writes the query.
#include "cli/commands.h"
#include "run/locate_sweep.h"

namespace winnow::cli {
namespace {

template <class RunQuery>
int print_rows(const run::SweepName& sweep, terminal::RowFormat format, RunQuery run_query) {
  store::Reader reader(run::locate(sweep));
  terminal::Output out;
  const auto rows = terminal::make_row_writer(format, out);
  run_query(reader, *rows);
  rows->finish();
  out.flush();
  return kExitFinished;
}

}  // namespace

int execute(const Trials& trials) {
  return print_rows(trials.sweep, trials.format, [&](store::Reader& reader, store::RowSink& rows) {
    reader.results(trials.selection, rows);
  });
}

int execute(const Sql& sql) {
  return print_rows(sql.sweep, sql.format, [&](store::Reader& reader, store::RowSink& rows) {
    reader.sql(sql.query, rows);
  });
}

}  // namespace winnow::cli
