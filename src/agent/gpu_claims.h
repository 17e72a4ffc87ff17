// Decides whether this sweep may use a GPU on a machine that it shares.
//
// A device that none of our trials is on is claimed before use: it must carry no other sweep's
// mark, and no process may be computing on it. As no trial of ours is there, any process is someone
// else's, which holds even where the vendor's tool shows pids of another namespace. Devices are
// looked at again and again only while some are known to be busy.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/gpus.h"
#include "os/lock.h"
#include "os/loop.h"
#include "protocol/messages.h"

namespace winnow::agent {

class GpuClaims {
 public:
  struct Callbacks {
    std::function<void()> on_busy_changed;  // before any answer that the change explains
    std::function<void(const protocol::ToDriver&)> send;
  };

  GpuClaims(os::Loop& loop, os::HostMarks& marks, GpuSurvey survey, Callbacks callbacks);

  /// These devices are used even if a process is on them.
  void trust(std::vector<std::string> ids) { listed_ = std::move(ids); }
  /// Devices that were not detected are known by their id alone, which says nothing of another
  /// node's that happens to be on this host, such as another job's.
  void name_node(const std::string& node) { scope_ = node + " "; }
  /// Answers with a ClaimAnswer, now or later.
  void claim(protocol::Claim claim);
  void release(const std::vector<std::string>& ids);

  [[nodiscard]] std::vector<protocol::BusyGpu> busy() const;
  [[nodiscard]] std::vector<std::int64_t> numa_nodes(const std::vector<std::string>& ids) const;

 private:
  struct Use {
    int trials = 0;
    Seconds idle_since = 0;  // when our last trial left it
    Seconds looked_at = 0;   // when its processes were last listed, with none of ours among them
    std::string process;     // what that look found
    std::string other_user;  // empty unless the driver has been told that it is busy
  };

  [[nodiscard]] std::string mark_of(const std::string& id) const;
  [[nodiscard]] std::string process_key(const std::string& id) const;
  [[nodiscard]] bool needs_look(const std::string& id);
  void decide();
  bool try_grant(const protocol::Claim& claim);
  void set_other_user(const std::string& id, const std::string& user);
  void recheck_busy();
  void start_look();
  void finish_look(Seconds began);

  os::Loop& loop_;
  os::HostMarks& marks_;
  GpuSurvey survey_;
  Callbacks callbacks_;
  std::vector<std::string> listed_;
  std::string scope_;
  std::map<std::string, Use> uses_;
  std::vector<protocol::Claim> waiting_;
  std::unique_ptr<os::Stream> look_;
  std::string look_output_;
  Seconds blind_until_ = 0;  // the tool failed, and is left alone for a while
  os::Timer recheck_;
};

}  // namespace winnow::agent
