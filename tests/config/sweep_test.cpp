#include <fmt/core.h>

#include "base/text.h"
#include "config/arguments.h"
#include "os/capture.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::config {
namespace {

using test::sweep_of;

const std::string kCommand = "command = ['true']\n";

TEST(SweepFile, ParametersKeepTheirOrderAndGroupsOnlyName) {
  const Sweep sweep = sweep_of(kCommand + R"([params]
z = [1, 2]
model.depth = { min = 2, max = 4 }
a = { value = [256, 128] }
[params.range]
min = 1
max = 2)");
  EXPECT_THAT(sweep.space.names(), ElementsAre("z", "model.depth", "a", "range.min", "range.max"));
  EXPECT_EQ(sweep.search.budget, 6);
}

TEST(SweepFile, AutoWalksAGridOnlyIfItFitsTheBudget) {
  const std::string start = kCommand + "params.x = [1, 2, 3]\nsearch.trials = ";
  EXPECT_EQ(sweep_of(start + "3").search.method, search::Method::kGrid);
  EXPECT_EQ(sweep_of(start + "9").search.budget, 3);
  EXPECT_EQ(sweep_of(start + "2").search.method, search::Method::kSobol);
  EXPECT_EQ(sweep_of(start + "2\nobjective = { metric = 'a', goal = 'min' }").search.method,
            search::Method::kGp);
}

TEST(SweepFile, MistakesNameTheirLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[resources]\ngpu = 1",
       "sweep.toml:3: unknown key 'gpu' in [resources]; did you mean 'gpus'?"},
      {"[params]\nx = []", "sweep.toml:3: "},
      {"[params]\nx = { min = 5, max = 1 }", "sweep.toml:3: "},
      {"[params]\nx = { min = 0, max = 1 }", "type"},
      {"[params]\nx = { min = 0.0, max = 1.0, log = true }", "sweep.toml:3: "},
      {"[params]\nx = { min = 0.0, max = 2.0 }", "sweep.toml:3: 'x' is a continuous range"},
      {"[params]\nx = [1,", "sweep.toml:3: "},
      {"[objective]\nmetric = 'loss'", "sweep.toml:2: [objective] needs goal"},
      {"[resources]\ngpus = 1.5", "sweep.toml:3: 'gpus' must be a whole number or a fraction"},
      {"[resources]\nmemory = 4", "sweep.toml:3: memory: "},
      {"[resources]\ncpus = '4'", "leave out the quotes"},
      {"[resources]\nenforce_memory = true", "needs 'memory'"},
      {"[limits]\njobs = 0", "sweep.toml:3: 'jobs' must be at least 1"},
      {"resources.gpus = 1\nenv.CUDA_VISIBLE_DEVICES = '0'", "sweep.toml:3: CUDA_VISIBLE_DEVICES"},
      {"[params]\nx = { value = 1, when = 'y > 1' }\ny = 2",
       "sweep.toml:3: 'x' can depend only on earlier parameters; move 'y'"},
      {"[params]\nx = { expr = 'x + 1' }", "sweep.toml:3: 'x' cannot depend on itself"},
      {"[params]\nx = { values = [1, 2], weights = [1] }",
       "sweep.toml:3: 'weights' must be a list of 2"},
      {"[params]\nx = { values = [1], min = 1 }", "'values', which cannot be combined with 'min'"},
      {"[params]\nx = { mean = 1 }", "both 'mean' and 'std'"},
      {"[params]\nx = { mean = 1, std = 0 }", "std must be above 0"},
      {"[params]\nx = { mean = '1', std = 1 }", "leave out the quotes"},
      {"[params]\nx = { mean = 0, std = 1, min = 99 }", "so far from the mean"},
      {"[params]\nx = { mean = 0, std = 1, step = 1 }",
       "'x' has no bounds, so the search has no end"},
      {"params = { a = [1, 2], b = [1] }\nsearch.zip = [['a', 'b']]",
       "sweep.toml:3: 'a' has 2 values and 'b' has 1"},
      {"params = { a = [1], b = [1] }\nsearch.zip = ['a', 'b']", "must be a list of groups"},
      {"params.lr = [1]\nsearch.first = [{ lr = 2 }]",
       "sweep.toml:3: 2 is not among the values of 'lr'"},
      {"params.lr = { min = 1e-5, max = 0.003, log = true }\n"
       "search = { trials = 9, first = [{ lr = 0.01 }] }",
       "0.01 is outside the range of 'lr', which goes from 1.0e-05 to 0.003"},
      {"params.n = { min = 2, max = 8, step = 2 }\nsearch.first = [{ n = 3 }]",
       "3 is between two steps of 'n', which goes from 2 to 8"},
      {"params.n = { min = 2, max = 8 }\nsearch.first = [{ n = 'a' }]",
       "the text 'a' is not a number, and 'n' is a range"},
      {"params.lr = [1]\nsearch.first = [{ lrr = 1 }]", "did you mean 'lr'"},
      {"params.a = [1, 2]\nsearch = { first = [{ a = 1 }], constraints = ['a > 1'] }",
       "rules them out"},
      {"params.a = [1]\nsearch.constraints = ['0 < a < 2']", "sweep.toml:3: in '0 < a < 2'"},
      {"search = { shuffle = true, sampler = 'random' }", "grid sampler only"},
      {"metrics.patterns.a = '\\d+'", "sweep.toml:2: '\\d+' must have one group"},
      {"metrics.patterns.a = '(?<=a)(1)'", "RE2's syntax"},
      {"metrics = { tagged_only = true, also = ['a'] }", "leaves unread"},
      {"templates.'../a' = 'b'", "cannot be the name of a file"},
      {"a = [}", "sweep.toml:2: this is not valid TOML"},
      {"a = 1 é", "sweep.toml:2: this is not valid TOML"},
      {"a = 1 \u2FB4", "sweep.toml:2: this is not valid TOML"},
      {"größe = 1", "saw 'ö'"},
      {"a = \"\"\"\\é\"\"\"", "sweep.toml:2: this is not valid TOML"},
      {"a = '\U000D00E9'", "sweep.toml:2: Unicode has no characters"},
      {R"(a = "\U000d00e9")", "sweep.toml:2: Unicode has no characters"},
      {"search.repeats = 10001", "sweep.toml:2: 'repeats' may be 10,000 at most"},
      {"params.a = [1]\nsearch.constraints = ['a % 0.5 = 0']", "write mod(a, b)"},
      {"search.sampler = 'tpe'", "sweep.toml:2: the tpe sampler needs an objective"},
      {"early_stop.type = 'asha'", "early stopping needs an objective"},
      {"early_stop = { type = 'median', eta = 2 }", "unknown key 'eta' for type \"median\""},
      {"objective = { metric = 'a', goal = 'min' }\nearly_stop = { type = 'asha', eta = 1 }",
       "'eta' must be above 1"},
      {"objective = { metric = 'a', goal = 'min' }\nearly_stop.type = 'patience'", "needs 'steps'"},
      {"objective = [{ metric = 'a', goal = 'min' }, { metric = 'b', goal = 'min', reduce = 'best' "
       "}]",
       "give it to the first"},
      {"params.x = { min = 0.0, max = 2.0, grid = true }", "grid = true needs a list"},
      {"params = { a = [1, 2], b = { values = [1], grid = true, when = 'a = 1' } }",
       "'a', on which it depends"},
      {"params.x = { min = 1, max = 1000000000, grid = true }", "10,000 combinations at most"},
      {"env.A = '{nope}'", "sweep.toml:2: unknown placeholder {nope}"},
      {"[[resources.override]]\nwhen = 'y > 1'", "sweep.toml:3: in 'y > 1': unknown name 'y'"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal([&] { sweep_of(kCommand + one.first); }), HasSubstr(one.second));
  }
}

