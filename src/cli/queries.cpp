// `winnow trials` and `winnow sql`, which differ only in who writes the query.
#include "cli/locate.h"

namespace winnow::cli {
namespace {

template <class Ask>
int print_rows(const SweepName& sweep, report::RowFormat format, Ask ask) {
  store::Reader reader(locate(sweep));
  report::Output out;
  const auto rows = report::make_row_writer(format, out);
  ask(reader, *rows);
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
