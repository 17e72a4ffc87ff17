// Proposes configurations without looking at results. A sampler may propose one that has been
// tried, or that a constraint excludes: `Search` filters those.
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

  /// Nothing once it has no more to offer.
  virtual std::optional<space::Built> propose() = 0;
  /// Says of the last proposal, unless that was excluded, whether it had been tried before.
  virtual void note(bool /*repeated*/) {}
  /// A sampler made with this cursor starts with the last proposal, and goes on as this one.
  [[nodiscard]] virtual std::string cursor() const = 0;
};

/// For an adaptive method, the one to start with. `space` must outlive the sampler. An empty cursor
/// means the start. `tried` counts the configurations of this space that earlier runs took.
std::unique_ptr<Sampler> make_sampler(const space::Space& space, const Settings& settings,
                                      const std::string& cursor, std::int64_t tried);

}  // namespace winnow::search
