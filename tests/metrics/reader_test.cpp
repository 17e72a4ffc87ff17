#include "metrics/reader.h"

#include "base/number.h"
#include "base/text.h"
#include "metrics/file.h"
#include "space/random.h"
#include "support/checks.h"

namespace winnow::metrics {
namespace {

std::string spell_out(const std::vector<protocol::Reading>& readings) {
  std::vector<std::string> parts;
  for (const auto& [name, value, step, ordinary] : readings) {
    parts.push_back(name + "=" + format_float(value) + (step ? "@" + format_float(*step) : ""));
  }
  return join(parts, " ");
}

// With a "!" for each warning.
std::string finish(Reader& reader) {
  reader.finish();
  std::string text;
  std::string warnings;
  for (const protocol::ToDriver& message : reader.take_messages()) {
    if (const auto* reported = std::get_if<protocol::Reported>(&message))
      text += spell_out(reported->readings);
    if (std::holds_alternative<protocol::Warning>(message)) warnings += "!";
  }
  return text + warnings;
}

std::string read(std::string_view output,
                 const protocol::MetricRules& rules = {.names = {"loss"}}) {
  Reader reader({}, rules);
  reader.feed(0, output);
  return finish(reader);
}

TEST(TaggedLine, BothForms) {
  EXPECT_EQ(read("winnow: loss=0.31 acc=.9 step=3"), "loss=0.31@3.0 acc=0.9@3.0");
  EXPECT_EQ(read(R"(winnow: {"loss": 1e-5, "val": {"acc": NaN}, "step": 0.5})"),
            "loss=1.0e-05@0.5 val.acc=nan@0.5");
  EXPECT_EQ(read("\x1b[32mwinnow:\x1b[0m acc=-inf"), "acc=-inf");
  EXPECT_EQ(read("said winnow: acc=1"), "");
}

TEST(TaggedLine, ABadValueCostsOnlyItself) {
  EXPECT_EQ(read("winnow: loss=1 acc=high"), "loss=1.0!");
  EXPECT_EQ(read("winnow: loss=1 step=last"), "!");
  EXPECT_EQ(read("winnow: {\"loss\": 1"), "!");
}

TEST(OrdinaryOutput, NumbersReadAsWritten) {
  const std::vector<std::pair<std::string, double>> cases{
      {"loss=1e-05", 1e-5},
      {"loss: .91", 0.91},
      {"loss 888", 888},
      {"loss = +2.5E3.", 2500},
      {"{'loss': '0.31'}", 0.31},
      {R"({\"loss\": 0.31})", 0.31},
      {"loss: tensor(0.25, device='cuda:0', grad_fn=<NllLossBackward0>)", 0.25},
      {"loss: tf.Tensor([0.25], shape=(1,))", 0.25},
      {"│   loss   │   0.125   │", 0.125},
      {"|    loss    | -3 |", -3},
      {"\x1b[1mlo\x1b[0mss\x1b[0m: \x1b[36m0.5\x1b[0m", 0.5},
      {"\xEF\xBB\xBFloss: 0.5±0.1", 0.5},
      {"a=1,loss=0.5,2", 0.5},
      {"loss: 1,234.5", 1234.5},
      {"loss: 12.5ms", 12.5},
      {"Final loss: 0.5", 0.5},
      {"loss: 0.5, smoothed loss: 0.6", 0.5},
      {"INFO loss: 0.5, aux loss: 0.1", 0.5},
      {"INFO:root:loss:0.5", 0.5},
      {"loss: 0.5 - acc(top1): 1 * ", 0.5},
      {"loss: 0.6 -> loss: 0.5", 0.5}};
  for (const auto& [line, value] : cases)
    EXPECT_EQ(read(line), "loss=" + format_float(value)) << line;
}

TEST(OrdinaryOutput, OnlyWholeNamesWithWholeNumbersMatch) {
  for (const char* line : {"val_loss=1",
                           "loss_scale=1",
                           "loss scale: 1",
                           "val/loss: 1",
                           "val-loss: 1",
                           "val.loss: 1",
                           "Val loss: 1",
                           "Loss: 1",
                           "loss2: 1",
                           "loss@5: 1",
                           "éloss=1",
                           "train.py --loss 1",
                           "loss=l2",
                           "loss=FocalLoss(2.0)",
                           "loss: [0.5, 0.4]",
                           "loss=0.5_lr=1",
                           "loss=0.5-epoch=3.ckpt",
                           "loss: 1.2.3",
                           "loss 12:30:01",
                           "loss: 3k",
                           "loss == 1",
                           "loss=0x1F",
                           "loss: information",
                           "  loss = -1 * np.log(p)",
                           "loss = 1 - dice(a, b)",
                           "loss: 3.1×10^-3",
                           "loss:0.95: 0.4",
                           "main:loss:57 - hello",
                           "[val] loss: 1",
                           "Val. loss: 1"}) {
    EXPECT_EQ(read(line), "") << line;
  }
  EXPECT_EQ(read("loss: 0,31\nloss: 1,234\n"), "!");
  EXPECT_EQ(read("Avg. loss: 1", {.names = {"loss", "Avg. loss"}}), "Avg. loss=1.0");
}

TEST(OrdinaryOutput, RedrawsAreNotSteps) {
  EXPECT_EQ(read("\r1% loss=9\r2% loss=8\r100% loss=7\n\r1% loss=6\r100% loss=5\r\n"),
            "loss=7.0 loss=5.0");
  EXPECT_EQ(read("\r1% loss=9\r      \ra message\n\r2% loss=8\r      \r"), "loss=8.0");
  EXPECT_EQ(read("\router\n\rloss=9\x1b[A\n\rloss=8\x1b[A\n\rloss=7\x1b[A\r"), "loss=7.0");
  EXPECT_EQ(read("\r1% loss=9\r      \rloss: 3\n"), "loss=3.0");
}

TEST(OrdinaryOutput, TheStepHoldsUntilTheNextOne) {
  const protocol::MetricRules rules{.names = {"loss"}, .step = "Epoch"};
  EXPECT_EQ(read("Epoch 3/10\nloss: 1\nloss: 2, Epoch: 4.5\n", rules), "loss=1.0@3.0 loss=2.0@4.5");
  EXPECT_EQ(read("\rEpoch 0: loss=9\rEpoch 0: loss=8\rEpoch 1: loss=7\rEpoch 1: loss=6", rules),
            "loss=8.0@0.0 loss=6.0@1.0");
  for (const char* line :
       {"Train Epoch: 2 loss: 1", "Epoch [2/5], loss: 1", "Epoch(train) [ 2][10/90] loss: 1",
        "INFO Epoch 2 loss: 1, best Epoch 1, time per Epoch: 9s"}) {
    EXPECT_EQ(read(line, rules), "loss=1.0@2.0") << line;
  }
  EXPECT_EQ(read("Epoch 1,000 loss: 1", rules), "loss=1.0@1000.0");
}

TEST(OrdinaryOutput, APatternReplacesTheGeneralRule) {
  const protocol::MetricRules rules{
      .names = {"score"},
      .step = "round",
      .patterns = {{"score", R"(got (\S+) points)"}, {"round", R"(^\[(\d+)\])"}}};
  EXPECT_EQ(read("score=1\n[4] got 2 points, then got 3% points\ngot no points", rules),
            "score=3.0@4.0!");
}

TEST(OrdinaryOutput, ABarLeftOpenIsOlderThanWhatTheOtherStreamSaysLater) {
  Reader reader({}, {.names = {"loss"}});
  reader.feed(1, "\r1/2 loss=9\r2/2 loss=8");
  reader.feed(0, "Final loss: 1\n");
  reader.feed(1, "\n");
  EXPECT_EQ(finish(reader), "loss=1.0");
}

TEST(OrdinaryOutput, ATaggedReportEndsIt) {
  EXPECT_EQ(read("\rloss=1\rwinnow: loss=2\nloss=3\n"), "loss=2.0");
}

TEST(OrdinaryOutput, TheNamesThatAppearAreListed) {
  EXPECT_THAT(names_in("iter 7: val loss 1.5 - val/acc: 0.5 {'f1': 1} mode=fast a.pt\n"),
              ElementsAre("f1", "val/acc", "val loss", "iter"));
}

TEST(Reader, ReportsDoNotDependOnHowTheStreamsAreCut) {
  const std::string out = "noise\r\nwinnow: a=1\r\n" + std::string(300'000, 'x') +
                          "\n\rloss=1\rloss=25\r\n50%\rwinnow: b=2";
  space::Random random(6);
  for (int round = 0; round < 30; ++round) {
    Reader reader({}, {.names = {"loss"}});
    for (std::size_t at = 0; at < out.size();) {
      const std::size_t size = 1 + random.below(out[at] == 'x' ? 5000 : 5);
      reader.feed(0, std::string_view(out).substr(at, size));
      reader.feed(1, "\r 10%|#  ");
      at += size;
    }
    ASSERT_EQ(finish(reader), "a=1.0 loss=25.0 b=2.0");
  }
}

TEST(MetricsFile, ObjectsListsAndLines) {
  const auto parse = [](std::string_view text) {
    const Reports reports = parse_file(text, {.step = "epoch", .objectives = {"loss"}});
    return spell_out(reports.readings) + reports.problem;
  };
  EXPECT_EQ(parse("\xEF\xBB\xBF{\r\n \"val\": {\"a\": 1},\r\n \"name\": \"x\", \"b\": \"2\"\r\n}"),
            "val.a=1.0 b=2.0");
  EXPECT_EQ(parse(R"([{"a": 1, "step": 5}, {"a": NaN, "b": null}])"), "a=1.0@5.0 a=nan");
  EXPECT_EQ(parse(R"({"a": [3, 2], "epoch": [0, 1]})"),
            "a=3.0@0.0 a=2.0@1.0 epoch=0.0@0.0 epoch=1.0@1.0");
  EXPECT_EQ(parse("{\"a\": 1}\n\n{\"a\": \n{\"a\": 2}"),
            "a=1.0 a=2.0line 3 is not a JSON object: '{\"a\":'");
  EXPECT_EQ(parse(R"({"log": [{"a": 1, "step": 1}, {"a": 2, "step": 2}, {"a": 3, "step": 2}]})"),
            "a=1.0@1.0 a=3.0@2.0");
  EXPECT_EQ(parse(R"({"loss": [null, 1, null]})"),
            "loss=1.0the last value of 'loss' is 'null', which is no number");
  EXPECT_EQ(parse(R"({"a": "0,5"})"), "'a' has '0,5', which needs a decimal point");
}

}  // namespace
}  // namespace winnow::metrics
