#include "os/capture.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/process_tree.h"
#include "support/checks.h"

namespace winnow::os {
namespace {

constexpr Seconds kLong = 60;

Captured shell(const std::string& script, Seconds timeout = kLong) {
  return capture({"sh", "-c", script}, timeout);
}

TEST(Capture, SaysWhyAProgramFailed) {
  EXPECT_EQ(shell("echo out; echo first >&2; echo second >&2; exit 3").failure,
            "sh failed: 'first'");
  EXPECT_EQ(shell("echo out; exit 3").output, "out\n");
  EXPECT_EQ(capture({"no-such-program"}, kLong).failure,
            "cannot run 'no-such-program': No such file or directory");
  EXPECT_EQ(capture({"/dev/null"}, kLong).failure, "cannot run '/dev/null': Permission denied");
  EXPECT_EQ(capture({"true"}, kLong, "/no/such/folder").failure,
            "cannot enter '/no/such/folder': No such file or directory");
}

TEST(Capture, TheProgramStartsClean) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  EXPECT_EQ(shell("kill -PIPE $$; echo ignored").output, "");
  std::signal(SIGPIPE, before);
  EXPECT_EQ(capture({"grep", "SigBlk", "/proc/self/status"}, kLong).output,
            "SigBlk:\t0000000000000000\n");
  EXPECT_EQ(shell("read -r pid _ _ _ group _ </proc/$$/stat; [ $pid = $group ]").failure, "");
  EXPECT_EQ(capture({"pwd"}, kLong, "/").output, "/\n");
}

TEST(Capture, AChildOfAProcessWithALoopMayCallIt) {
  Loop loop;
  std::optional<int> status;
  pid_t child = 0;
  const Signals signals(loop, {SIGCHLD}, [&](int /*signal*/) {
    if (int code = 0; ::waitpid(child, &code, WNOHANG) == child) status = code;
  });
  EXPECT_EQ(shell("echo nested").output, "nested\n");
  child = fork_child("test", {}, [] {
    ::_exit(shell("sleep 0.1; echo forked", 20).output == "forked\n" ? 0 : 1);
  });
  loop.run_until([&] { return status.has_value(); });
  EXPECT_EQ(status, 0);
}

TEST(AsyncCapture, FeedsInputAndCanBeUsedAgainAfterATimeout) {
  Loop loop;
  AsyncCapture program(loop);
  std::vector<Captured> results;
  const auto keep = [&](const Captured& result) { results.push_back(result); };
  const std::string input(kMiB, 'x');
  program.start({{"sleep", "1000"}}, "", 0.05, [&](const Captured& result) {
    keep(result);
    program.start({{"cat"}}, input, kLong, keep);
  });
  loop.run_until([&] { return !program.is_running(); });
  ASSERT_EQ(results.size(), 2);
  EXPECT_THAT(results[0].failure, HasSubstr("sleep gave no answer in"));
  EXPECT_EQ(results[1].failure, "");
  EXPECT_EQ(results[1].output.size(), input.size());
}

}  // namespace
}  // namespace winnow::os
