#include "search/search.h"

#include <set>

#include "base/ledger.h"
#include "support/checks.h"

namespace winnow::search {
namespace {

space::Space random_space(space::Random& random) {
  std::vector<space::Parameter> parameters;
  for (std::uint64_t left = 1 + random.below(3); left > 0; --left) {
    parameters.push_back(
        {"p" + std::to_string(left),
         space::Domain(space::Range{
             .min = 1, .max = 1 + random.below(6), .log = random.below(2) == 0, .integer = true})});
  }
  return space::Space(parameters);
}

// Starts the search anew at random moments, with or without its cursor, and fails some lookups.
std::vector<Digest> walk(const space::Space& space, const Settings& settings,
                         space::Random* faults) {
  std::vector<Digest> order;
  std::set<Digest> tried;
  std::string cursor;
  const auto happens = [&] { return faults != nullptr && faults->below(5) == 0; };
  const auto was_tried = [&](const Digest& key) {
    if (happens()) throw LedgerLocked();
    return tried.contains(key);
  };
  for (Search search(space, settings, 0, ""); search.remaining() > 0;) {
    try {
      const auto proposal = search.next(was_tried);
      if (!proposal) continue;
      EXPECT_TRUE(space.contains(proposal->params));
      EXPECT_TRUE(tried.insert(proposal->key).second);
      order.push_back(proposal->key);
      cursor = proposal->cursor;
    } catch (const LedgerLocked&) {
      continue;
    }
    if (happens()) search = Search(space, settings, std::ssize(order), happens() ? "" : cursor);
  }
  return order;
}

class EverySampler : public ::testing::TestWithParam<Method> {};

TEST_P(EverySampler, CoversAFiniteSpaceOnceInTheSameOrderAcrossResumes) {
  for (std::int64_t seed = 0; seed < 60; ++seed) {
    space::Random random(seed, "space", 0);
    const space::Space space = random_space(random);
    Settings settings{GetParam(), seed, space.size().value_or(0)};
    settings.shuffle = GetParam() == Method::kGrid && seed % 2 == 0;
    if (seed % 3 == 0) settings.first = {space.sample(1, 0).params, space.sample(1, 1).params};
    const std::vector<Digest> plain = walk(space, settings, nullptr);
    ASSERT_EQ(std::ssize(plain), space.size()) << "seed " << seed;
    ASSERT_EQ(walk(space, settings, &random), plain) << "seed " << seed;
  }
}

TEST_P(EverySampler, TakesItsBudgetFromAHugeSpace) {
  const space::Domain million(space::Range{.min = 1, .max = 1'000'000, .integer = true});
  const space::Space space({{"a", million}, {"b", million}, {"c", million}});
  EXPECT_EQ(walk(space, {GetParam(), 0, 20}, nullptr).size(), 20);
}

TEST(Search, RetracingManyOldDrawsDoesNotEndARandomSearch) {
  const space::Space space({{"x", space::Domain(space::Range{0.0, 1.0})}});
  Search search(space, {Method::kRandom, 0, 30'001}, 30'000, "0");
  int asked = 0;
  std::optional<Proposal> proposal;
  while (search.remaining() > 0)
    proposal = search.next([&](const Digest&) { return ++asked <= 30'000; });
  EXPECT_EQ(proposal.value_or(Proposal()).params, space.sample(0, 30'000).params);
}

INSTANTIATE_TEST_SUITE_P(Search, EverySampler, ::testing::Values(Method::kGrid, Method::kRandom),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace winnow::search
