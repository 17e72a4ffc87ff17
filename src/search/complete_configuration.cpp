#include "search/complete_configuration.h"

#include <algorithm>

#include "search/sampler.h"

namespace winnow::search {
namespace {

bool has_all(const space::Candidate& candidate, const Table& values) {
  return candidate.excluded_by == nullptr && std::ranges::all_of(values, [&](const auto& entry) {
           const Value* value = find(candidate.params, entry.first);
           return value != nullptr && canonical(*value) == canonical(entry.second);
         });
}

std::optional<space::Configuration> find_by_sampling(const space::Space& part,
                                                     const Settings& settings,
                                                     const Table& values) {
  constexpr int kMostTries = 100'000;
  const auto sampler = make_sampler(part, settings, "", 0);
  for (int tries = 0; tries < kMostTries; ++tries) {
    auto candidate = sampler->propose();
    if (!candidate) break;
    if (has_all(*candidate, values)) return std::move(candidate->params);
  }
  return std::nullopt;
}

}  // namespace

std::optional<space::Configuration> complete_configuration(const space::Space& space,
                                                           const Settings& settings,
                                                           const Table& values) {
  constexpr int kMostGuesses = 100;
  const bool in_order = settings.method == Method::kGrid && !settings.shuffle;
  // The seed depends on the values, so that two entries differ in their other parameters too.
  const auto seed = settings.seed ^ static_cast<std::int64_t>(space::key_of(values).low);
  // A guess is usually valid, and saves counting the part of the space that has these values.
  space::Random random(seed, "@first", 0);
  for (int guess = 0; guess < (in_order ? 1 : kMostGuesses); ++guess) {
    const space::Candidate candidate = space.build([&](std::size_t index) {
      const space::Domain& domain = space.parameters()[index].domain;
      const List given = space.choices_for(index, values);
      if (given.empty()) return in_order ? domain.at(0) : domain.sample(random);
      return given[in_order ? 0 : random.below(given.size())];
    });
    if (has_all(candidate, values)) return candidate.params;
  }
  const space::Space part = space.narrowed(values);
  if (part.size() == 0) return std::nullopt;
  if (auto found = in_order ? find_by_sampling(part, {}, values) : std::nullopt) return found;
  return find_by_sampling(part, {.method = Method::kRandom, .seed = seed}, values);
}

}  // namespace winnow::search
