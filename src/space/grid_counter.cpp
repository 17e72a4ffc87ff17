#include "space/grid_counter.h"

#include <algorithm>
#include <map>

namespace winnow::space {
namespace {

// A try evaluates one expression. All of them take under half a second, and that many are needed
// only where nearly every point is excluded.
constexpr std::int64_t kMostTries = 1'200'000;
constexpr std::size_t kMostDigits = 400'000;
constexpr double kSparse = 0.01;

std::int64_t digit_in(const Digits& box, std::size_t member) {
  return member < box.size() ? box[member] : GridCounter::kOpen;
}

class BoxSplitter {
 public:
  explicit BoxSplitter(std::span<const Parameter> parameters)
      : parameters_(parameters), is_relevant_(parameters.size()) {
    for (std::size_t index = parameters.size(); index-- > 0;) {
      const Parameter& parameter = parameters[index];
      if (!parameter.checks.empty()) is_relevant_[index] = true;
      // A derived value that nothing depends on need not be computed.
      if (!is_relevant_[index] && !(parameter.when && parameter.domain.size() != 1)) continue;
      for (const std::size_t input : inputs_of(parameters, index)) is_relevant_[input] = true;
    }
  }

  /// Returns false if it had to stop before the last member.
  bool split(GridCounter::Group& group) {
    group.boxes = {{}};
    for (std::size_t level = 0; level < group.members.size(); ++level) {
      std::vector<Digits> finer;
      for (const Digits& box : group.boxes) {
        if (!split_box(group.members, box, finer)) return false;
      }
      group.boxes = std::move(finer);
    }
    return true;
  }

  [[nodiscard]] const Expression* last_excluding() const { return last_excluding_; }

 private:
  bool split_box(const std::vector<std::size_t>& members, const Digits& box,
                 std::vector<Digits>& finer) {
    const std::size_t index = members[box.size()];
    const Domain& domain = parameters_[index].domain;
    const auto keep = [&](std::int64_t digit) {
      finer.emplace_back(box).push_back(digit);
      return finer.size() * finer.back().size() <= kMostDigits;
    };
    if (!is_relevant_[index] && (!parameters_[index].when || domain.size() == 1))
      return keep(GridCounter::kOpen);
    ConfigurationBuilder builder = replay(members, box);
    const bool chosen = builder.seek(index);
    if (!is_relevant_[index]) return keep(chosen ? GridCounter::kOpen : 0) && tries_left_ > 0;
    const std::int64_t width = chosen ? domain.size().value_or(kMostTries + 1) : 1;
    if (width > tries_left_) return false;
    for (std::int64_t digit = 0; digit < width; ++digit) {
      tries_left_ -= cost_of(index);
      if (tries_left_ < 0) return false;
      if (const Expression* excluding = builder.set(chosen ? domain.at(digit) : Value())) {
        last_excluding_ = excluding;
      } else if (!keep(digit)) {
        return false;
      }
    }
    return true;
  }

  ConfigurationBuilder replay(const std::vector<std::size_t>& members, const Digits& box) {
    ConfigurationBuilder builder(parameters_);
    for (std::size_t member = 0; member < box.size(); ++member) {
      const std::size_t index = members[member];
      if (!is_relevant_[index]) continue;
      builder.set(builder.seek(index) ? parameters_[index].domain.at(box[member]) : Value());
      tries_left_ -= cost_of(index);
    }
    return builder;
  }

  [[nodiscard]] std::int64_t cost_of(std::size_t index) const {
    return std::max<std::int64_t>(std::ssize(parameters_[index].checks), 1);
  }

