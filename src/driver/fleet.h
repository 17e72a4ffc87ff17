// The nodes that the driver has, what state each is in, and what trials need of them.
//
// The hosts that a run starts with have the lowest ids, so they fill first. An elastic pool's ids
// are used again and again.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/offer.h"
#include "config/sweep.h"
#include "model/records.h"
#include "protocol/node_events.h"
#include "schedule/cluster.h"

namespace winnow::driver {

/// This is what a trial asks for.
struct Need {
  ShapeId shape;
  bool cpus_given = false;
  bool pin = false;
  std::optional<Bytes> memory_limit;
};

class Fleet {
 public:
  enum class Phase : std::uint8_t {
    kAbsent,
    kPending,
    kStarting,  // Its agent has answered.
    kReady,
    kLeaving,   // Its trials are being stopped.
    kReleased,  // It was released or cancelled, and is not Gone yet.
  };
  static constexpr std::size_t kPhases = 6;

  struct Member {
    config::HostRef host_ref;
    config::Offer offer;
    bool known = false;  // A host's offer is unknown until it has joined.
    Hardware hardware{};
    bool is_drained = false;  // It gets no more trials, and is released once it is idle.
    Phase phase = Phase::kAbsent;
    Seconds since = 0;
    std::string note{};           // It says why the node is in that phase.
    bool is_quarantined = false;  // Trials or an import have failed on it.
    std::string address{};
    protocol::Ready folders{};
    protocol::Conditions conditions{};
    std::vector<WorkerId> workers{};
    // These two take effect once the trials that it was lost with are off its record.
    std::optional<config::Offer> next_offer{};
    std::optional<protocol::Ready> next_folders{};
    bool changed = false;
    bool is_fresh = false;  // No worker has ended on it since it got ready.
  };

  /// The hosts are there from the start, as pending.
  Fleet(const config::Sweep& sweep, Seconds now);

  /// Takes the sweep's pools and resources anew. The hosts that it adds are absent.
  void on_edit();
  /// Adds an absent node to an elastic pool.
  NodeId add_member(std::size_t pool);
  void set_phase(NodeId node, Phase phase, std::string note, Seconds now);
  void describe_pending(NodeId node, std::string name, std::string reason);
  void join(NodeId node, config::Offer offer, protocol::Joined joined, Seconds now);
  void make_ready(NodeId node, protocol::Ready folders, Seconds now);
  /// Keeps a node from being ready until the trials that it was lost with are gone.
  void defer_ready(NodeId node, protocol::Ready folders) {
    change(node).next_folders = std::move(folders);
  }
  void set_conditions(NodeId node, protocol::Conditions conditions);
  void quarantine(NodeId node, bool is_quarantined);

  void add_worker(NodeId node, WorkerId worker);
  void remove_worker(NodeId node, WorkerId worker);
  void note_change(NodeId node);
  /// Returns the nodes that `status` would show differently since the last call.
  std::vector<NodeId> take_changes();
  [[nodiscard]] bool has_changes() const { return !changes_.empty(); }

  Need need_of(const Table& params, Alone alone);
  /// Returns the shape of every trial that need not run alone, unless they may differ.
  [[nodiscard]] std::optional<ShapeId> only_shape() const;
  [[nodiscard]] ShapeId first_shape() const { return first_need_.shape; }
  /// Returns false for a shape that only trials from before an edit have.
  [[nodiscard]] bool is_in_use(ShapeId shape) const { return !outdated_.contains(shape); }
  /// Places the workers of an attempt that has these GPUs already, all or none.
  schedule::Placement place_on(NodeId node, ShapeId shape,
                               const std::vector<std::vector<std::string>>& gpus);
  /// Returns whether a trial of some shape could start now.
  [[nodiscard]] bool has_room();
  /// Says why the pools could never hold this shape. It is empty if they could, or still might.
  const std::string& misfit(ShapeId shape);
  /// It says how many to take of a host, or of an elastic pool.
  using NodeCounts = std::function<std::int64_t(config::HostRef, std::optional<NodeId>)>;
  /// Returns the nodes that the pools have or could bring, unless one of them is not known yet.
  [[nodiscard]] std::optional<std::vector<schedule::NodeKind>> kinds(
      const NodeCounts& counts) const;
  /// Counts the trials of this shape that the elastic pools and ready hosts could hold, or 1.
  std::int64_t most_at_once(ShapeId shape);
  /// See Node::set_share. `jobs` is divided by CPUs, so that one node does not take them all.
  [[nodiscard]] std::int64_t share_of(const schedule::Capacity& capacity) const;
  [[nodiscard]] std::vector<std::string> gpu_ids(const schedule::Grant& grant) const;

  [[nodiscard]] std::int64_t count(Phase phase) const;
  [[nodiscard]] std::int64_t count(std::size_t pool, Phase phase) const {
    return counts_[pool].at(static_cast<std::size_t>(phase));
  }
  [[nodiscard]] bool has_open_node() const;
  [[nodiscard]] bool is_elastic() const { return elastic_; }
  [[nodiscard]] bool is_host(NodeId node) const { return !pool_of(node).elasticity; }
  [[nodiscard]] const std::vector<NodeId>& hosts() const { return hosts_; }
  [[nodiscard]] bool has_one_node() const { return hosts_.size() == 1 && !elastic_; }
  [[nodiscard]] bool is_idle(NodeId node) const { return cluster_.node(node).trials() == 0; }
  [[nodiscard]] const config::Pool& pool_of(NodeId node) const {
    return sweep_.pools[member(node).host_ref.pool];
  }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Member& member(NodeId node) const { return members_.at(node.index()); }
  schedule::Cluster& cluster() { return cluster_; }
  [[nodiscard]] const schedule::Cluster& cluster() const { return cluster_; }

  /// Throws std::logic_error unless the counts and the open nodes agree with the members.
  void check_invariants() const;

 private:
  NodeId add(config::HostRef host_ref);
  void drain_and_resize();
  Member& change(NodeId node);
  void install_offer(NodeId node);
  Need need_of(const config::Request& request);
  void open_or_close(NodeId node);
  [[nodiscard]] bool takes_trials(NodeId node) const;
  void divide_jobs();
  [[nodiscard]] std::int64_t all_of(config::HostRef host_ref, std::optional<NodeId> host) const;

  const config::Sweep& sweep_;
  schedule::Cluster cluster_;
  std::vector<Member> members_;
  std::vector<NodeId> hosts_;
  bool elastic_ = false;
  std::vector<std::array<std::int64_t, kPhases>> counts_;
  std::vector<NodeId> changes_;
  Need first_need_;
  std::set<ShapeId> outdated_;
  std::map<ShapeId, std::string> misfits_;
  std::map<ShapeId, std::int64_t> most_at_once_;
  double workers_per_cpu_ = 0;  // It is 0 unless trials ask for no CPUs, on several nodes.
};

}  // namespace winnow::driver
