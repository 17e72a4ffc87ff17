// Works out what is new each time that a metrics file is parsed. The trial may append to the file
// or write it anew, and in the end the driver has exactly what its last content gives.
//
// Nothing is passed on until the objective's series has been seen to grow, so that a summary which
// is written once, or replaced at each step, is never taken for a curve.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.h"
#include "protocol/messages.h"

namespace winnow::metrics {

class GrowingFile {
 public:
  using Readings = std::vector<protocol::Reading>;

  /// The driver must get these in this order.
  struct News {
    Readings curves;
    Readings
        unjudged;  // Early stopping does not look at a summary, or at a series that starts anew.
  };

  /// `before` is what the file gave before the attempt began, and `is_own` says whether an earlier
  /// attempt of the trial wrote that.
  GrowingFile(std::string objective, const Readings& before, bool is_own);

  /// Call this once the file no longer starts with what it held before the attempt.
  void forget_before() { before_.clear(); }
  News update(Readings all);
  /// A curve that comes all at once is judged only if `may_judge`.
  News finish(Readings all, bool may_judge);
  [[nodiscard]] bool has_sent() const { return !sent_.empty(); }

 private:
  struct Series {
    std::size_t count = 0;
    std::optional<double> last_step;
    Digest digest;

    void add(const protocol::Reading& reading);
  };

  void keep_own(Readings& all) const;
  [[nodiscard]] std::size_t count_objective(const Readings& all) const;
  News take_new(const Readings& all);

  std::string objective_;
  bool is_own_;
  std::map<std::string, std::size_t> before_;  // It counts each metric's points.
  std::size_t last_count_ = 0;
  bool is_followed_ = false;
  std::map<std::string, Series> sent_;
};

}  // namespace winnow::metrics
