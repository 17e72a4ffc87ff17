#include "wandb/translate.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "base/text.h"
#include "config/toml_writer.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::wandb {
namespace {

using config::Sweep;

const std::string kRandom = "program: t.py\nmethod: random\nrun_cap: 5\nmetric: {name: loss}\n";
const std::string kGrid = "program: t.py\nmethod: grid\nrun_cap: 500\nmetric: {name: loss}\n";
const std::string kOne = "parameters: {x: {value: 1}}\n";

Translation translated(const std::string& yaml) {
  return translate(yaml, "s.yaml", {}, {"s", "/work"});
}

Sweep sweep_of(const std::string& yaml) {
  return config::read_sweep(translated(yaml).document, {"s", "/work"});
}

space::Domain domain_of(const std::string& definition, const std::string& start = kRandom) {
  return sweep_of(start + "parameters:\n  x: " + definition).space.parameters()[0].domain;
}

// The share of evenly spread draws that gives each value.
std::map<double, double> shares_of(const space::Domain& domain) {
  constexpr int kDraws = 4000;
  std::map<double, double> shares;
  for (int i = 0; i < kDraws; ++i)
    shares[domain.quantile((i + 0.5) / kDraws).number().value_or(NAN)] += 1.0 / kDraws;
  return shares;
}

TEST(WandbScalars, AreThoseOfYaml11AndThenOfTheService) {
  const std::vector<std::pair<std::string, Value>> cases{
      {"1.0e-5", 1e-5},
      {"!!float 1e-5", 1e-5},
      {".5", 0.5},
      {"1e-5", 1e-5},
      {"'1.5e5'", 1.5e5},
      {"'0.5'", "0.5"},
      {"'1.0e-5'", "1.0e-5"},
      {"yes", true},
      {"Off", false},
      {"'true'", "true"},
      {"y", "y"},
      {"~", {}},
      {"", {}},
      {"None", "None"},
      {"010", 8},
      {"0x10", 16},
      {"-0b11", -3},
      {"1_000", 1000},
      {"1:30", 90},
      {"008", "008"},
      {"00:00:05:00", "00:00:05:00"},
      {"cuda:0", "cuda:0"},
      {"!!str 7", "7"},
      {"-.inf", -HUGE_VAL},
      {"1e999", "1e999"},
      {"[1, {a: no}]", List{1, Table{{"a", false}}}}};
  for (const auto& [written, value] : cases)
    EXPECT_EQ(domain_of("\n    value: " + written).at(0), value) << written;
}

TEST(WandbYaml, AliasesAndMergesAreExpanded) {
  const Sweep sweep = sweep_of(kRandom + R"(parameters:
  a: &range {min: 1, max: 4}
  b: *range
  c: {max: 9, <<: [{min: 2}, *range]}
)");
  EXPECT_EQ(sweep.space.size(), 4 * 4 * 8);
}

TEST(WandbDistributions, HaveTheirQuartiles) {
  const double z = 0.6744897502;
  const std::vector<std::tuple<std::string, double, double>> cases{
      {"{min: 0.0, max: 2}", 0.5, 1.5},
      {"{distribution: uniform, min: 0, max: 1}", 0.25, 0.75},
      {"{distribution: log_uniform, min: -4, max: 0}", std::exp(-3), std::exp(-1)},
      {"{distribution: inv_log_uniform, min: 0, max: 4}", std::exp(-3), std::exp(-1)},
      {"{distribution: log_uniform_values, min: 1e-4, max: 1}", 1e-3, 0.1},
      {"{distribution: inv_log_uniform_values, min: 1e-4, max: 1}", 1e-3, 0.1},
      {"{distribution: normal}", -z, z},
      {"{distribution: log_normal, mu: 1, sigma: 2}", std::exp(1 - (2 * z)), std::exp(1 + (2 * z))},
      {"{distribution: beta}", 0.25, 0.75},
      {"{distribution: beta, a: 2}", 0.5, std::sqrt(0.75)}};
  for (const auto& [definition, first, third] : cases) {
    const space::Domain domain = domain_of(definition);
    EXPECT_NEAR(domain.quantile(0.25).or_empty<double>(), first, 1e-7) << definition;
    EXPECT_NEAR(domain.quantile(0.75).or_empty<double>(), third, 1e-7) << definition;
  }
}

TEST(WandbDistributions, QuantizeFromZeroAndDoNotClamp) {
  const double ln8 = std::log(8);
  const std::vector<std::pair<std::string, std::map<double, double>>> cases{
      {"{distribution: q_uniform, min: 1, max: 10, q: 4}",
       {{0, 1 / 9.0}, {4, 4 / 9.0}, {8, 4 / 9.0}}},
      {"{distribution: q_uniform, min: -0.1, max: 0.1, q: 0.1}",
       {{-0.1, 0.25}, {0, 0.5}, {0.1, 0.25}}},
      {"{distribution: q_log_uniform_values, min: 1, max: 8, q: 4}",
       {{0, 1 / 3.0}, {4, std::log(3) / ln8}, {8, std::log(8 / 6.0) / ln8}}},
      {"{distribution: q_log_uniform, min: 0, max: 0.9}",
       {{1, std::log(1.5) / 0.9}, {2, 1 - (std::log(1.5) / 0.9)}}},
      {"{distribution: q_normal, mu: 5, sigma: 0.1, q: 2}", {{4, 0.5}, {6, 0.5}}},
      {"{distribution: q_log_normal, sigma: 0.1, q: 2}", {{0, 0.5}, {2, 0.5}}},
      {"{distribution: q_beta, a: 2, q: 0.5}", {{0, 1 / 16.0}, {0.5, 0.5}, {1, 7 / 16.0}}},
      {"{min: 0, max: 1}", {{0, 0.5}, {1, 0.5}}},
      {"{values: [1, 2, 1.0, 1]}", {{1, 0.75}, {2, 0.25}}},
      {"{values: [1, 2, 3], probabilities: [0.1, 0, 0.9]}", {{1, 0.1}, {3, 0.9}}}};
  for (const auto& [definition, expected] : cases) {
    const space::Domain domain = domain_of(definition);
    auto shares = shares_of(domain);
    EXPECT_EQ(shares.size(), expected.size()) << definition;
    for (const auto& [value, share] : expected) {
      EXPECT_NEAR(shares[value], share, 1e-3) << definition << " at " << value;
      const space::Cell cell = domain.cell_of(value).value_or(space::Cell());
      EXPECT_NEAR(cell.high - cell.low, share, 1e-6) << definition << " at " << value;
    }
  }
}

TEST(WandbGrid, TakesIntegersWithMaxAndStepsWithout) {
  const auto points = [](const std::string& text) { return domain_of(text, kGrid).examples(99); };
  EXPECT_THAT(points("{min: 1, max: 3}"), ElementsAre(1, 2, 3));
  EXPECT_THAT(points("{distribution: q_uniform, min: 5, max: 20, q: 5}"), ElementsAre(5, 10, 15));
  EXPECT_THAT(points("{distribution: q_uniform, min: 1, max: 10, q: 4}"), ElementsAre(1, 5, 9));
  EXPECT_THAT(points("{distribution: q_uniform, min: 0.1, max: 0.4, q: 0.1}"),
              ElementsAre(0.1, 0.2, 0.3, 0.4));
  EXPECT_THAT(points("{distribution: q_uniform, min: 0.5, max: 2}"), ElementsAre(0.5, 1.5));
  EXPECT_THAT(points("{values: [1, 1.0, true]}"), ElementsAre(1, true));
}

TEST(WandbHyperband, HasTheSameBands) {
  const auto stop = [](const std::string& keys) {
    return sweep_of(kRandom + kOne + "early_terminate: {type: hyperband, " + keys + "}")
        .early_stop.value_or(search::EarlyStopSettings());
  };
  EXPECT_THAT(stop("max_iter: 27, s: 2").rungs, ElementsAre(3, 9));
  EXPECT_THAT(stop("max_iter: 27, s: 9, min_iter: 5").rungs, ElementsAre(1, 3, 9));
  EXPECT_THAT(stop("max_iter: 200, s: 4").rungs, ElementsAre(2, 7, 22, 66));
  std::vector<double> fractional = stop("min_iter: 30, eta: 1.5").rungs;
  fractional.resize(4);
  EXPECT_THAT(fractional, ElementsAre(30, 45, 67, 101));
  EXPECT_EQ(stop("min_iter: 3, eta: 2").min_step, 3);
  EXPECT_EQ(stop("min_iter: 3, eta: 2").eta, 2);
  EXPECT_EQ(stop("min_iter: 3").strict, true);
  EXPECT_EQ(stop("min_iter: 3, strict: false").strict, false);
}

TEST(WandbSearch, BayesIsAdaptiveAndGoesByTheBestValue) {
  const std::string start = "program: t.py\nmethod: bayes\nmetric: {name: a/b c, goal: maximize";
  const Sweep small = sweep_of(start + "}\nparameters: {x: {values: [1, 2]}}");
  EXPECT_TRUE(small.search.is_adaptive());
  EXPECT_EQ(small.objectives[0].reduce, Reduce::kBest);
  EXPECT_EQ(small.objectives[0].goal, Goal::kMax);
  const Sweep aimed = sweep_of(start + ", target: 0.9}\nparameters: {x: {min: 0.0, max: 1.0}}");
  EXPECT_TRUE(aimed.search.is_adaptive());
  EXPECT_EQ(aimed.search.budget, search::kEndless);
  EXPECT_EQ(sweep_of(kRandom + kOne).objectives[0].reduce, Reduce::kLast);
}

TEST(WandbFile, MistakesNameTheirLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> parameters{
      {"0.1", "'x' needs a key that says what it is, such as 'value'"},
      {"{vallues: [1]}", "did you mean 'values'?"},
      {"{values: []}", "at least one value"},
      {"{values: [1,,2]}", "no value before this comma"},
      {"{values: [~, .nan]}", "nan equals nothing"},
      {"\n    values: [1, 2\n\n\n# end", "not valid YAML"},
      {"\n    value:\u00A01", "no-break space"},
      {"{values: 3}", "must be a list"},
      {"{min: 1}", "'min' and 'max'"},
      {"{min: 2, max: 2}", "min (2) must be below max (2)"},
      {"{min: a, max: 2}", "'min' must be a number"},
      {"{min: 1, max: 9, q: 2}", "write distribution: q_uniform"},
      {"{value: 1, values: [1]}", "unknown key 'values' in 'x', which is constant"},
      {"{distribution: normal, min: 1}", "unknown key 'min'"},
      {"{distribution: loguniform, min: 1, max: 2}", "did you mean 'log_uniform'?"},
      {"{distribution: int_uniform, min: 0.5, max: 2}", "whole number"},
      {"{distribution: log_uniform_values, min: -9, max: -1}", "exponents go with log_uniform"},
      {"{distribution: log_uniform, min: 1, max: 1000}", "did you mean log_uniform_values?"},
      {"{distribution: q_normal, q: 0}", "'q' must be above 0"},
      {"{distribution: categorical, values: [1], probabilities: [1]}", "'probabilities'"},
      {"{values: [1, 2], probabilities: [0.5, 0.6]}", "sum to 1, not 1.1"},
      {"{parameters: {}}", "at least one"},
      {"{parameters: {a: {value: 1}}, value: 2}", "in the group 'x'"},
      {"{value: 2024-01-31}", "put it in quotes"},
      {"{value: 99999999999999999999}", "64 bits"},
      {"{value: !!python/tuple [1]}", "does not read the tag"},
      {"{value: \"a\\0\"}", "no program could receive"},
      {"&a {value: *a}", "part of what it stands for"},
      {"{value: *b}", "not valid YAML"},
      {"\n    value: 'open\n  y:\n    value: 1", "never closed"},
      {"{value: " + std::string(40, '[') + std::string(40, ']') + "}", "32 deep"},
      {std::string(1'000'000, '['), "32 deep"}};
  for (const auto& [definition, message] : parameters) {
    const std::string said = refusal([&text = definition] { domain_of(text); });
    EXPECT_THAT(said, HasSubstr(message));
    EXPECT_THAT(said, testing::ContainsRegex("^s.yaml:[67]: "));
  }
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "s.yaml:1: this is no W&B sweep file"},
      {kOne, "add method"},
      {kOne + "method: tpe", "s.yaml:2: 'method' must be"},
      {kOne + "method: custom", "--sampler"},
      {kOne + "method: bayes", "s.yaml:2: bayes needs a metric"},
      {kGrid + "parameters:\n  x: {min: 0.0, max: 1.0}", "s.yaml:6: 'x' is uniform, which a grid"},
      {kGrid + kOne + "command: python t.py", "s.yaml:6: 'command' must be a list"},
      {kGrid + kOne + "early_terminate: {type: hyperband, max_iter: 9}", "needs 's'"},
      {kGrid + kOne + "early_terminate: {type: hyperband, max_iter: 2, s: 1}", "no band"},
      {kGrid + kOne + "---\nmethod: grid", "s.yaml:7: a second document"},
      {kGrid + "parameters:\n\tx: {value: 1}", "s.yaml:6: "}};
  for (const auto& [yaml, message] : files)
    EXPECT_THAT(refusal([&text = yaml] { sweep_of(text); }), HasSubstr(message));
}

