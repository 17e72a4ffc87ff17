// A model suggests where to look next, from what has been tried.
#pragma once

#include <memory>
#include <optional>

#include "search/history.h"

namespace winnow::search {

class Model {
 public:
  virtual ~Model() = default;

  /// Returns a snapped point that is neither tried nor pending, or nothing if the model knows too
  /// little or finds none. The cost is bounded, whatever the history holds.
  virtual std::optional<Coordinates> suggest(const History& history, space::Random& random) = 0;
};

/// Makes a multivariate tree-structured Parzen estimator (Bergstra et al. 2011).
std::unique_ptr<Model> make_tpe();
/// Returns that estimator's suggestion within one of the less tried categories, from that
/// category's results alone. Returns nothing if the space has no categories.
std::optional<Coordinates> suggest_in_a_branch(const History& history, space::Random& random);

}  // namespace winnow::search
