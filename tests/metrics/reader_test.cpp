#include "metrics/reader.h"

#include "base/number.h"
#include "base/text.h"
#include "metrics/file.h"
#include "metrics/growing_file.h"
#include "metrics/marks.h"
#include "space/random.h"
#include "support/checks.h"

namespace winnow::metrics {
namespace {

std::string spell_out(const std::vector<protocol::Reading>& readings) {
  std::vector<std::string> parts;
  for (const auto& [name, value, step, kind, starts_anew] : readings) {
    parts.push_back(name + "=" + format_float(value) + (step ? "@" + format_float(*step) : ""));
  }
  return join(parts, " ");
}

// With a "!" for each warning.
std::string finish(Reader& reader) {
  reader.finish();
  std::string text;
  std::string warnings;
  for (const Reader::Message& message : reader.take_messages()) {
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

TEST(TaggedLine, MayFollowALoggersPrefixOrABar) {
  for (const std::string prefix :
       {"INFO:root:", "[rank0]: ", "2026-01-02 10:11:12 - train - INFO - ", "INFO ", "10:11:12 ",
        "\x1b[32mINFO\x1b[0m | ", " 41%|##  | 4/9 [00:04<00:05, 19.74it/s]"})
    EXPECT_EQ(read("first\n" + prefix + "winnow: acc=1 step=2\n"), "acc=1.0@2.0") << prefix;
  for (const std::string line :
       {"+ echo winnow: acc=1", "  print(f'winnow: acc=1')", "sweep-winnow: acc=1",
        "/bin/winnow: acc=1", "INFO:winnow: started", "INFO:winnow: acc=1 mode=fast"})
    EXPECT_EQ(read(line), "") << line;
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
                           "best loss: 1",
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
                           "Best val loss: 1",
                           "loss .75: 0.13",
                           "loss 50 = 0.13"}) {
    EXPECT_EQ(read(line), "") << line;
  }
  EXPECT_EQ(read("loss: 0,31\nloss: 1,234\n"), "!");
  EXPECT_EQ(read("Avg. loss: 1", {.names = {"loss", "Avg. loss"}}), "Avg. loss=1.0");
}

TEST(OrdinaryOutput, ANumberInANameIsNotItsValue) {
  EXPECT_EQ(read("AP: 0.72  AP .5: 0.12  AP .75: 0.13  AP (M): -1", {.names = {"AP"}}), "AP=0.72");
  EXPECT_EQ(read("AP: 0.72  AP .75: 0.13", {.names = {"AP .75"}}), "AP .75=0.13");
  EXPECT_EQ(read("loss 0.5: saving\nloss 0.5 = 0.3 + 0.2\n"), "loss=0.5 loss=0.5");
}

// The series that is left, once each higher kind of line has displaced the lower.
std::string series(std::string_view output,
                   const protocol::MetricRules& rules = {.names = {"loss"}}) {
  Reader reader({}, rules);
  reader.feed(0, output);
  reader.finish();
  std::vector<protocol::Reading> kept;
  for (const Reader::Message& message : reader.take_messages()) {
    const auto* reported = std::get_if<protocol::Reported>(&message);
    if (reported == nullptr) continue;
    for (const protocol::Reading& reading : reported->readings) {
      std::erase_if(kept,
                    [&](auto& one) { return one.name == reading.name && one.kind < reading.kind; });
      kept.push_back(reading);
    }
  }
  return spell_out(kept);
}

TEST(OrdinaryOutput, ABareNameMeansValidationAndNeverMixesWithTraining) {
  for (const char* epoch :
       {"Train epoch 1, batch 9: loss: 9\nTest set: Average loss: 1\n",
        "[val] loss: 1\n[train] loss: 9\n",
        "Training loss 9\nVal. loss 1\n",
        "iter 5: loss 9\nstep 5: train loss 9, val loss 1\n",
        "loss: 9 val loss: 1\n",
        "Train acc: 3 loss: 9 | Valid acc: 3 loss: 1\n",
        "val loss: 1 | loss: 9\n",
        "Epoch(train) [1] loss: 9\nEpoch(val) [1] loss: 1\n",
        "loss=1 (dev)\nloss=9 (train)\n",
        "loss=1 split=eval\nloss=9 split=train\n",
        "TRAIN loss 9\nloss 1\n",
        "{\"loss\": 1, \"mode\": \"val\"}\n{\"loss\": 9, \"mode\": \"train\"}\n",
        "valid loss 1\ntest loss 9\n",
        "Train eval loss: 9\nTest loss: 1\n",
        "loss (test): 1\nloss(train): 9\n",
        "Train loss 9\nloss on the 500 test images: 1\nloss on train set = 9\n",
        "Val eval: loss 1\nTrain set evaluation: loss 9\n",
        "INFO train Eval loss 1\nINFO train loss 9\n",
        "loss: 1 on validation\nloss: 9 on the training set\n",
        "Test loss 1\nstd dev loss 9\n",
        "val loss 1\nbest val loss 9\ninitial val loss 9\n"}) {
    EXPECT_EQ(series(std::string(epoch) + epoch), "loss=1.0 loss=1.0") << epoch;
  }
}

TEST(OrdinaryOutput, AMarkIsFoundAtAnyPlaceInItsLine) {
  for (const char* mark : {"Train", "TEST", "val", "dev", "Evaluation", "val_loss"}) {
    for (std::size_t before = 0; before < 40; ++before) {
      for (std::size_t after = 0; after < 20; ++after) {
        const std::string line = std::string(before, ' ') + mark + std::string(after, ' ');
        EXPECT_TRUE(may_have_mark(line)) << line;
        EXPECT_FALSE(may_have_mark(replace_all(line, mark, std::string("x") + mark))) << line;
      }
    }
  }
}

TEST(OrdinaryOutput, AMarkedLossMarksTheOtherNamesAfterIt) {
  for (const char* output :
       {"val_loss 5 acc 1 | train_loss 3 acc 9\n", "ValLoss 5 acc 1\nTrainLoss 3 acc 9\n",
        "train_loss=3 acc=9\nval_loss=5 acc=1\ntrain_loss=3 acc=9\n"})
    EXPECT_EQ(series(output, {.names = {"acc"}}), "acc=1.0") << output;
  EXPECT_EQ(series("loss 1\nval_loss 5 loss 2\n"), "loss=1.0 loss=2.0");
}

TEST(OrdinaryOutput, OfSeveralValuesAfterOneNameTheValidationOneCounts) {
  for (const char* line :
       {"loss: 9 (train) 1 (val)", "loss = 9% (train), 1% (dev), 8% (test)",
        "loss 1 (valid) / 9 (train)", "epoch 3 train/val loss: 9/1 acc: 2/3",
        "Train/Valid/Test loss 9 / 1 / 8", "train/val loss: 1 acc: 9/8",
        "val loss: 1 (val) 9 (best)", "in/out loss: 1/9", "loss 9 on train and 1 on the dev set",
        "metric train val\nloss 9 1",
        "| | Test set | Train set | Gap |\n|--|--|\n| loss | 1 | 9 | 8 |", "loss 9 -> 1",
        "12:00 INFO   Training | Validation\n12:00 INFO loss | 9 | 1"}) {
    EXPECT_EQ(series(line), "loss=1.0") << line;
  }
}

TEST(OrdinaryOutput, AHeadingMarksTheLinesUnderIt) {
  for (const char* epoch :
       {"loss: 9  [  64/6000]\nTest Error: \n Accuracy: 40.5%, Avg loss: 1 \n\n",
        "Training:\r\nloss 9\r\nValidation:\r\nacc 3\r\nloss 1\r\n",
        "loss 9\n== Test results ==\n\n------\nloss 1\n------\nloss 9\n",
        "12:00 INFO ***** Eval results *****\n12:00 INFO loss = 1\n12:00 INFO step 4 loss = 9\n",
        "INFO:root:Validation:\nINFO:root:loss 1\nSaved\nloss 9\n",
        "Epoch 1 validation\nEpoch 1 loss 1\nEpoch 2 loss 9\n", "[valid]\n  loss 1\nloss 9\n",
        "Validation\nloss 1\ntrain acc 3\nloss 9\n", "Running validation...\nval loss 1\nloss 9\n",
        "Test:\n_____\nloss 1\n_____\nloss 9\n",
        "Test set evaluation:\nloss 1\nTrain set evaluation:\nloss 9\n",
        "Evaluating on train set\nloss 9\nEvaluating on the test set...\nloss 1\n",
        "Random Forest validation results (epoch 3):\nloss 1\nResults on test set:\nloss 9\n",
        "Model performance for Test set\n- loss: 1\n\nloss 9\n",
        "Validation Epoch 3\nloss 1\nEvaluating...\nEpoch 4 loss 9\n",
        "{\n  \"val\": {\n    \"loss\": 1\n  },\n  \"train\": {\n    \"loss\": 9\n  }\n}\n"}) {
    EXPECT_EQ(series(std::string(epoch) + epoch), "loss=1.0 loss=1.0") << epoch;
  }
  EXPECT_EQ(series("loss 9\nValidation:\nloss nan\n"), "loss=nan");
  EXPECT_EQ(series("Validation:\n  loss 1\nTraining:\n  loss 9\n"), "loss=1.0");
}

TEST(OrdinaryOutput, WhatOnlyLooksLikeAHeadingSilencesNothing) {
  for (const char* line :
       {"Loading validation set:", "all valid", "Train and test sizes:", "split: test", "mode=eval",
        "Reading data/val", "Training", "eval:\n  every: 5", "Test\nDone"}) {
    EXPECT_EQ(series(std::string("loss 1\n") + line + "\nloss 2\n\nloss 3\n"),
              "loss=1.0 loss=2.0 loss=3.0")
        << line;
  }
  EXPECT_EQ(series("Evaluation\nloss 9\n\nloss 2\nloss 1\n"), "loss=9.0 loss=1.0");
  EXPECT_EQ(series("val_loss 1\nTest:\nval_loss 2\n", {.names = {"val_loss"}}),
            "val_loss=1.0 val_loss=2.0");
}

TEST(OrdinaryOutput, AClosingSummaryCountsAndAnEarlyLineSilencesNothing) {
  EXPECT_EQ(series("Fold 1 val loss: 1\nFold 2 val loss: 3\nMean loss: 2\n"),
            "loss=1.0 loss=3.0 loss=2.0");
  EXPECT_EQ(series("val loss: 1\nMean loss: 2\nStd loss: 9\nStandard deviation of the loss: 9\n"),
            "loss=1.0 loss=2.0");
  EXPECT_EQ(series("val loss: 9\nFinal loss: 1\n"), "loss=9.0 loss=1.0");
  EXPECT_EQ(series("val loss: 1\nAverage loss: 9\nval loss: 2\nAverage loss: 9\n"),
            "loss=1.0 loss=2.0");
  EXPECT_EQ(series("Config: loss 9\nTrain loss: 2\nTrain loss: 1\n"), "loss=9.0 loss=1.0");
  EXPECT_EQ(series("baseline loss: 9\nTrain loss: 1\n"), "loss=1.0");
  EXPECT_EQ(series("Train loss: 9\nloss: 1\nTrain loss: 9\n"), "loss=1.0");
  EXPECT_EQ(series("[dev 0] loss 9\nloss 1\n"), "loss=9.0 loss=1.0");
  EXPECT_EQ(series("INFO:train: loss 1 (val)\nINFO:train: loss 9 (train)\n"), "loss=1.0");
}

TEST(OrdinaryOutput, WordsThatOnlyLookLikeMarksDivideNothing) {
  for (const char* line :
       {"Training finished, loss: 2", "[train.py:12] loss: 2", "data/test/a loss: 2",
        "test=False loss: 2", "eval_every 5 loss: 2", "--test loss: 2", "loss: 2, val acc: 3",
        "{\"loss\": 2, \"test\": 3}", "contest loss: 2"}) {
    EXPECT_EQ(series(std::string("loss: 1\n") + line + "\nloss: 3\n"), "loss=1.0 loss=2.0 loss=3.0")
        << line;
  }
  EXPECT_EQ(series("Train val_loss: 1\nTest val_loss: 2\n", {.names = {"val_loss"}}),
            "val_loss=1.0 val_loss=2.0");
  EXPECT_EQ(series("loss: 9 val loss: 1\n", {.names = {"loss", "val loss"}}),
            "loss=9.0 val loss=1.0");
}

TEST(OrdinaryOutput, ARunningMeanCountsOnceItsPassIsOver) {
  const std::string pass = "Test: [ 0/12] loss: 1.0 (1.0)\nTest: [ 6/12] loss: 8.0 (4.0)\n";
  const std::string train = "Epoch: [1][ 0/50] loss 9.0 (9.0)\n";
  EXPECT_EQ(series(pass + "Test: [12/12] loss: 2.0 (3.0)\n"), "loss=3.0");
  EXPECT_EQ(series(train + pass + train + pass), "loss=4.0 loss=4.0");
  EXPECT_EQ(series(pass + pass), "loss=4.0 loss=4.0");
  EXPECT_EQ(series(train + pass + " * loss 3.9\n" + train), "loss=3.9");
  EXPECT_EQ(series("Test: [12/12] loss: 80.6 (63.2)\n"), "loss=63.2");
  EXPECT_EQ(series("loss 5.0 (5.0)\nloss 3.0 (4.0)\nloss 4.2 (4.0)\n"),
            "loss=5.0 loss=4.0 loss=4.0");
}

TEST(OrdinaryOutput, OtherBracketsAreNoMeans) {
  EXPECT_EQ(series("Eval 100/300 loss: 20.0 (12.0)\n"), "loss=20.0");
  EXPECT_EQ(series("Epoch [1/2] val loss: 0.6 (0.5)\n"), "loss=0.6");
  EXPECT_EQ(series("loss: 0.5 (0.5)\nloss: 0.9 (0.02)\n"), "loss=0.5 loss=0.9");
  EXPECT_EQ(series("Test [1/2] loss: 0.85 (0.02)\nTest [2/2] loss: 0.8 (0.03)\n"),
            "loss=0.85 loss=0.8");
  EXPECT_EQ(series("loss 5.0 (5.0)\nloss 3.0 (3.0)\nloss 4.0 (3.0)\n"),
            "loss=5.0 loss=3.0 loss=4.0");
  EXPECT_EQ(series("loss: 0.33 (204)\nloss = 91.6% (458/500)\n"), "loss=0.33 loss=91.6");
}

TEST(Tables, AHeaderRowNamesTheValuesBelowIt) {
  const protocol::MetricRules rules{.names = {"loss"}, .step = "epoch"};
  for (const char* table :
       {"epoch  loss  time\n1      0.5   00:02\nSaved the model at 1.\n2      0.25  00:02\n",
        "epoch\tloss\r\n1\t0.5\r\n2\t0.25\r\n", "epoch,loss,acc\n1,0.5,3\n2,0.25,3\n",
        "epoch loss acc\n1 0.5 3\n2 0.25 3\n",
        "| epoch | loss |\n|---|---|\n| 1 | 0.5 |\n+---+---+\n| 2 | 0.25 |\n",
        "┃ epoch ┃ loss ┃\n┡━━━╇━━━┩\n│ 1 │ 0.5 │\n│ 2 │ 0.25 │\n",
        "epoch  loss  cp  dur\n-----  ----  --  ---\n    1   0.5   +  0.1\n    2  0.25      0.1\n",
        "   epoch  loss\n0      1  0.50\n1      2  0.25\n",
        "12:00:01 INFO epoch  loss  acc\n12:00:02 INFO 1  0.5  3\n12:00:03 INFO 2  0.25  3\n",
        "epoch  Training loss  Validation loss\n1  9  0.5\n2  9  0.25\n",
        "epoch  phase  loss\n1  train  9\n1  val  0.5\n2  train  9\n2  val  0.25\n"}) {
    EXPECT_EQ(series(table, rules), "loss=0.5@1.0 loss=0.25@2.0") << table;
  }
}

TEST(Tables, TwoThatTakeTurnsStayApartAndOnlyTheTotalOfClassesCounts) {
  const std::string epoch =
      "\n      Epoch    GPU_mem   box_loss       Size\n"
      "\r       1/80      6.61G        9.9        640:  50%|#####     | 8/16 [00:05<00:00]"
      "\r       1/80      6.61G      1.121        640: 100%|##########| 16/16 [00:05<00:00]\n"
      "\r      Class     Images      mAP50  mAP50-95): 100%|##########| 8/8 [00:03<00:00]\n"
      "        all        310      0.456      0.154\n"
      "        cat        100      0.999      0.999\n"
      "          7        100      0.999      0.999\n";
  const std::string once = "box_loss=1.121 mAP50=0.456 mAP50-95=0.154";
  EXPECT_EQ(series(epoch + epoch, {.names = {"box_loss", "mAP50", "mAP50-95"}}), once + " " + once);
  EXPECT_EQ(series(epoch + epoch, {.names = {"box_loss"}}), "box_loss=1.121 box_loss=1.121");
}

TEST(Tables, ARowWithANameCountsIfItIsTheOnlyOne) {
  for (const char* table :
       {"| Arch | AP | AP .5 | AP .75 |\n|---|---|\n| hrnet | 0.3 | 0.9 | 0.8 |\n",
        "Arch   AP   AP .5   AP .75\nhrnet  0.3  0.9     0.8\n"}) {
    EXPECT_EQ(series(table + std::string("Saving\n") + table + table, {.names = {"AP"}}),
              "AP=0.3 AP=0.3 AP=0.3")
        << table;
  }
}

TEST(Tables, MatricesAreNoRowsButACellMayHaveWords) {
  const std::string table = "epoch  train_loss  loss\n1      No log      0.5\n";
  for (const char* matrix :
       {"[[50  0  1]\n [ 0 47  3]]\n", "[0.1 0.2 0.3]\n", "Confusion:\n5 0 1\n"})
    EXPECT_EQ(series(table + matrix), "loss=0.5") << matrix;
}

TEST(Tables, SentencesAndRowsOfOtherThingsAreNotRead) {
  EXPECT_EQ(series("loss: 1\n   threshold  loss\n0        0.1  0.55\n"), "loss=1.0");
  for (const char* output :
       {"Computing the loss now\nDone\n1 2 3 4\n", "the loss is\nstill 2 high\n",
        "| class | loss | class | loss |\n| cat | 0.5 | dog | 0.2 |\n",
        "model  loss  size\nsmall  0.5  3\nlarge  0.25  9\n",
        "     loss    recall  support\n\n  0  0.5    0.5    10\n  1  0.7    0.5    10\n"}) {
    EXPECT_EQ(series(output), "") << output;
  }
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
    return spell_out(GrowingFile("loss", {}, false).finish(reports.readings, false).unjudged) +
           reports.problem;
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
