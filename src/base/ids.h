// Each kind of numbered thing has its own type of id, so that ids cannot be mixed up.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace winnow {

template <class Tag>
struct Id {
  std::int64_t value = 0;

  [[nodiscard]] std::size_t index() const { return static_cast<std::size_t>(value); }
  auto operator<=>(const Id&) const = default;
};

// These count from 1 and are stored.
using TrialId = Id<struct TrialTag>;
using ConfigId = Id<struct ConfigTag>;
using RunId = Id<struct RunTag>;

// These count from 0 and mean something within one run only.
using NodeId = Id<struct NodeTag>;
using ShapeId = Id<struct ShapeTag>;

/// Identifies one execution of a trial.
struct AttemptId {
  TrialId trial;
  std::int64_t number = 0;

  auto operator<=>(const AttemptId&) const = default;
};

/// Identifies one of an attempt's processes. Most attempts have only rank 0.
struct WorkerId {
  AttemptId attempt;
  std::int64_t rank = 0;

  auto operator<=>(const WorkerId&) const = default;
};

}  // namespace winnow

template <class Tag>
struct std::hash<winnow::Id<Tag>> {
  std::size_t operator()(winnow::Id<Tag> id) const noexcept { return id.index(); }
};
