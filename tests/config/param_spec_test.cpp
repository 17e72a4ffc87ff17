#include "config/param_spec.h"

#include <fmt/core.h>

#include "base/text.h"
#include "config/flags.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/sweeps.h"

namespace winnow::config {
namespace {

Sweep sweep_with(const std::string& spec, const std::string& placeholder = "{x}") {
  DocumentNode document{.origin = "the command line"};
  apply({.params = {"x=" + spec},
         .command = {"echo", placeholder},
         .settings = {{"--trials", "search.trials", "1000"}}},
        document);
  return read_sweep(std::move(document), {"sweep", "/work"});
}

Value values_of(const std::string& spec) {
  return sweep_with(spec).space.parameters()[0].domain.examples(1000);
}

std::string given_by(const std::string& spec, const std::string& placeholder = "{x}") {
  const Sweep sweep = sweep_with(spec, placeholder);
  std::vector<std::string> words;
  for (const Value& value : sweep.space.parameters()[0].domain.examples(1000)) {
    const Table params{{"x", value}};
    const auto argv = sweep.command.argv(sweep.bindings(params, {}, "", ""));
    words.insert(words.end(), argv.begin() + 1, argv.end());
  }
  return join(words, " ");
}

TEST(ParamSpec, HydrasSweepsGiveTheirValues) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"range(2,6)", "[2,3,4,5]"},
      {"range(3)", "[0,1,2]"},
      {"range(0, 10, step=4)", "[0,4,8]"},
      {"range(stop=2)", "[0,1]"},
      {"range(1,2)", "[1]"},
      {"range(5,0,-2)", "[5,3,1]"},
      {"range(-0.3,0.1,0.1)", "[-0.3,-0.2,-0.1,0.0]"},
      {"range(0,1,0.25)", "[0.0,0.25,0.5,0.75]"},
      {"choice(relu, tanh)", R"(["relu","tanh"])"},
      {"choice([1,2],[3])", "[[1,2],[3]]"},
      {"[1,2]", "[[1,2]]"},
      {"[],{}", "[[],{}]"},
      {"{a:1,b:[x, 'y,z']},{a:null}", R"([{"a":1,"b":["x","y,z"]},{"a":null}])"},
      {"null,NULL,None", R"([null,"None"])"},
      {R"('1,2',b,"3",'it\'s','')", R"(["1,2","b","3","it's",""])"},
      {R"(a\,b,c\d)", R"(["a,b","c\\d"])"},
      {"${oc.env:A,b},../data,it's", R"(["${oc.env:A,b}","../data","it's"])"},
      {"int(interval(1,3))", "[1,2,3]"},
      {"float(range(1,3))", "[1.0,2.0]"},
      {"int(choice(1.9,'7'))", "[1,7]"},
      {"str(1),float(2),bool(0)", R"(["1",2.0,false])"},
      {"str(3.10)", R"(["3.10"])"},
      {"json_str({a:1})", R"(["{\"a\":1}"])"},
      {"sort(3,1,2)", "[1,2,3]"},
      {"sort(range(1,4),reverse=true)", "[3,2,1]"},
      {"sort([2,1])", "[[1,2]]"},
      {"16..256:log:5", "[16,32,64,128,256]"},
      {"1e-4..1e-1:log:4", "[0.0001,0.001,0.01,0.1]"},
      {"1..5:2", "[1,3,5]"},
      {"3.9,3.10", R"(["3.9","3.10"])"},
      {"3.10", R"(["3.10"])"},
      {"3.10,3.11", R"(["3.10","3.11"])"},
      {"1.05,1.10,1.20", "[1.05,1.1,1.2]"},
      {"1.2,1.20", R"(["1.2","1.20"])"},
      {"0.05,0.10,.5,1e-3", "[0.05,0.1,0.5,0.001]"},
      {"64_64,128_128,10_000,007,0x1F", R"(["64_64","128_128",10000,"007","0x1F"])"},
      {"True,false", "[true,false]"}};
  for (const auto& [spec, values] : cases) EXPECT_EQ(to_json(values_of(spec)), values) << spec;
}

TEST(ParamSpec, IntervalsAreContinuous) {
  const auto definition = [](const char* spec) { return read_param_spec(spec, "-p").plain(); };
  EXPECT_EQ(definition("interval(1,5)"), (Table{{"min", 1.0}, {"max", 5.0}}));
  EXPECT_EQ(definition("tag(log, interval(1e-5, end=1))"),
            (Table{{"min", 1e-5}, {"max", 1.0}, {"log", true}}));
}

TEST(ParamSpec, ValuesArriveAsTyped) {
  for (const char* spec : {"3.9,3.10", "0.10,2.50,.5", "64_64,32_32", "True,False", "0.00001"})
    EXPECT_EQ(given_by(spec), replace_all(spec, ",", " "));
  EXPECT_EQ(given_by("0.10,False", "{@flags}"), "--x 0.10 --x False");
  EXPECT_EQ(given_by("0.10,3,False", "{@hydra}"), "x=0.10 x=3 x=false");
}

TEST(ParamSpec, WhatCannotBeExpandedIsRefused) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"glob(*)", "search path"},
      {"a,glob(*,exclude=b)", "search path"},
      {"rnage(1,5)", "rnage(...) cannot be expanded"},
      {"shuffle(1,2)", "search.shuffle"},
      {"1,range(2,5)", "cannot be one of several"},
      {"choice(choice(1,2),3)", "cannot be one of several"},
      {"choice()", "is empty"},
      {"range(3,3)", "the range is empty"},
      {"range(1,5,0)", "the range is empty"},
      {"range(1,4,10)", "step is wider"},
      {"1..4:10", "is wider than its range"},
      {"1e-5..1e-1:5", "is wider than its range"},
      {"range(a,b)", "takes numbers"},
      {"range(1,2,3,4)", "too many"},
      {"range(1,end=4)", "has no argument 'end'"},
      {"tag(fast,interval(1,2))", "only tag"},
      {"tag(log,choice(1,2))", "is for an interval"},
      {"int(x)", "cannot convert 'x'"},
      {"1..3:log:9", "do not fit"},
      {"0..8:log:3", "above 0"},
      {"1..8:log:0.5", "number of points"},
      {"[1,2", "a ']' is missing"},
      {"'a", "a closing ' is missing"},
      {"'a'b", "a comma is missing"},
      {"a,,b", "a value is empty"},
      {std::string(40, '['), "32 deep"}};
  for (const auto& [spec, message] : cases)
    EXPECT_THAT(refusal([&] { sweep_with(spec); }), HasSubstr(message)) << spec;
}

