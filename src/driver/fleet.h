// The nodes that the driver has, what state each is in, and what trials need of them.
//
// Hosts have the lowest ids, so they fill first. An elastic pool's ids are used again and again.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/offer.h"
#include "config/sweep.h"
#include "protocol/messages.h"
#include "schedule/cluster.h"

namespace winnow::driver {

/// What a trial asks for.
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
    kStarting,  // its agent has answered
    kReady,
    kLeaving,   // its trials are being stopped
    kReleased,  // or cancelled; it is not Gone yet
  };

  struct Member {
    config::HostRef seat;
    config::Offer offer;
    bool known = false;  // a host's offer is not, until it has joined
    Phase phase = Phase::kAbsent;
    Seconds since = 0;
    std::string note{};    // why it is in that phase
    bool benched = false;  // for the trials or the import that failed on it
    std::string address{};
    protocol::Ready folders{};
    protocol::Conditions conditions{};
    std::vector<WorkerId> workers{};
    std::optional<config::Offer> next_offer{};      // until its lost trials have left the books
    std::optional<protocol::Ready> next_folders{};  // likewise
    bool changed = false;
    bool is_fresh = false;  // No worker has ended on it since it got ready.
  };

  /// The hosts are there from the start, as pending.
  Fleet(const config::Sweep& sweep, Seconds now);

  /// An absent one, for an elastic pool.
  NodeId add_member(std::size_t pool);
  void set_phase(NodeId node, Phase phase, std::string note, Seconds now);
  void describe_pending(NodeId node, std::string name, std::string reason);
  void join(NodeId node, config::Offer offer, std::string address, Seconds now);
  void make_ready(NodeId node, protocol::Ready folders, Seconds now);
  /// It would be ready, but for trials that it was lost with.
  void defer_ready(NodeId node, protocol::Ready folders) {
    change(node).next_folders = std::move(folders);
  }
  void set_conditions(NodeId node, protocol::Conditions conditions);
  void bench(NodeId node, bool benched);

  void add_worker(NodeId node, WorkerId worker);
  void remove_worker(NodeId node, WorkerId worker);
  void note_change(NodeId node);
  /// The nodes that `status` would show differently since the last call.
  std::vector<NodeId> take_changes();
  [[nodiscard]] bool has_changes() const { return !changes_.empty(); }

  Need need_of(const Table& params);
  /// The shape of every trial, unless they may differ.
  [[nodiscard]] std::optional<ShapeId> only_shape() const;
  /// Whether a trial of some shape could start now.
  [[nodiscard]] bool has_room();
  /// Why the pools could never hold this shape; empty if they could, or it is too early to say.
  const std::string& misfit(ShapeId shape);
  /// The nodes that the pools have or could bring. `counts` says how many to take of a host, or of
  /// an elastic pool. Nothing if one that it takes is not known yet.
  using Counts = std::function<std::int64_t(config::HostRef, std::optional<NodeId>)>;
  [[nodiscard]] std::optional<std::vector<schedule::NodeKind>> kinds(const Counts& counts) const;
  /// How many trials of this shape the elastic pools and the ready hosts could hold; at least 1.
  std::int64_t most_at_once(ShapeId shape);
  /// See Node::set_share. `jobs` is divided by CPUs, so that one node does not take them all.
  [[nodiscard]] std::int64_t share_of(const schedule::Capacity& capacity) const;
  [[nodiscard]] std::vector<std::string> gpu_ids(const schedule::Grant& grant) const;

  [[nodiscard]] std::int64_t count(Phase phase) const;
  [[nodiscard]] std::int64_t count(std::size_t pool, Phase phase) const {
    return counts_[pool].at(static_cast<std::size_t>(phase));
  }
  [[nodiscard]] bool is_elastic() const { return elastic_; }
  [[nodiscard]] bool is_host(NodeId node) const { return node.index() < hosts_; }
  [[nodiscard]] bool has_one_node() const { return hosts_ == 1 && !elastic_; }
  [[nodiscard]] bool is_idle(NodeId node) const { return cluster_.node(node).trials() == 0; }
  [[nodiscard]] const config::Pool& pool_of(NodeId node) const {
    return sweep_.pools[member(node).seat.pool];
  }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Member& member(NodeId node) const { return members_.at(node.index()); }
  schedule::Cluster& cluster() { return cluster_; }
  [[nodiscard]] const schedule::Cluster& cluster() const { return cluster_; }

 private:
  NodeId add(config::HostRef seat);
  Member& change(NodeId node);
  void install_offer(NodeId node);
  Need need_of(const config::Request& request);
  void open_or_close(NodeId node);
  void divide_jobs();
  [[nodiscard]] std::int64_t all_of(config::HostRef seat, std::optional<NodeId> host) const;

  const config::Sweep& sweep_;
  schedule::Cluster cluster_;
  std::vector<Member> members_;
  std::size_t hosts_ = 0;
  bool elastic_;
  std::vector<std::array<std::int64_t, static_cast<std::size_t>(Phase::kReleased) + 1>> counts_;
  std::vector<NodeId> changes_;
  Need first_need_;
  std::map<ShapeId, std::string> misfits_;
  std::map<ShapeId, std::int64_t> most_at_once_;
  double workers_per_cpu_ = 0;  // 0 unless trials ask for no CPUs and there are several nodes
};

}  // namespace winnow::driver
