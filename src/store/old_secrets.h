// Formats 1 and 2 stored secrets as they were given. This is private to store/.
#pragma once

#include "store/database.h"

namespace winnow::store {

/// Changes the rows. The database must be vacuumed afterwards, as free pages keep the old text.
void remove_old_secrets(Database& database);
/// Changes nothing, but has this connection see the rows as if they had been changed.
void hide_old_secrets(Database& database);

}  // namespace winnow::store
