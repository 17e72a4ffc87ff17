#include "base/json.h"
#include "pool/engines/kubernetes_pod.h"
#include "pool/engines/slurm_commands.h"
#include "support/checks.h"

namespace winnow::pool {
namespace {

using testing::Contains;
using testing::Not;

TEST(Slurm, TimesAndCounts) {
  EXPECT_EQ(parse_slurm_time("1-02:03:04"), 93'784);
  EXPECT_EQ(parse_slurm_time("3:04"), 184);
  EXPECT_EQ(parse_slurm_time("UNLIMITED"), std::nullopt);
  EXPECT_THAT(parse_cpus_per_node("4(x2),8"), ElementsAre(4, 4, 8));
  EXPECT_THAT(parse_cpus_per_node("4(x"), IsEmpty());
}

TEST(Slurm, TheUsersOwnWayOfAskingWins) {
  EngineSettings settings{.cpus = Amount::at_most(1.5), .memory = kGiB, .gpus = 2, .walltime = 61};
  EXPECT_THAT(
      job_command(settings, "n", {}),
      testing::IsSupersetOf({"--cpus-per-task=2", "--mem=1024M", "--gres=gpu:2", "--time=2"}));
  settings.args = {"--gres", "scratch:50"};
  EXPECT_THAT(job_command(settings, "n", {}), Contains("scratch:50,gpu:2"));
  settings.args = {"--gpus=a100:2", "-M", "far"};
  EXPECT_THAT(job_command(settings, "n", {}), Not(Contains("--gres=gpu:2")));
  EXPECT_THAT(cluster_args(settings), ElementsAre("--clusters=far"));
}

TEST(Kubernetes, OnlyAnEndThatTheKubeletSawCounts) {
  using Stage = PodState::Stage;
  const auto stage_of = [](const std::string& state) {
    const std::string pod =
        R"({"status": {"containerStatuses": [{"name": "c", "state": )" + state + "}]}}";
    return read_pod(parse_json(pod).value_or(Value()), "c").stage;
  };
  EXPECT_EQ(stage_of(R"({"terminated": {"reason": "OOMKilled"}})"), Stage::kEnded);
  EXPECT_EQ(stage_of(R"({"terminated": {"reason": "ContainerStatusUnknown"}})"), Stage::kFailing);
  EXPECT_EQ(stage_of(R"({"waiting": {"reason": "ContainerCreating"}})"), Stage::kWaiting);
  EXPECT_EQ(stage_of(R"({"waiting": {"reason": "ImagePullBackOff"}})"), Stage::kFailing);
}

TEST(Bootstrap, MarkersSurviveChatterAndAnyCutOfTheStream) {
  const std::string output = "Welcome!\n" + std::string(9000, 'x') +
                             "\nwinnow-node: here 14 node2\n\nwinnow-node: starting\nframes";
  for (const std::size_t piece : {std::size_t{1}, std::size_t{7}, output.size()}) {
    MarkerReader reader;
    std::vector<std::string> texts;
    std::string rest;
    for (std::size_t at = 0; at < output.size(); at += piece) {
      std::string_view bytes = std::string_view(output).substr(at, piece);
      while (texts.size() < 2 && !bytes.empty()) {
        if (const auto marker = reader.read(bytes)) texts.push_back(marker->text);
      }
      rest += bytes;
    }
    EXPECT_THAT(texts, ElementsAre("14 node2", ""));
    EXPECT_EQ(rest, "frames");
  }
}

}  // namespace
}  // namespace winnow::pool
