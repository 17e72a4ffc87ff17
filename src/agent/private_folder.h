// Gives each of a keeper's workers a private copy of the project to run in.
//
// A tree is named after its trial while that runs, and waits under an idle name in between, where
// any keeper of the agent may take it. Workers of one trial share a tree: one builds it, and the
// last to end collects what they wrote.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/link_leases.h"
#include "project/read_watch.h"
#include "project/snapshot.h"
#include "project/write_guard.h"
#include "protocol/keeper_messages.h"

namespace winnow::agent {

class PrivateFolder {
 public:
  /// Throws SystemError.
  PrivateFolder(const protocol::Trees& trees, std::vector<Overwrite> overwrites);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder() = default;

  /// Returns false while another worker is still building the tree.
  static bool is_ready_for(const protocol::Launch& launch, const protocol::Trees& trees);
  /// Call this once the agent's keepers are gone.
  static void remove_idle_trees(const protocol::Trees& trees);
  [[nodiscard]] bool suits(const protocol::Launch& launch) const {
    return launch.overwrites == overwrites_;
  }

  /// Points the launch at the tree. Throws SystemError. In any case, `leave` must follow.
  void enter(protocol::Launch& launch, const protocol::Trees& trees);
  /// Returns false if the tree is no longer where the worker was started in it.
  [[nodiscard]] bool has_tree() const;
  /// Returns when `has_overwritten` should next be asked.
  [[nodiscard]] Seconds due() const { return visit_ ? visit_->check_at : kNever; }
  [[nodiscard]] bool has_overwritten(Seconds now);
  void on_lease_break(const std::vector<pid_t>& processes);
  /// Call this once the worker's processes are gone.
  void leave(protocol::Ended& ended);

 private:
  struct Visit {
    std::string trial_name;
    std::int64_t sharers = 1;
    Seconds started_at = 0;
    Seconds check_at = kNever;
    os::Fd trials{};  // This is the folder that holds the trial's own.
    std::vector<protocol::Entry> from_import{};
    std::vector<Overwrite> overwrites{};
    std::optional<LinkLeases> leases{};
  };

  void take_tree(const std::string& folder);
  void add_what_import_made(const protocol::Trees& trees, const std::set<std::string>& restored);
  project::Changes scan_without_import(const Visit& visit);
  [[nodiscard]] bool is_last_to_leave(const Visit& visit, WorkerId worker);
  void set_aside(const project::Changes& changes, bool is_reused);
  project::Tree& tree();

  project::SavedSnapshot snapshot_;
  std::vector<Overwrite> overwrites_;
  project::Layout layout_;
  project::ContentOf content_of_;
  std::vector<LinkLeases::Protected> leased_;
  std::string trees_folder_;
  std::string idle_prefix_;
  std::string idle_name_;
  std::optional<project::Tree> tree_;
  std::optional<project::ReadWatch> reads_;
  std::optional<project::WriteGuard> guard_;
  std::optional<Visit> visit_;
};

/// Returns why an attempt that has done this cannot count.
std::string describe_overwrite(const Overwrite& overwrite);

}  // namespace winnow::agent
