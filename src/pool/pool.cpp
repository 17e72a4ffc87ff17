#include "pool/pool.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/json.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/spawn.h"

namespace winnow::pool {

constexpr const char* kStaging = "/trials/.incoming";

Pools::Pools(os::Loop& loop, Options options, Listener listener)
    : loop_(loop),
      options_(std::move(options)),
      listener_(std::move(listener)),
      run_deferred_(loop, [this] {
        for (const auto& work : std::exchange(deferred_, {})) work();
      }) {
  for (EngineSettings& settings : std::exchange(options_.engines, {}))
    add_pool(std::move(settings));
}

void Pools::add_pool(EngineSettings settings) {
  const SyncPlan* sync = settings.sync ? &options_.syncs.at(pools_.size()) : nullptr;
  const EngineKind kind = kind_of(settings.type);
  if (kind.is_remote && !binary_) {
    binary_ = Binary::of_this_process(options_.version);
    os::raise_fd_limit();
  }
  Pool& pool = pools_.emplace_back(Pool{std::move(settings), kind, new_group_name(), sync});
  pool.engine = kind.make_engine({loop_, *this, pool.settings, pool.group, options_.grace});
}

void Pools::extend(Options options) {
  options_.syncs.merge(options.syncs);
  for (std::size_t index = 0; EngineSettings & settings : options.engines) {
    if (index < pools_.size()) {
      pools_[index].settings.hosts = std::move(settings.hosts);
    } else {
      add_pool(std::move(settings));
    }
    ++index;
  }
  make_staging();
}

Pools::~Pools() {
  requests_.clear();
  if (options_.paths.staging.empty()) return;
  os::remove_tree(options_.paths.staging);
  os::remove_folder(std::filesystem::path(options_.paths.staging).parent_path());
}

void Pools::open(AllocationLog& allocations, bool may_take_over) {
  may_take_over_ = may_take_over;
  allocations_ = &allocations;
  const std::string staging = options_.paths.directory + kStaging;
  for (const std::string& earlier : os::list_folder(staging))
    transfer::finish_interrupted(os::resolve(staging, earlier),
                                 options_.paths.directory + "/trials");
  os::remove_tree(staging);
  make_staging();
}

// The staging folder's name is new, so a node that can see it shares the very directory.
void Pools::make_staging() {
  if (!binary_ || !options_.paths.staging.empty()) return;
  options_.paths.staging = options_.paths.directory + kStaging + "/" + os::unique_token();
  os::make_folder(options_.paths.staging);
}

void Pools::request(NodeId node, std::size_t pool, std::size_t host) {
  const RequestId id = ++last_id_;
  latest_.resize(std::max(latest_.size(), node.index() + 1));
  erase_if_ended(std::exchange(latest_[node.index()], id));
  const std::vector<Host>& hosts = pools_.at(pool).settings.hosts;
  Request& request = requests_[id];
  request = {node, &pools_[pool], hosts.empty() ? nullptr : std::make_unique<Host>(hosts.at(host))};
  try {
    if (request.host == nullptr && !request.pool->is_recorded) record(request);
    request.pool->engine->request(id, request.host.get());
  } catch (const SystemError& error) {
    request.stage = Stage::kEnded;
    defer([this, node, gone = protocol::Gone{error.what()}] { listener_(node, gone); });
  }
}

void Pools::record(const Request& request) {
  ensure(allocations_ != nullptr, "the pools are open");
  Pool& pool = *request.pool;
  Allocation allocation{.name = request.host != nullptr ? request.lock : pool.group,
                        .term = lease_term(pool.settings, options_.grace)};
  if (request.host == nullptr) {
    allocation.type = pool.settings.type;
    allocation.cluster = allocation.commands().cluster_flags(pool.settings);
  } else if (pool.settings.type == EngineType::kSsh) {
    allocation.hold = pool.settings.hold;
    allocation.host = request.host->name;
    allocation.ssh_args = pool.settings.args;
  }
  allocations_->add(std::move(allocation));
  pool.is_recorded = true;
}

void Pools::defer(std::function<void()> work) {
  deferred_.push_back(std::move(work));
  run_deferred_.fire_soon();
}

void Pools::send(NodeId node, protocol::NodeCommand message) {
  const RequestId id = latest_request(node);
  const Request& request = requests_.at(id);
  if (!request.connection) return;
  auto* setup = std::get_if<protocol::Setup>(&message);
  if (setup != nullptr && request.pool->kind.is_remote) {
    setup->remote = remote_of(request, setup->project.has_value());
  } else if (setup != nullptr && may_take_over_) {
    setup->lease = request.pool->settings.node_timeout;
  }
  match(message, [&](auto& command) { request.connection->send(std::move(command)); });
  if (unflushed_.empty() || unflushed_.back() != id) unflushed_.push_back(id);
}

protocol::Remote Pools::remote_of(const Request& request, bool has_project) const {
  const EngineSettings& settings = request.pool->settings;
  const LocalPaths& paths = options_.paths;
  protocol::Remote remote;
  remote.sweep = token_of(os::host_name() + ":" + paths.directory);
  remote.has_successors = request.host != nullptr;
  remote.node = remote.has_successors ? token_of(request.host->name) : os::unique_token();
  remote.shared_probe_folder = paths.staging;
  remote.working_folder = paths.working_folder;
  remote.scripts = paths.scripts;
  remote.workdir = settings.workdir;
  if (const SyncPlan* sync = request.pool->sync) remote.synced_start = sync->list.start;
  remote.node_timeout = settings.node_timeout;
  remote.hold = settings.hold;
  for (const Allocation& earlier : allocations_->all()) {
    if (earlier.hold > 0 && remote.has_successors && earlier.host == request.host->name)
      remote.earlier_locks.push_back(earlier.lock_path());
  }
  remote.terms = token_of(
      to_json(List{binary_ ? binary_->sha256 : "", settings.setup, remote.workdir,
                   remote.synced_start, remote.working_folder, has_project, settings.hold > 0}));
  if (const auto configure = request.pool->kind.configure_agent) configure(settings, remote);
  return remote;
}

void Pools::flush() {
  for (const RequestId id : std::exchange(unflushed_, {})) {
    const auto request = requests_.find(id);
    if (request != requests_.end() && request->second.connection)
      request->second.connection->flush();
  }
}

void Pools::release(NodeId node, bool unhealthy) {
  const RequestId id = latest_request(node);
  Request& request = requests_.at(id);
  if (request.stage != Stage::kActive) return;
  request.stage = Stage::kDisconnecting;
  if (unhealthy) request.reason = ReleaseReason::kUnhealthy;
  if (request.connection) {
    request.connection->close();
  } else {
    on_gone(id, {});
  }
}

void Pools::release_all(bool only_pending) {
  for (const auto& [id, request] : requests_) {
    const bool joined = request.connection && request.connection->has_joined();
    if (id == latest_request(request.node) && !(only_pending && joined))
      release(request.node, false);
  }
}

bool Pools::is_releasing() const {
  return std::ranges::any_of(requests_, [](const auto& entry) {
    return entry.second.stage == Stage::kDisconnecting || entry.second.stage == Stage::kReleasing;
  });
}

void Pools::close() {
  for (const auto& [id, request] : requests_) {
    if (request.connection) request.connection->abort("the run has ended");
  }
  if (allocations_ == nullptr) return;
  for (const Pool& pool : pools_) allocations_->set_expiry(pool.group, elastic_lease_expires_at_);
}

void Pools::connect(RequestId id, const Route& route) {
  Request& request = requests_.at(id);
  if (request.stage != Stage::kActive) return;
  Engine& engine = *request.pool->engine;
  const Binary* binary = request.pool->kind.is_remote && binary_ ? &*binary_ : nullptr;
  request.connection = std::make_unique<Connection>(
      loop_, route,
      Connection::Options{request.pool->settings, binary, options_.paths, options_.hardware_query,
                          options_.grace, request.pool->sync},
      Connection::Callbacks{
          .on_stderr = [&engine, id](auto text) { engine.on_stderr(id, text); },
          .on_marker = [&engine, id](const auto& marker) { engine.on_marker(id, marker); },
          .before_renewal =
              [this] {
                if (allocations_ != nullptr) allocations_->renew();
              },
          .on_message = [this, id](auto message) { on_message(id, std::move(message)); },
          .on_gone = [this, id](protocol::Gone gone) { on_gone(id, std::move(gone)); },
          .on_exit =
              [this, id] {
                requests_.at(id).connection.reset();
                erase_if_ended(id);
              }});
}

void Pools::on_message(RequestId id, protocol::ToDriver message) {
  Request& request = requests_.at(id);
  if (auto* welcome = std::get_if<protocol::Welcome>(&message)) {
    protocol::Joined joined{"", printable(welcome->address), std::move(welcome->hardware)};
    request.pool->engine->describe_node(id, joined);
    joined.name = printable(joined.name);
    listener_(request.node, std::move(joined));
    return;
  }
  const auto* ready = std::get_if<protocol::Ready>(&message);
  if (ready != nullptr && request.host != nullptr && !ready->lock.empty()) {
    request.lock = ready->lock;
    try {
      record(request);
    } catch (const SystemError& error) {
      fail(id, error.what());
      return;
    }
  }
  if (auto event = variant_cast<protocol::NodeEvent>(std::move(message)))
    listener_(request.node, std::move(*event));
}

void Pools::report(RequestId id, protocol::NodeEvent event) {
  const auto found = requests_.find(id);
  if (found == requests_.end() || id != latest_request(found->second.node)) return;
  Request& request = found->second;
  const auto* lease_ended = std::get_if<protocol::LeaseEnded>(&event);
  if (lease_ended != nullptr) {
    request.lease_expires_at = lease_ended->at;
    request.ran_out_of_memory = lease_ended->ran_out_of_memory;
  }
  // The listener gets LeaseEnded only after Gone, and anything else only before.
  const bool is_gone = request.stage == Stage::kFailed || request.stage == Stage::kEnded;
  if (is_gone == (lease_ended != nullptr)) listener_(request.node, std::move(event));
}

void Pools::fail(RequestId id, const std::string& why) {
  const auto found = requests_.find(id);
  if (found == requests_.end() || found->second.stage != Stage::kActive) return;
  if (found->second.connection) {
    found->second.connection->abort(why);
  } else {
    on_gone(id, {why});
  }
}

void Pools::on_gone(RequestId id, protocol::Gone gone) {
  Request& request = requests_.at(id);
  gone.lease_expires_at = std::min(gone.lease_expires_at, request.lease_expires_at);
  gone.ran_out_of_memory = request.ran_out_of_memory;
  if (gone.lease_expires_at > os::now()) request.reason = ReleaseReason::kLost;
  if (request.host == nullptr)
    elastic_lease_expires_at_ = std::max(elastic_lease_expires_at_, gone.lease_expires_at);
  if (allocations_ != nullptr && request.host != nullptr) {
    allocations_->set_expiry(request.lock, gone.lease_expires_at);
  }
  request.stage = request.stage == Stage::kActive ? Stage::kFailed : Stage::kReleasing;
  request.pool->engine->release(id, request.reason);
  if (request.stage == Stage::kFailed) listener_(request.node, std::move(gone));
}

void Pools::on_released(RequestId id) {
  defer([this, id] {
    Request& request = requests_.at(id);
    if (std::exchange(request.stage, Stage::kEnded) == Stage::kReleasing) {
      listener_(request.node, protocol::Gone{"it was released"});
    }
    erase_if_ended(id);
  });
}

void Pools::erase_if_ended(RequestId id) {
  const auto found = requests_.find(id);
  if (found == requests_.end()) return;
  const Request& request = found->second;
  if (request.stage == Stage::kEnded && !request.connection && id != latest_request(request.node)) {
    requests_.erase(found);
  }
}

}  // namespace winnow::pool
