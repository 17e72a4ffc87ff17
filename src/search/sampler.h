// A sampler proposes configurations without looking at results. It may propose one that has been
// tried, or that a constraint excludes; the search filters those out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "search/settings.h"

namespace winnow::search {

class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Returns nothing once there is no more to propose.
  virtual std::optional<space::Candidate> propose() = 0;
  /// Tells the sampler whether its last proposal, unless that was excluded, had been tried before.
  virtual void on_checked(bool /*repeated*/) {}
  /// A sampler made with this cursor starts with the last proposal, and continues as this one does.
  [[nodiscard]] virtual std::string cursor() const = 0;
};

/// For an adaptive method, this makes the sampler to start with. `space` must outlive it. An empty
/// cursor means the start. `tried` counts the configurations of this space that earlier runs took.
std::unique_ptr<Sampler> make_sampler(const space::Space& space, const Settings& settings,
                                      const std::string& cursor, std::int64_t tried);

}  // namespace winnow::search
