// This configures the SQLite library for the whole process.
#pragma once

namespace winnow::store {

/// Makes SQLite cheaper to call. It has no effect once anything has used SQLite.
void set_up_sqlite();

}  // namespace winnow::store
