// Sends the project to the `winnow receive` on one node.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "project/sync_list.h"
#include "protocol/messages.h"

namespace winnow::pool {

/// Holds what `sync` sends to the nodes of one pool.
struct SyncPlan {
  project::SyncList list;
  std::string cache_name;  // A node keeps its copy under this name, unless the pool has a workdir.
};

class ProjectSync {
 public:
  using Warn = std::function<void(protocol::Warning)>;

  /// The plan must outlive this.
  ProjectSync(const SyncPlan& plan, std::string workdir, Warn warn);
  ~ProjectSync();
  ProjectSync(const ProjectSync&) = delete;
  ProjectSync& operator=(const ProjectSync&) = delete;

  protocol::ToReceiver offer();
  /// Takes the text of a marker that says what the node lacks.
  void on_lacking(std::string_view range);
  [[nodiscard]] bool has_more() const { return !outgoing_.empty(); }
  protocol::ToReceiver next();

 private:
  void remove_probe();

  const project::SyncList& list_;
  std::string cache_name_;
  std::string workdir_;
  Warn warn_;
  std::string probe_;
  std::vector<std::int64_t> lacking_;
  transfer::Outgoing outgoing_;
};

/// Returns twelve hexadecimal digits that stand for the text.
std::string token_of(const std::string& text);

}  // namespace winnow::pool
