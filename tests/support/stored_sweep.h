// A real store in a scratch folder, to which a test commits changes by hand.
#pragma once

#include "base/json.h"
#include "store/writer.h"
#include "support/scratch.h"
#include "support/sweeps.h"

namespace winnow::test {

class StoredSweep {
 public:
  explicit StoredSweep(const std::string& toml) : loaded(load_text(toml, scratch_.path())) {
    writer.begin_run(run::resume_request_of(loaded, {}), {}, {});
  }

  void commit(const std::vector<Change>& changes) { writer.commit(changes); }
  /// Admits a trial with this value of x, and starts its first attempt.
  void start(std::int64_t trial, std::int64_t x, std::int64_t repeat = 1) {
    const Table params{{"x", x}};
    AttemptStarted started;
    started.attempt = {{trial}, 1};
    commit({TrialAdmitted{{trial}, {x}, space::key_of(params), params, "", repeat}, started});
  }
  /// Returns the rows of the answer as JSON.
  std::string ask(const std::string& sql) {
    store::Reader reader(lock);
    return to_json(Value::list_of(rows_of(reader, sql)));
  }

 private:
  Scratch scratch_;

 public:
  run::LoadedSweep loaded;
  store::SweepLock lock{loaded.paths};
  store::Writer writer{lock};
};

}  // namespace winnow::test
