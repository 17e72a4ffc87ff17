#include <filesystem>

#include "os/disk.h"
#include "os/entries.h"
#include "space/random.h"
#include "support/checks.h"
#include "support/scratch.h"
#include "transfer/incoming.h"
#include "transfer/outgoing.h"

namespace winnow::transfer {
namespace {

using protocol::Entry;
using Kind = Entry::Kind;

Listing list(const std::string& folder) {
  std::string problem;
  return transfer::list(folder, problem);
}

std::string copy(const std::string& from, const Listing& entries, const std::string& to,
                 Incoming::Rights rights = Incoming::Rights::kMirror) {
  Outgoing outgoing;
  outgoing.add({}, from, entries);
  Incoming incoming(to + ".staging", to, rights);
  while (!outgoing.empty()) {
    const auto message = outgoing.next();
    if (const auto* piece = std::get_if<protocol::Piece>(&message)) incoming.take(*piece);
  }
  return incoming.finish({});
}

std::map<std::string, std::string> contents(const std::string& folder) {
  std::map<std::string, std::string> all;
  for (const Entry& entry : list(folder)) {
    all[entry.path] = entry.kind == Kind::kFile
                          ? os::read_file(folder + "/" + entry.path).value_or("?")
                          : entry.target;
  }
  return all;
}

std::string any_path(space::Random& random, std::span<const char* const> names) {
  std::string path = names[random.below(names.size())];
  for (auto depth = random.below(3); depth > 0; --depth)
    path.append("/").append(names[random.below(names.size())]);
  return path;
}

void meddle(const std::string& folder, space::Random& random) {
  const std::string path = folder + "/" + any_path(random, std::array{"a", "b é", "a-"});
  os::remove_tree(path);
  const auto choice = random.below(4);
  if (choice == 0) std::ignore = os::make_new_folder(path, 0750);
  if (choice == 1) std::ignore = os::make_link(path, "nowhere");
  if (const os::Fd file = choice == 2 ? os::create_file(path) : os::Fd()) {
    ASSERT_TRUE(os::write_all(
        file.get(), std::string(random.below(300'000), static_cast<char>(random.bits()))));
    ASSERT_TRUE(os::set_mode_and_time(file, 0751,
                                      static_cast<std::int64_t>(random.below(1'000'000'000'000))));
  }
}

TEST(Transfer, SendingOnlyTheChangesKeepsACopyEqual) {
  const test::Scratch scratch;
  const std::string node = scratch.path() + "/node";
  const std::string home = scratch.path() + "/home";
  os::make_folder(node);
  space::Random random(3);
  std::size_t sent = 0;
  for (int round = 0; round < 300; ++round) {
    const Listing before = list(node);
    for (int step = 0; step < 6; ++step) meddle(node, random);
    const Listing changed = changes(before, list(node));
    sent += changed.size();
    ASSERT_EQ(copy(node, changed, home), "");
    ASSERT_EQ(list(home), list(node)) << round;
    ASSERT_EQ(contents(home), contents(node)) << round;
  }
  EXPECT_GT(sent, 300);
  EXPECT_THAT(changes(list(node), list(node)), IsEmpty());
}

TEST(Transfer, NothingThatAPeerSendsReachesOutside) {
  const test::Scratch scratch;
  scratch.write("outside/a", "precious");
  const std::string outside = scratch.path() + "/outside";
  const auto names =
      std::to_array<const char*>({"a", "b", "a", "b", "a", "b", "..", "outside", ".", ""});
  const Listing before = list(outside);
  space::Random random(5);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    Incoming incoming(scratch.path() + "/staging", scratch.path() + "/home",
                      Incoming::Rights::kMirror);
    for (auto count = 1 + random.below(3); count > 0; --count) {
      const auto kind = static_cast<Kind>(random.below(4));
      const std::string path = random.below(20) == 0 ? outside + "/a" : any_path(random, names);
      incoming.take(
          {{},
           Entry{path, kind, 07777, 1, 0, random.below(2) == 0 ? outside : outside + "/a"},
           kind == Kind::kFile ? "x" : ""});
    }
    accepted += incoming.finish({}).empty() ? 1 : 0;
    ASSERT_EQ(list(outside), before) << round;
  }
  EXPECT_GT(accepted, 300);
  EXPECT_THAT(os::list_folder(scratch.path()), ElementsAre("home", "outside"));
}

TEST(Transfer, OneThatBreaksOffChangesNothing) {
  const test::Scratch scratch;
  scratch.write("home/checkpoint", "old");
  {
    Incoming incoming(scratch.path() + "/staging", scratch.path() + "/home",
                      Incoming::Rights::kMirror);
    incoming.take({{}, Entry{"checkpoint", Kind::kFile, 0644, 9}, "half"});
    EXPECT_THAT(incoming.finish({}), HasSubstr("changed as it was copied"));
  }
  EXPECT_EQ(os::read_file(scratch.path() + "/home/checkpoint"), "old");
  EXPECT_THAT(os::list_folder(scratch.path()), ElementsAre("home"));
}

TEST(Transfer, NothingIsRemovedIfItsReplacementWasLeftOut) {
  const test::Scratch scratch;
  scratch.write("home/old", "weights");
  Incoming incoming(scratch.path() + "/staging", scratch.path() + "/home",
                    Incoming::Rights::kMirror);
  incoming.take({{}, Entry{"old", Kind::kRemoved}, ""});
  EXPECT_EQ(incoming.finish({{}, "cannot read 'new'"}), "");
  EXPECT_TRUE(os::exists(scratch.path() + "/home/old"));
}

TEST(Transfer, SyncNeverRemovesAFolderOnTheNode) {
  const test::Scratch scratch;
  scratch.write("node/data/set", "large");
  scratch.write("home/data", "a file");
  const std::string home = scratch.path() + "/home";
  EXPECT_THAT(copy(home, list(home), scratch.path() + "/node", Incoming::Rights::kAdd),
              HasSubstr("in the way"));
  EXPECT_TRUE(os::exists(scratch.path() + "/node/data/set"));
}

TEST(Transfer, ALinkWithinTheFolderStaysWithinItsCopy) {
  const test::Scratch scratch;
  scratch.write("node/saved/3", "weights");
  const std::string node = scratch.path() + "/node";
  ASSERT_TRUE(os::make_link(node + "/saved/last", node + "/saved/3"));
  ASSERT_EQ(copy(node, list(node), scratch.path() + "/home"), "");
  EXPECT_EQ(os::read_link(scratch.path() + "/home/saved/last"), "3");
}

}  // namespace
}  // namespace winnow::transfer
