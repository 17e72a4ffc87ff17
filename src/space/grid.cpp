#include "space/grid.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/number.h"
#include "base/text.h"

namespace winnow::space {

Grid::Grid(const Space& space, std::string_view position)
    : parameters_(&space.parameters()),
      builder_(space.parameters()),
      digits_(space.parameters().size()),
      widths_(digits_.size()) {
  const auto parts = split(position, ',');
  for (std::size_t i = 0; parts.size() == digits_.size() && i < parts.size(); ++i) {
    digits_[i] = std::max<std::int64_t>(parse_integer(parts[i]).value_or(0), 0);
  }
}

bool Grid::advance() {
  for (; reached_ > 0; digits_[reached_] = 0) {
    --reached_;
    if (++digits_[reached_] < widths_[reached_]) return true;
  }
  return false;
}

std::optional<Candidate> Grid::next() {
  if (std::exchange(started_, true) && !advance()) return std::nullopt;
  while (reached_ < digits_.size()) {
    const std::size_t index = reached_++;
    const Domain& domain = (*parameters_)[index].domain;
    const bool chosen = builder_.seek(index);
    widths_[index] = chosen ? domain.size().value_or(0) : 1;
    digits_[index] = std::min(digits_[index], widths_[index] - 1);
    if (const Expression* excluding = builder_.set(chosen ? domain.at(digits_[index]) : Value())) {
      return Candidate{{}, excluding};
    }
  }
  return Candidate{builder_.configuration()};
}

std::string Grid::position() const {
  return fmt::format("{}", fmt::join(digits_, ","));
}

}  // namespace winnow::space