TEST(ParamSpec, ReadsWhatTheHydraPlaceholderWrites) {
  const std::string_view letters = "a1.-_ '\"\\,:=[](){}";
  space::Random random(16);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (auto left = random.below(6); left > 0; --left)
      text += letters[random.below(letters.size())];
    const Value value = round % 2 == 0 ? Value(text) : Value(List{text, Table{{"k", text}}});
    const std::string written = as_hydra({{"x", value}})[0].substr(2);
    ASSERT_EQ(read_param_spec(written, "-p").plain(), List{value}) << written;
  }
}

std::string command_line(const std::string& toml, const Table& params) {
  const Sweep sweep = test::sweep_of(toml);
  return sweep.command.argv(sweep.bindings(params, {}, "", "")).back();
}

TEST(Booleans, EachStyleSpellsEveryPlaceholder) {
  const std::vector<std::array<std::string, 3>> styles{
      {"switch", "--x | --x | --x | a_true", " |  |  | a_false"},
      {"negate", "--x | --x | --x | a_true", "--no-x | --no-x | --no-x | a_false"},
      {"lower", "--x true | --x=true | true | a_true", "--x false | --x=false | false | a_false"},
      {"Python", "--x True | --x=True | True | a_True", "--x False | --x=False | False | a_False"},
      {"digit", "--x 1 | --x=1 | 1 | a_1", "--x 0 | --x=0 | 0 | a_0"}};
  const std::string command = "command = 'go {@flags} | {@args} | {x} | a_{x}'\n";
  for (const auto& [style, on, off] : styles) {
    for (const std::string& rest :
         {fmt::format("booleans = '{}'\nparams.x = [true, false]", style),
          fmt::format(
              "booleans = 'digit'\nparams.x = {{ values = [true, false], booleans = '{}' }}",
              style)}) {
      EXPECT_EQ(command_line(command + rest, {{"x", true}}), "go " + on);
      EXPECT_EQ(command_line(command + rest, {{"x", false}}), "go " + off);
    }
  }
}

