#include "agent/sync_receiver.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ranges>
#include <set>
#include <tuple>

#include "base/text.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/layout.h"
#include "protocol/codec.h"
#include "transfer/incoming.h"
#include "transfer/listing.h"
#include "transfer/trial_folder.h"

namespace winnow::agent {
namespace {

using project::below;
using protocol::Entry;

constexpr int kMarkerFd = 3;
constexpr std::int64_t kUnusedDays = 30;

// The node's shell chose this folder as a cache. The binary is in a subfolder of it.
std::string cache_folder() {
  return project::folder_of(project::folder_of(os::read_link("/proc/self/exe")));
}

// Each trial that starts from a copy renews the time of its record.
void remove_unused_copies() {
  const std::int64_t long_ago = os::clock_ns() - (kUnusedDays * 86'400 * 1'000'000'000);
  for (const std::string& name : os::list_folder(cache_folder())) {
    const std::string copy = below(cache_folder(), name);
    const auto is_old_record = [&](const std::string& entry) {
      const auto status = os::entry_status(below(copy, entry));
      return entry.starts_with(kSyncRecordPrefix) && status && status->modified_ns < long_ago;
    };
    if (name.starts_with("copy-") && std::ranges::any_of(os::list_folder(copy), is_old_record))
      os::remove_tree(copy);
  }
}

class Receiver {
 public:
  std::string run() {
    auto first = next();
    if (!std::holds_alternative<protocol::SyncOffer>(first)) throw protocol::BadFrame();
    offer_ = std::get<protocol::SyncOffer>(std::move(first));
    root_ = offer_.workdir.empty() ? below(cache_folder(), offer_.cache_name)
                                   : os::absolute(os::expand_home(offer_.workdir));
    os::make_folder(root_);
    if (offer_.probe.empty() || !os::exists(below(root_, offer_.probe))) {
      remove_deleted();
      ask_for_lacking();
    }
    say("");
    receive();
    remove_unused_copies();
    return below(root_, offer_.start);
  }

 private:
  protocol::ToReceiver next() {
    for (std::array<char, 64 * kKiB> buffer{};;) {
      if (auto message = decoder_.next()) return std::move(*message);
      const std::size_t count = os::read_some(STDIN_FILENO, buffer).value_or(0);
      if (count == 0) throw SystemError("the connection ended");
      decoder_.feed({buffer.data(), count});
    }
  }

  static void say(const std::string& positions) {
    if (!os::write_all(kMarkerFd, "\nwinnow-node: lacking " + positions + "\n"))
      os::throw_errno("cannot answer");
  }

  // Only what an earlier sync brought is removed.
  void remove_deleted() const {
    const std::string name = kSyncRecordPrefix + offer_.project;
    std::set<std::string_view> wanted;
    std::string record;
    for (const Entry& entry : offer_.entries) {
      wanted.insert(entry.path);
      record += entry.path + '\0';
    }
    const std::string before = os::read_file(below(root_, name)).value_or("");
    const std::vector<std::string_view> sent = split(before, '\0');
    for (const std::string_view path : std::views::reverse(sent)) {
      if (path.empty() || wanted.contains(path)) continue;
      const std::string bytecode = below(path, project::kBytecodeFolder);
      for (const std::string& file : os::list_folder(below(root_, bytecode)))
        transfer::remove_inside(root_, below(bytecode, file));
      transfer::remove_inside(root_, bytecode);
      transfer::remove_inside(root_, std::string(path));
    }
    transfer::place_file(root_, {name, record});
  }

  [[nodiscard]] bool is_lacking(const Entry& wanted, const std::string& digest) const {
    const auto entry = transfer::describe(root_, wanted.path);
    if (entry && entry->kind != wanted.kind && offer_.workdir.empty())
      os::remove_tree(below(root_, wanted.path));
    if (!entry || entry->kind != wanted.kind) return true;
    if (wanted.kind == Entry::Kind::kFolder) return false;
    if (digest.empty()) return entry != wanted;
    return entry->permissions != wanted.permissions ||
           project::digest_of_file(below(root_, wanted.path)) != digest;
  }

  void ask_for_lacking() const {
    const std::size_t count = std::min(offer_.entries.size(), offer_.digests.size());
    for (std::size_t end = 0; end < count; ++end) {
      const std::size_t first = end;
      while (end < count && is_lacking(offer_.entries[end], offer_.digests[end])) ++end;
      if (end > first) say(fmt::format("{} {}", first, end));
    }
  }

  void receive() {
    // The staging folder is named like a sweep directory, which no sync or snapshot copies.
    transfer::Incoming incoming(below(root_, ".incoming-" + os::unique_token() + ".winnow"), root_,
                                transfer::Incoming::Rights::kAdd);
    for (auto message = next();; message = next()) {
      if (const auto* piece = std::get_if<protocol::Piece>(&message)) incoming.take(*piece);
      if (const auto* sent = std::get_if<protocol::Sent>(&message)) {
        if (const std::string problem = incoming.finish(*sent); !problem.empty())
          throw SystemError(problem);
        return;
      }
    }
  }

  protocol::Decoder<protocol::ToReceiver> decoder_;
  protocol::SyncOffer offer_;
  std::string root_;
};

}  // namespace

bool receive_project() {
  try {
    return os::write_all(STDOUT_FILENO, Receiver().run());
  } catch (const Error& error) {
    std::ignore = os::write_all(STDOUT_FILENO, printable(error.what()));
    return false;
  }
}

}  // namespace winnow::agent
