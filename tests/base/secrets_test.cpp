#include "base/secrets.h"

#include "support/checks.h"

namespace winnow {
namespace {

TEST(Secrets, AreToldByTheirNames) {
  for (const char* name :
       {"HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD",
        "MLFLOW_TRACKING_PASSWORD", "NEPTUNE_API_TOKEN", "TOKEN", "KAGGLE_KEY", "SLACK_WEBHOOK_URL",
        "GITHUB_PAT", "hf_token", "API_KEY_2"})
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
