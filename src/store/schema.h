// This defines the format of sweep.db. It is private to store/.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "store/database.h"
#include "store/sweep_paths.h"

namespace winnow::store {

/// Raise this with any change to the tables, add a migration, and add a fixture to tests/fixtures.
inline constexpr std::int64_t kFormat = 3;

/// The file appears whole or not at all.
void create_database(const SweepPaths& paths);

/// Opens the database read-only, on any file system. Throws StoreError unless it is a sweep's
/// database in a known format. The only change that this may make is to roll back a dead driver's
/// unfinished commit, and only if `may_recover` says that the driver is dead.
std::unique_ptr<Database> open_to_read(const SweepPaths& paths, bool may_recover);

/// Brings the database to the current format, wholly or not at all. Readers take any format.
void migrate(Database& database);

/// Returns the name of a column that came with `format`, or `otherwise` in an older database.
std::string column_since(Database& database, std::int64_t format, const std::string& name,
                         const std::string& otherwise);

/// Throws StoreError if any page is damaged. A large file is not checked: it would take seconds.
void check_pages(Database& database, const SweepPaths& paths);

}  // namespace winnow::store