TEST(WandbFile, AliasesCannotBlowUp) {
  std::string yaml = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    yaml += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal([&] { translated(yaml); }), HasSubstr("250,000 values"));
  yaml = "a0: &a0 []\n";
  for (int i = 1; i < 40; ++i) yaml += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal([&] { translated(yaml); }), HasSubstr("32 deep"));
}

TEST(WandbFile, LikelyMistakesAreWarnedOf) {
  const std::string x = "parameters:\n  x: ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {x + "{distribution: log_uniform, min: 0.0001, max: 0.001}", "write log_uniform_values"},
      {x + "{distribution: q_log_uniform, min: 8, max: 32}", "write q_log_uniform_values"},
      {x + "{distribution: q_log_uniform, min: 32, max: 256}", "write q_log_uniform_values"},
      {x + "{distribution: log_uniform, min: 0, max: 0.1}", "write log_uniform_values"},
      {x + "{distribution: q_uniform, min: 0, max: 0.5}", "only one value"},
      {x + "{min: 0, max: 1}", "only ever 0 or 1"},
      {x + "{distribution: q_beta}", "smaller q"},
      {x + "{distribution: q_uniform, min: 1, max: 64, q: 8}", "can be 0"},
      {x + "{values: [None]}", "write null"},
      {x + "{value: “adam”}", "curly quote"},
      {kOne + "method: grid", "'method' replaces the one at s.yaml:2"},
      {kOne + "early_terminat: {}", "did you mean 'early_terminate'?"},
      {kOne + "command: [a, '${arg}']", "did you mean '${args}'?"},
      {kOne + "command: [a, '--p=${program}']", "an item of its own"},
      {kOne + "command: [a, '${envvar:UNSET}']", "gets the text UNSET"}};
  for (const auto& [yaml, warning] : cases)
    EXPECT_THAT(translated(kRandom + yaml).warnings, ElementsAre(HasSubstr(warning))) << yaml;
  EXPECT_EQ(refusal([] { domain_of("{distribution: q_log_uniform, min: 32, max: 256}"); }),
            "(accepted)");
  const std::string aim = "program: t.py\n" + kOne + "method: Grid\nmetric: {name: a, goal: ";
  for (const char* goal : {"max}", "Maximize}"})
    EXPECT_EQ(sweep_of(aim + goal).objectives[0].goal, Goal::kMax);
  EXPECT_THAT(refusal([&] { translated(aim + "up}"); }), HasSubstr("minimize or maximize"));
  EXPECT_THAT(translated(kRandom + x + "{distribution: log_uniform, min: -9, max: 2}").warnings,
              IsEmpty());
}

