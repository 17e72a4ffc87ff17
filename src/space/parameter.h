// This file defines a parameter, and builds a configuration from one choice after another.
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

/// A configuration has a value for each parameter that is present, in file order.
using Configuration = Table;

/// Zipped lists advance together. The first of them, the leader, chooses a row for all.
struct Zipped {
  std::size_t leader = 0;
  List column;
  bool always_chosen = false;  // A row is chosen even where the leader itself is absent.
};

struct Parameter {
  std::string name;
  /// The domain holds what is chosen here: values, or row numbers for the leader of a zip. It holds
  /// only null if the value follows from earlier choices.
  Domain domain;
  std::optional<Expression> when{};
  std::optional<Expression> expr{};
  std::optional<Zipped> zip{};
  /// These constraints are worth testing as soon as the parameter is set.
  std::vector<Expression> checks{};
  /// If this is set, each of the parameter's values gets a search of its own.
  bool grid = false;

  [[nodiscard]] bool is_constant() const { return domain.size() == 1 && !when && !expr && !zip; }
};

class ConfigurationBuilder {
 public:
  /// The parameters must outlive the builder.
  explicit ConfigurationBuilder(std::span<const Parameter> parameters);

  /// Forgets parameter `index` and all later ones, and makes it the next to be set. The earlier
  /// ones that it depends on must have been set. Returns whether `set` will use its choice.
  bool seek(std::size_t index);
  /// Returns a constraint that excludes every configuration with this prefix, or else null.
  const Expression* set(const Value& choice);

  [[nodiscard]] const Configuration& configuration() const { return configuration_; }

 private:
  std::span<const Parameter> parameters_;
  Configuration configuration_;
  std::vector<std::size_t> owners_;  // Each entry of the configuration has this parameter.
  std::vector<std::size_t> rows_;    // Each zip's leader has chosen this row.
  std::size_t current_ = 0;
  bool present_ = false;
};

/// Returns, for each parameter, the first one that conditions, constraints or zips tie it to.
std::vector<std::size_t> find_groups(std::span<const Parameter> parameters);
/// Returns the other parameters that this one's presence, value or checks depend on.
std::vector<std::size_t> inputs_of(std::span<const Parameter> parameters, std::size_t index);

}  // namespace winnow::space