TEST(SweepFile, AnyLetterMayStartAContinuedLine) {
  for (const std::string word : {"école", "λ", "Жук", "あ", "ﬁn", "\uFE70", "語", "😀"}) {
    const std::string toml = fmt::format("'{0}' = \"\"\"a \\\n  {0}\"\"\" # {0}", word);
    EXPECT_EQ(parse_toml(toml, "s.toml").plain(), Value(Table{{word, "a " + word}}));
  }
}

TEST(SweepFile, ATemplateCannotTakeAFileThatItNamesItself) {
  for (const auto& [name, placeholder] :
       {std::pair("params.json", "{@config}"),
        std::pair("wandb-params.json", "{@wandb.args_json_file}")}) {
    const std::string toml = kCommand + fmt::format("templates.'{}' = '{}'", name, placeholder);
    // Each template's content is the name of its source.
    const LoadContext context{"s", "", false, [](const std::string& path) { return path; }};
    EXPECT_THAT(refusal([&] { read_sweep(parse_toml(toml, "s.toml"), context); }),
                HasSubstr("s.toml:2: " + quote(name) + " cannot be the name of a file"));
  }
}

TEST(SweepFile, MistakesAboutAFunctionNameTheirLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {kCommand + "function = 'a.py:f'", "sweep.toml:1: a sweep has a command or a function"},
      {kCommand + "python = 'python3'", "sweep.toml:2: 'python' is only for"},
      {kCommand + "fork = false", "sweep.toml:2: 'fork' is only for"},
      {"function = 'fit.py'", "sweep.toml:1: 'fit.py' must be a file or a module, a colon"},
      {"function = 'fit.py:'", "such as 'fit.py:objective'"},
      {"function = 'fit.py:f()'", "such as 'fit.py:objective'"},
      {"function = 'pkg/mod:f'", "'pkg.mod:fn'"},
      {"function = ':f'", "'pkg.mod:fn'"},
      {"function = 'a.py:f'\npython = ''", "sweep.toml:2: 'python' is empty"},
      {"function = 'a.py:f'\nfork = 'no'", "sweep.toml:2: "},
      {"[params]\nfunction = 'a.py:f'", "move 'function' above the first [table]"}};
  for (const auto& one : cases) {
    EXPECT_THAT(refusal([&] { sweep_of(one.first); }), HasSubstr(one.second));
  }
}