std::string any_parameters(space::Random& random, int depth) {
  const auto names =
      std::to_array<std::string_view>({"a", "B", "a.z", "x-y", "'é/ z'", "min", "when"});
  const auto shapes = std::to_array<std::string_view>(
      {"{value: null}", "{value: [1, {k: ~, 'a b': {}}]}", R"({value: "q\"'\\ \n{a}"})",
       "{values: [3e6, 1e-7, no, [], -.inf]}", "{values: [a, a, b]}", "{min: -3, max: 0}",
       "{min: 0, max: 1}", "{min: 1e-5, max: 1}", "{distribution: q_log_normal, q: 0.25}",
       "{distribution: q_log_uniform, min: -1, max: 3.3, q: 2}", "{distribution: beta, a: 0.2}"});
  std::vector<std::string> entries;
  for (const std::string_view name : names) {
    if (random.below(2) == 0 && !entries.empty()) continue;
    const bool nests = depth < 2 && random.below(5) == 0;
    entries.push_back(fmt::format("{}: {}", name,
                                  nests ? "{" + any_parameters(random, depth + 1) + "}"
                                        : std::string(shapes.at(random.below(shapes.size())))));
  }
  return "parameters: {" + join(entries, ", ") + "}";
}

TEST(WandbImport, GivesTomlThatMeansTheSame) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    space::Random random(seed);
    const std::string yaml = kRandom +
                             "command: [p, '{a}{{b}}${c}x', '${args}', '${args_json}']\n" +
                             any_parameters(random, 0);
    const Sweep direct = sweep_of(yaml);
    const Sweep imported = test::sweep_of(config::write_toml(direct.document));
    ASSERT_EQ(imported.space.signature(), direct.space.signature()) << yaml;
    EXPECT_EQ(imported.comparability_keys(), direct.comparability_keys());
    const Table params = direct.space.sample(1, 1).params;
    const auto argv = direct.command.argv(direct.bindings(params, {}, "/d", ""));
    EXPECT_EQ(imported.command.argv(imported.bindings(params, {}, "/d", "")), argv) << yaml;
    EXPECT_EQ(argv[1], "{a}{{b}}${c}x");
  }
}

}  // namespace
}  // namespace winnow::wandb
