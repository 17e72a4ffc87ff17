#include "project/tree.h"

#include <array>
#include <map>
#include <random>
#include <tuple>

#include "os/disk.h"
#include "os/entries.h"
#include "project/snapshot.h"
#include "project/written_files.h"
#include "support/checks.h"
#include "support/scratch.h"
#include "transfer/listing.h"

namespace winnow::project {
namespace {

using Contents = std::map<std::string, std::string>;

Contents contents_of(const std::string& folder) {
  Contents contents;
  std::string problem;
  for (const protocol::Entry& entry : transfer::list(folder, problem)) {
    const bool is_file = entry.kind == protocol::Entry::Kind::kFile;
    contents[entry.path] = is_file ? os::read_file(below(folder, entry.path)).value_or("?")
                                   : "(not a file) " + entry.target;
  }
  return contents;
}

// Does one thing that a trial might do, and never follows a link.
void act(std::mt19937& random, const std::string& folder) {
  const auto pick = [&] {
    std::string path = folder;
    do {
      path += std::array{"/a.py", "/a", "/b c", "/a.1"}.at(random() % 4);
    } while (os::is_real_folder(path) && random() % 4 != 0);
    return path;
  };
  const std::string path = pick();
  const auto action = random() % 6;
  if (action == 0) {
    std::ignore = os::rename_file(path, pick());
    return;
  }
  if (action > 1 || !os::file_size(path)) os::remove_tree(path);
  if (action <= 2) os::write_file(path, std::to_string(random() % 10));
  if (action == 3) os::make_folder(path);
  if (action == 4) std::ignore = os::make_link(path, "nowhere" + std::to_string(random() % 10));
}

TEST(Tree, GivesATrialsChangesBackToItsNextAttemptAndToNoOther) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const test::Scratch scratch;
    const std::string real = scratch.path() + "/1/2/3/4/project";
    const std::string kept = scratch.path() + "/kept";
    os::make_folder(real);
    for (int i = 0; i < 25; ++i) act(random, real);
    const Contents original = contents_of(real);
    const Snapshot snapshot = take_snapshot({.folder = real, .root = real});
    const ContentOf content_of = [&](auto& item) { return std::string(snapshot.content_of(item)); };
    const Tree tree(snapshot.layout, scratch.path() + "/tree");
    tree.build(content_of);
    Contents left = original;
    for (int attempt = 0; attempt < 3; ++attempt) {
      ASSERT_EQ(contents_of(tree.start()), original);
      ASSERT_THAT(tree.scan().written, IsEmpty());
      restore_files(tree, kept);
      ASSERT_EQ(contents_of(tree.start()), left);
      for (int i = 0; i < 6; ++i) act(random, tree.start());
      left = contents_of(tree.start());
      const Changes changes = tree.scan();
      collect_files(tree, changes, kept);
      tree.repair(changes, content_of);
    }
    EXPECT_EQ(contents_of(real), original);
  }
}

}  // namespace
}  // namespace winnow::project
