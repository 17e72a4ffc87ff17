#include "protocol/codec.h"

#include "space/random.h"
#include "support/checks.h"

namespace winnow::protocol {
namespace {

std::string some_frames() {
  std::string bytes;
  encode<ToDriver>(Ready{}, bytes);
  encode<ToDriver>(Reported{{TrialId{7}, 2}, {{"loss", 0.25, 3.5}, {"é", -1, std::nullopt}}},
                   bytes);
  encode<ToDriver>(
      Ended{.worker = {{TrialId{7}, 2}}, .exit_code = 3, .tail = std::string("a\0b", 3)}, bytes);
  return bytes;
}

TEST(Codec, MessagesSurviveAnyCutOfTheStream) {
  const std::string bytes = some_frames();
  for (std::size_t piece = 1; piece <= bytes.size(); ++piece) {
    Decoder<ToDriver> decoder;
    std::vector<ToDriver> messages;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      decoder.feed(std::string_view(bytes).substr(at, piece));
      while (auto message = decoder.next()) messages.push_back(*message);
    }
    ASSERT_EQ(messages.size(), 3);
    EXPECT_EQ(std::get<Reported>(messages[1]).readings[0].step, 3.5);
    std::string again;
    for (const ToDriver& message : messages) encode(message, again);
    ASSERT_EQ(again, bytes);
  }
}

TEST(Codec, AKeeperGetsWhatTheAgentAddsToALaunch) {
  Assignment sent{.launch = {}, .affinity = {2, 3}, .lease_expires_at = 7.5};
  sent.launch.argv = {"true"};
  std::string bytes;
  encode<ToKeeper>(sent, bytes);
  Decoder<ToKeeper> decoder;
  decoder.feed(bytes);
  const auto received = std::get<Assignment>(decoder.next().value_or(Stop{}));
  EXPECT_EQ(received.launch.argv, sent.launch.argv);
  EXPECT_EQ(received.affinity, sent.affinity);
  EXPECT_EQ(received.lease_expires_at, 7.5);
}

TEST(Codec, DamageIsOnlyEverABadFrame) {
  space::Random random(4);
  int refused = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string bytes = some_frames();
    bytes[random.below(bytes.size())] = static_cast<char>(random.bits());
    Decoder<ToDriver> decoder;
    decoder.feed(bytes);
    try {
      for (int count = 0; decoder.next(); ++count) ASSERT_LT(count, 3);
    } catch (const BadFrame&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace winnow::protocol
