// A parameter, and the building of a configuration from one choice after another.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/value.h"
#include "space/domain.h"
#include "space/expression.h"

namespace winnow::space {

/// A value for each parameter that is present, in file order.
using Configuration = Table;

/// A list that advances together with others. The first of them chooses a row for all.
struct Zipped {
  std::size_t leader = 0;
  List column;
  bool always_chosen = false;  // even where the leader is absent, since another may not be
};

struct Parameter {
  std::string name;
  /// What is chosen here: a value; a row, for the leader of a zip; or nothing but null, where the
  /// value follows from earlier choices.
  Domain domain;
  std::optional<Expression> when{};
  std::optional<Expression> expr{};
  std::optional<Zipped> zip{};
  /// The constraints that are worth testing as soon as it is set.
  std::vector<Expression> checks{};
  /// Each of its values gets a search of its own.
  bool grid = false;

  [[nodiscard]] bool is_constant() const { return domain.size() == 1 && !when && !expr && !zip; }
};

class ConfigurationBuilder {
 public:
  /// The parameters must outlive it.
  explicit ConfigurationBuilder(std::span<const Parameter> parameters);

  /// Forgets parameter `index` and all later ones, and makes it the next to be set. Those before it
  /// that it depends on must have been set. Returns whether a choice matters here.
  bool seek(std::size_t index);
  /// Returns the constraint that excludes all that starts like this, if there is one.
  const Expression* set(const Value& choice);

  [[nodiscard]] const Configuration& configuration() const { return configuration_; }

 private:
  std::span<const Parameter> parameters_;
  Configuration configuration_;
  std::vector<std::size_t> owners_;  // the parameter of each entry
  std::vector<std::size_t> rows_;    // by leader
  std::size_t current_ = 0;
  bool present_ = false;
};

/// For each parameter, the first of all that are tied to it by conditions, constraints or zips.
std::vector<std::size_t> find_groups(std::span<const Parameter> parameters);
/// The positions of the others that its presence, its value or its checks depend on.
std::vector<std::size_t> inputs_of(std::span<const Parameter> parameters, std::size_t index);

}  // namespace winnow::space
