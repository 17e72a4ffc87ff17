// The format of sweep.db. Private to store/.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "store/database.h"
#include "store/sweep_paths.h"

namespace winnow::store {

/// Raise it with any change to the tables, add a migration, and add a fixture to tests/fixtures.
inline constexpr std::int64_t kFormat = 3;

/// The file appears whole or not at all.
void create_database(const SweepPaths& paths);

/// Opens it read-only, wherever it lies, and throws StoreError unless it is a sweep's database in
/// a format that we know. The one change that it may make is to roll back a dead driver's
/// unfinished commit, and only if `may_recover` says that the driver is dead.
std::unique_ptr<Database> open_to_read(const SweepPaths& paths, bool may_recover);

/// Brings it to the current format, in one transaction. Readers take any format as it is.
void migrate(Database& database);

/// For reading a column that came with `format`: its name, or in an older database `otherwise`.
std::string column_since(Database& database, std::int64_t format, const std::string& name,
                         const std::string& otherwise);

/// Throws StoreError if any page is damaged. A large file is not checked: it would take seconds.
void check_pages(Database& database, const SweepPaths& paths);

}  // namespace winnow::store
