// The queries that users write. A mistake in one is an InputError. Private to store/.
#pragma once

#include <string>

#include "store/database.h"
#include "store/reader.h"

namespace winnow::store {

/// Without a live driver, a trial that the database calls running is shown as queued.
void select_results(Database& database, const Selection& selection, bool alive, RowSink& sink);
void run_sql(Database& database, const std::string& text, RowSink& sink);

}  // namespace winnow::store
