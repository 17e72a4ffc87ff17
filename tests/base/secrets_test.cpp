#include "base/secrets.h"

#include <random>

#include "base/secret_mask.h"
#include "support/checks.h"

namespace winnow {
namespace {

TEST(Secrets, AreFoundInVariablesAndCommands) {
  const std::vector<std::string> variables{"HF_TOKEN=a", "DB=pg://u:b@h", "PAD_TOKEN=no", "UNSET"};
  const std::vector<std::string> command{"--api-key", "cccccc", "--sort-key", "nonono",
                                         "API_KEY='d d' run --password=eeeeee"};
  EXPECT_EQ(find_secrets(variables, command),
            (std::vector<std::string>{"a", "b", "cccccc", "d d", "eeeeee"}));
}

TEST(SecretMask, GivesTheSameHoweverTheTextIsCut) {
  const std::vector<std::string> secrets{"abababab", "abababab-long", "-longer-still", "short"};
  const std::vector<std::string> parts{"ab",    "abab", "abababab ", " abababab-long ",
                                       "-long", "\n",   "short"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (int count = 0; count < 8; ++count) text += parts[random() % parts.size()] + " ";
    SecretMask mask(secrets);
    std::string masked;
    for (std::string_view rest = text; !rest.empty();) {
      const std::size_t size = std::min<std::size_t>(1 + (random() % 12), rest.size());
      masked += mask.feed(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    masked += mask.finish();
    ASSERT_EQ(masked, mask.apply(text)) << text;
  }
  EXPECT_EQ(SecretMask(secrets).apply("abababab-long abababab short"), "*** *** short");
}

TEST(Secrets, AreToldByTheirNames) {
  for (const char* name :
       {"HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD",
        "MLFLOW_TRACKING_PASSWORD", "NEPTUNE_API_TOKEN", "TOKEN", "KAGGLE_KEY", "SLACK_WEBHOOK_URL",
        "GITHUB_PAT", "hf_token", "API_KEY_2", "HF_TOKEN_WRITE", "OPENAI_API_KEYS",
        "AZURE_STORAGE_CONNECTION_STRING"})
    EXPECT_TRUE(is_secret_name(name)) << name;
  for (const char* name : {"MAX_TOKENS", "MAX_TOKEN", "TOKENIZERS_PARALLELISM", "PAD_TOKEN", "KEY",
                           "HF_TOKEN_PATH", "SORT_KEY", "PWD", "PATH", "MONKEY", "", "_",
                           "GOOGLE_APPLICATION_CREDENTIALS", "HF_HUB_DISABLE_IMPLICIT_TOKEN"})
    EXPECT_FALSE(is_secret_name(name)) << name;
}

TEST(Secrets, AreHiddenInText) {
  EXPECT_EQ(hide_secrets("HF_TOKEN=a B=1 API_KEY='b c' train"),
            "HF_TOKEN=${HF_TOKEN} B=1 API_KEY=${API_KEY} train");
  EXPECT_EQ(hide_secrets("--db=pg://me:p@ss@host/x https://a:b@c"),
            "--db=pg://me:***@host/x https://a:***@c");
  for (const char* text : {"HF_TOKEN=$X", "HF_TOKEN=", "ssh://git@host:22/a@b", "--bos_token=1",
                           "http://host:80/?a=b@c", "pg://me:${PW}@host", "=", "://"})
    EXPECT_EQ(hide_secrets(text), text);
}

TEST(Secrets, AreHiddenInFlagsButHyperparametersAreNot) {
  EXPECT_EQ(hide_secrets("train --hf-token abcdefg wandb.api_key=abcdefg --db pg://u:ab/cd@h/x"),
            "train --hf-token ${HF_TOKEN} wandb.api_key=${API_KEY} --db pg://u:***@h/x");
  EXPECT_THAT(
      hide_secrets(std::vector<std::string>{"--api-key", "abcdefg", "--api-key", "--other"}),
      ElementsAre("--api-key", "${API_KEY}", "--api-key", "--other"));
  for (const char* text :
       {"--image_token=<image>", "--secret-weight 0.00001", "--key accuracy",
        "--use-auth-token enabled", "--reward-key=success", "http://h:{@port}/a@b"})
    EXPECT_EQ(hide_secrets(text), text);
}

TEST(Secrets, AreFoundInFiles) {
  for (const char* text : {"a: 1\napi_key: abcdefg", R"({"WANDB_API_KEY":"a"})", "ENV HF_TOKEN=a"})
    EXPECT_TRUE(sets_a_secret(text)) << text;
  EXPECT_TRUE(sets_a_secret(R"(os.environ["COMET_API_KEY"] = "abc")", true));
  for (const char* text : {"api_key = args.api_key", R"(HF_TOKEN = os.environ["HF_TOKEN"])",
                           R"(sort(key="length"))", "API_KEY = ''", "key"})
    EXPECT_FALSE(sets_a_secret(text, true)) << text;
}

TEST(Secrets, AreHiddenInADefinitionButItsParametersStay) {
  const auto hidden = hide_secrets_in(parse_json(R"({"env": {"A_TOKEN": 7, "N": 1},
    "params": {"token": "x"}, "pool": [{"setup": "export A_SECRET=s",
    "pod": {"env": [{"name": "B_TOKEN", "value": "t"}]}}]})")
                                          .value_or(Value()));
  EXPECT_EQ(hidden, parse_json(R"({"env": {"A_TOKEN": "${A_TOKEN}", "N": 1},
    "params": {"token": "x"}, "pool": [{"setup": "export A_SECRET=${A_SECRET}",
    "pod": {"env": [{"name": "B_TOKEN", "value": "${B_TOKEN}"}]}}]})"));
  EXPECT_EQ(hide_secrets_in(hidden), hidden);
}

}  // namespace
}  // namespace winnow
