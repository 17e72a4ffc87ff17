// Proposes configurations. A sampler may propose one that has been tried: `Search` filters those.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/names.h"
#include "space/space.h"

namespace winnow::search {

enum class Method : std::uint8_t { kGrid, kRandom };

class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Nothing once it has no more to offer. `repeated` says whether the last proposal had been tried
  /// before.
  virtual std::optional<space::Configuration> propose(bool repeated) = 0;
  /// A sampler made with this cursor goes on with the same proposals as this one.
  [[nodiscard]] virtual std::string cursor() const = 0;
};

/// `space` must outlive the sampler. An empty cursor means the start. `tried` counts the
/// configurations of this space that earlier runs took.
std::unique_ptr<Sampler> make_sampler(Method method, const space::Space& space, std::int64_t seed,
                                      const std::string& cursor, std::int64_t tried);

}  // namespace winnow::search

template <>
inline constexpr auto winnow::kNames<winnow::search::Method> =
    std::to_array<std::string_view>({"grid", "random"});