TEST(SweepFile, AnImportGetsOnlyTheVariablesThatItsTrialsShare) {
  const Sweep sweep = sweep_of(R"(function = "pkg.mod:fn"
params.n = [1, 2]
env = { FIXED = 1, OWN = "{n}", RAYON_NUM_THREADS = "{n}", CUDA_CACHE_PATH = "{@dir}" })");
  const protocol::Function function = sweep.command.function_for({{"n", 2}});
  EXPECT_THAT(function.variables, ElementsAre("FIXED=1", "RAYON_NUM_THREADS=2"));
  EXPECT_THAT(function.per_trial_variables, ElementsAre("OWN", "CUDA_CACHE_PATH"));
}

TEST(SweepFile, EveryMatchingOverrideApplies) {
  const Sweep sweep = sweep_of(kCommand + R"(params.n = [1, 2, 3]
[resources]
cpus = 1
override = [{ when = "n > 1", cpus = 2, memory = "1GB" }, { when = "n > 2", cpus = 3 }])");
  EXPECT_EQ(sweep.resources.requests().size(), 3);
  const schedule::Shape shape = sweep.resources.request_for({{"n", 3}}).shape;
  EXPECT_EQ(shape.cpus, Amount::whole(3));
  EXPECT_EQ(shape.memory, 1'000'000'000);
}

TEST(SweepFile, NoShapeIsCheckedForWhatTheConstraintsExclude) {
  const Sweep sweep = sweep_of(kCommand + R"(params = { n = [1, 2, 3], big = { expr = "n * n" } }
search.constraints = ["n < 3"]
resources.override = [{ when = "big = 4", cpus = 2 }, { when = "big = 9", cpus = 999 }])");
  EXPECT_EQ(sweep.resources.requests().size(), 2);
  EXPECT_THAT(sweep.warnings, ElementsAre(HasSubstr("matches no configuration")));
  EXPECT_EQ(
      sweep_of(kCommand + "params.n = { min = 1, max = 100000 }\nsearch.constraints = ['n < 9']\n"
                          "resources.override = [{ when = 'n > 50', cpus = 999 }]")
          .resources.requests()
          .size(),
      1);
}

TEST(Command, AnItemIsDroppedWhereItsParameterIsAbsent) {
  const std::string params = "params = { a = [1, 2], m = { value = 5, when = 'a = 2' } }\n";
  const Sweep sweep = sweep_of(params + "command = ['e', '--m={m}', '{a}']");
  EXPECT_THAT(sweep.command.argv(sweep.bindings({{"a", 1}}, {}, "/d", "")), ElementsAre("e", "1"));
  EXPECT_THAT(sweep_of(params + "command = ['e', '-D', 'm={m}']").warnings,
              ElementsAre(HasSubstr("'-D' stays")));
  EXPECT_THAT(refusal([&] { sweep_of(params + "command = ['e', '--beta', '{m}']"); }),
              HasSubstr("sweep.toml:2: {m} may be absent, so it cannot be an item of its own; "
                        "write \"--beta={m}\""));
}

TEST(Arguments, EachStyleSpellsEachKindOfValue) {
  const Table params{{"lr", 1e-5}, {"on", true},         {"off", false}, {"none", {}},
                     {"n", -1},    {"dims", List{2, 3}}, {"s", "007"}};
  EXPECT_THAT(as_flags(params),
              ElementsAre("--lr", "1.0e-05", "--on", "--n=-1", "--dims", "2", "3", "--s", "007"));
  EXPECT_THAT(as_args(params), ElementsAre("--lr=1.0e-05", "--on=true", "--off=false",
                                           "--none=null", "--n=-1", "--dims=[2,3]", "--s=007"));
  EXPECT_THAT(as_hydra(params), ElementsAre("lr=1.0e-05", "on=true", "off=false", "none=null",
                                            "n=-1", "dims=[2,3]", "s='007'"));
}

TEST(Command, OnlyNamesInBracesArePlaceholders) {
  const Sweep sweep = sweep_of(
      "params.x = 1\ncommand = ['e', '${HOME}', '{print $1}', '{{x}}', '{x}{@id}', '{@json}', "
      "'{a,b}']");
  const Table params{{"x", 1}};
  EXPECT_THAT(sweep.command.argv(sweep.bindings(params, {TrialId{7}, 1}, "/d", "")),
              ElementsAre("e", "${HOME}", "{print $1}", "{x}", "17", R"({"x":1})", "{a,b}"));
}

TEST(Command, AValueReachesARealShellAsTextInsideAnyQuotes) {
  const Sweep sweep = sweep_of(R"toml(params.v = 1
command = """printf '[%s]' {v} '{v}' "{v}" "$(printf %s. {v})" a{v}b; cat <<END
{v}
END"""
)toml");
  const std::vector<std::string> pieces{"a", " ", "'", "\"", "$(echo)", "`", "\\", "\n", "*",
                                        ";", "#", "é", "$x", "-",       "~", "!",  ">",  "END"};
  space::Random random(8);
  for (int round = 0; round < 150; ++round) {
    std::string v;
    for (std::uint64_t left = random.below(5); left > 0; --left)
      v += pieces[random.below(pieces.size())];
    const Table params{{"v", v}};
    const os::Captured ran =
        os::capture(sweep.command.argv(sweep.bindings(params, {}, "/d", "")), 60);
    ASSERT_EQ(ran.output, fmt::format("[{0}][{0}][{0}][{0}.][a{0}b]{0}\n", v)) << ran.failure;
  }
}

}  // namespace
}  // namespace winnow::config
