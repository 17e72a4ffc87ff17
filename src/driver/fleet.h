// The nodes that the driver has, what state each is in, and what trials need of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  enum class Phase : std::uint8_t { kStarting, kReady, kLost };
  struct Member {
    config::Offer offer;
    Phase phase = Phase::kStarting;
    Seconds joined_at = 0;
    protocol::Conditions conditions{};
  };

  explicit Fleet(const config::Resources& resources);

  /// New nodes come in the order of their ids. One that comes back keeps its first offer.
  void join(NodeId node, config::Offer offer, Seconds now);
  void set_phase(NodeId node, Phase phase);
  void set_conditions(NodeId node, protocol::Conditions conditions);

  Need need_of(const Table& params);
  /// The shape of every trial, unless they may differ.
  [[nodiscard]] std::optional<ShapeId> only_shape() const;
  [[nodiscard]] bool any_ready() const;
  /// Whether a trial of some shape could start now.
  [[nodiscard]] bool has_room();
  /// Why no node could hold this shape even when idle; empty if one could.
  const std::string& misfit(ShapeId shape);
  [[nodiscard]] std::vector<std::string> gpu_ids(const schedule::Grant& grant) const;

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Member& member(NodeId node) const { return members_.at(node.index()); }
  schedule::Cluster& cluster() { return cluster_; }
  [[nodiscard]] const schedule::Cluster& cluster() const { return cluster_; }

 private:
  Need need_of(const config::Request& request);
  void open_or_close(NodeId node);

  const config::Resources& resources_;
  schedule::Cluster cluster_;
  std::vector<Member> members_;
  Need first_need_;
  std::map<ShapeId, std::string> misfits_;
};

}  // namespace winnow::driver
