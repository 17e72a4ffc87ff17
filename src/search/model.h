// Suggests where to look next, from what has been tried.
#pragma once

#include <memory>
#include <optional>

#include "search/history.h"

namespace winnow::search {

class Model {
 public:
  virtual ~Model() = default;

  /// A settled point that the history lacks, also among those that are pending. Nothing while it
  /// knows too little, or if it finds none. Its cost is bounded, whatever the history holds.
  virtual std::optional<Coordinates> suggest(const History& history, space::Random& random) = 0;
};

/// A tree-structured Parzen estimator (Bergstra et al. 2011), in its multivariate form.
std::unique_ptr<Model> make_tpe();
/// Its suggestion within one of the less tried categories, from that one's results alone. Nothing
/// if the space has none.
std::optional<Coordinates> suggest_in_a_branch(const History& history, space::Random& random);
/// Expected improvement under a Gaussian process for each objective.
std::unique_ptr<Model> make_gp();

}  // namespace winnow::search