  std::span<const Parameter> parameters_;
  std::vector<bool> is_relevant_;  // A constraint or a `when` depends on these parameters.
  std::int64_t tries_left_ = kMostTries;
  const Expression* last_excluding_ = nullptr;
};

// Returns the share of free draws that land in the box. An absent parameter does not lower it.
double probability_of(std::span<const Parameter> parameters, const GridCounter::Group& group,
                      const Digits& box) {
  double probability = 1;
  ConfigurationBuilder builder(parameters);
  for (std::size_t member = 0; member < box.size(); ++member) {
    if (box[member] == GridCounter::kOpen) continue;
    const Domain& domain = parameters[group.members[member]].domain;
    const bool chosen = builder.seek(group.members[member]);
    const Value choice = chosen ? domain.at(box[member]) : Value();
    builder.set(choice);
    const Cell cell = chosen ? domain.cell_of(choice).value_or(Cell()) : Cell{0, 1};
    probability *= cell.high - cell.low;
  }
  return probability;
}

}  // namespace

GridCounter::GridCounter(std::span<const Parameter> parameters) {
  std::map<std::size_t, Group> by_first;
  for (const std::size_t first : find_groups(parameters)) {
    const Parameter& parameter = parameters[widths_.size()];
    by_first[first].members.push_back(widths_.size());
    widths_.push_back(parameter.domain.size().value_or(0));
    if (parameter.zip && parameter.zip->always_chosen) exact_ = false;
  }
  BoxSplitter splitter(parameters);
  for (auto& [first, group] : by_first) {
    if (!splitter.split(group)) exact_ = false;
    if (group.boxes.empty()) {
      size_ = 0;
      exact_ = true;
      blocking_constraint_ = splitter.last_excluding()->text();
      return;
    }
    add_totals(parameters, groups_.emplace_back(std::move(group)));
  }
}

void GridCounter::add_totals(std::span<const Parameter> parameters, Group& group) {
  const bool constrained = std::ranges::any_of(
      group.members, [&](std::size_t index) { return !parameters[index].checks.empty(); });
  std::int64_t total = 0;
  double probability = 0;
  bool countable = true;
  for (const Digits& box : group.boxes) {
    std::int64_t places = 1;
    for (std::size_t member = 0; member < group.members.size(); ++member) {
      const std::int64_t width =
          digit_in(box, member) == kOpen ? widths_[group.members[member]] : 1;
      countable = countable && width > 0 && !__builtin_mul_overflow(places, width, &places);
    }
    countable = countable && !__builtin_add_overflow(total, places, &total);
    group.totals.push_back(total);
    if (constrained && probability < kSparse)
      group.probabilities.push_back(probability += probability_of(parameters, group, box));
  }
  if (constrained && probability < kSparse) sparse_.push_back(groups_.size() - 1);
  if (!countable || (size_ && __builtin_mul_overflow(*size_, total, &*size_))) size_.reset();
}

Digits GridCounter::at(std::int64_t index) const {
  Digits digits(widths_.size());
  for (const Group& group : groups_) {
    std::int64_t place = index % group.totals.back();
    index /= group.totals.back();
    const auto total = std::ranges::upper_bound(group.totals, place);
    if (total != group.totals.begin()) place -= *(total - 1);
    const Digits& box = group.boxes[static_cast<std::size_t>(total - group.totals.begin())];
    for (std::size_t member = 0; member < group.members.size(); ++member) {
      std::int64_t& digit = digits[group.members[member]] = digit_in(box, member);
      if (digit != kOpen) continue;
      digit = place % widths_[group.members[member]];
      place /= widths_[group.members[member]];
    }
  }
  return digits;
}

Digits GridCounter::choose_boxes(std::span<const double> shares) const {
  Digits digits(widths_.size(), kOpen);
  for (std::size_t i = 0; i < sparse_.size(); ++i) {
    const Group& group = groups_[sparse_[i]];
    const auto found =
        std::ranges::lower_bound(group.probabilities, shares[i] * group.probabilities.back());
    const Digits& box = group.boxes[static_cast<std::size_t>(found - group.probabilities.begin())];
    for (std::size_t member = 0; member < box.size(); ++member)
      digits[group.members[member]] = box[member];
  }
  return digits;
}

}  // namespace winnow::space