TEST(Booleans, FlagsThatCanMeetFalseNeedAStyle) {
  const auto refusal_of = [](const std::string& rest) {
    return refusal([&] { test::sweep_of("command = ['go', '{@flags}']\n" + rest); });
  };
  for (const char* rest :
       {"params.x = false", "params.x = [1, false]",
        "params.n = [1, 2]\nparams.x = { expr = 'n > 1' }",
        "params.n = [1, 2]\nparams.x = [true, false]\nsearch.zip = [['n', 'x']]"}) {
    EXPECT_THAT(refusal_of(rest), HasSubstr("'x' can be false")) << rest;
  }
  EXPECT_THAT(refusal_of("params.x = false"), HasSubstr("BooleanOptionalAction"));
  EXPECT_EQ(refusal_of("params.x = true\nparams.y = [0, 'false']"), "(accepted)");
  EXPECT_THAT(refusal_of("params.x = { values = [0, 1], booleans = 'digit' }"),
              HasSubstr("never true or false"));
  EXPECT_THAT(
      refusal([] {
        test::sweep_of("command = ['go', '--x', '{x}']\nbooleans = 'switch'\nparams.x = false");
      }),
      HasSubstr("even for false"));
}

TEST(Booleans, OnlyAStyleThatChangesTheCommandChangesItsMeaning) {
  const auto changes = [](const std::string& placeholder, const std::string& style) {
    return !test::sweep_of(fmt::format("command = ['go', '{}']\nbooleans = '{}'\nparams.x = false",
                                       placeholder, style))
                .command.changed_booleans()
                .empty();
  };
  EXPECT_FALSE(changes("{@flags}", "switch"));
  EXPECT_TRUE(changes("{@flags}", "negate"));
  EXPECT_FALSE(changes("{@args}", "lower"));
  EXPECT_TRUE(changes("{x}", "switch"));
  EXPECT_FALSE(changes("{@json}", "digit"));
}

TEST(SweepFile, ParametersThatNoPlaceholderCarriesAreFound) {
  const Sweep sweep = test::sweep_of(
      "command = 'go {a} {twice}'\n[params]\na = [1, 2]\nb = [1, 2]\nc = 3\n"
      "twice = { expr = '2 * c' }\nd = 1");
  EXPECT_THAT(sweep.command.unpassed_params(sweep.space), ElementsAre("b", "d"));
}

TEST(SweepFile, KeywordsWorkInAnyLetterCase) {
  const Sweep sweep = test::sweep_of(
      "command = 'go'\nobjective = { metric = 'a', goal = 'MAX', reduce = 'Best' }\n"
      "params.x = { min = 0, max = 1, type = 'FLOAT' }\nsearch = { sampler = 'TPE', trials = 3 }\n"
      "early_stop.type = 'Median'\npool = { type = 'SSH', hosts = ['a'] }");
  EXPECT_EQ(sweep.objectives[0], (Objective{"a", Goal::kMax, Reduce::kBest}));
  EXPECT_EQ(sweep.search.method, search::Method::kTpe);
  EXPECT_EQ(sweep.early_stop.value_or(search::EarlyStopSettings()).rule, search::Rule::kMedian);
}

}  // namespace
}  // namespace winnow::config
