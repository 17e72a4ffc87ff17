#include "pool/pool.h"

#include <algorithm>
#include <filesystem>

#include "base/digest.h"
#include "base/error.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/spawn.h"
#include "pool/kubernetes.h"
#include "pool/slurm.h"

namespace winnow::pool {
namespace {

std::string token_of(const std::string& text) {
  constexpr std::size_t kDigits = 12;
  return Digest::of(text).hex().substr(0, kDigits);
}

std::unique_ptr<Engine> make_engine(EngineParts parts) {
  if (!parts.settings.hosts.empty()) return make_host_engine(std::move(parts));
  if (parts.settings.type == EngineType::kSlurm) return make_slurm_engine(std::move(parts));
  return make_kubernetes_engine(std::move(parts));
}

}  // namespace

Pools::Pools(os::Loop& loop, Options options, Listener listener)
    : loop_(loop),
      options_(std::move(options)),
      listener_(std::move(listener)),
      held_(options_.engines.size()),
      tell_failures_(loop, [this] {
        for (const auto& [ticket, why] : std::exchange(failures_, {})) fail(ticket, why);
      }) {
  for (const EngineSettings& settings : options_.engines) {
    groups_.push_back("winnow-" + os::unique_token());
    engines_.push_back(make_engine({loop, *this, settings, groups_.back(), options_.grace}));
    if (settings.type == EngineType::kLocal || binary_) continue;
    binary_ = Binary::of_this_process(options_.version);
    os::raise_fd_limit();
  }
}

Pools::~Pools() {
  requests_.clear();
  if (options_.home.staging.empty()) return;
  os::remove_tree(options_.home.staging);
  os::remove_folder(std::filesystem::path(options_.home.staging).parent_path());
}

// The staging folder's name is new, so a node that can see it shares the very directory.
void Pools::open(AllocationLog& allocations) {
  allocations_ = &allocations;
  const std::string staging = options_.home.directory + "/trials/.incoming";
  os::remove_tree(staging);
  if (!binary_) return;
  options_.home.staging = staging + "/" + os::unique_token();
  os::make_folder(options_.home.staging);
}

void Pools::request(NodeId node, std::size_t pool, std::size_t host) {
  const Ticket ticket = ++last_ticket_;
  tickets_.resize(std::max(tickets_.size(), node.index() + 1));
  forget_if_over(std::exchange(tickets_[node.index()], ticket));
  const std::vector<Host>& hosts = options_.engines.at(pool).hosts;
  Request& request = requests_[ticket];
  request = {node, pool, hosts.empty() ? nullptr : &hosts.at(host)};
  try {
    if (request.host == nullptr && !held_[pool]) hold(request);
    engines_[pool]->request(ticket, request.host);
  } catch (const SystemError& error) {
    request.disposing = request.disposed = true;
    failures_.emplace_back(ticket, error.what());
    tell_failures_.fire_soon();
  }
}

void Pools::hold(const Request& request) {
  ensure(allocations_ != nullptr, "the pools are open");
  const EngineSettings& settings = settings_of(request);
  Allocation allocation{.name = request.host != nullptr ? request.lock : groups_[request.pool],
                        .term = lease_term(settings, options_.grace)};
  if (request.host == nullptr) {
    allocation.type = settings.type;
    allocation.cluster =
        settings.type == EngineType::kSlurm ? cluster_args(settings) : cluster_flags(settings);
  }
  allocations_->add(std::move(allocation));
  held_[request.pool] = true;
}

void Pools::send(NodeId node, protocol::NodeCommand message) {
  const Ticket ticket = ticket_of(node);
  const Request& request = requests_.at(ticket);
  if (!request.connection) return;
  auto* setup = std::get_if<protocol::Setup>(&message);
  if (setup != nullptr && settings_of(request).type != EngineType::kLocal) {
    setup->remote = remote_of(ticket);
  }
  match(message, [&](auto& command) { request.connection->send(std::move(command)); });
  if (unflushed_.empty() || unflushed_.back() != ticket) unflushed_.push_back(ticket);
}

protocol::Remote Pools::remote_of(Ticket ticket) {
  const Request& request = requests_.at(ticket);
  const EngineSettings& settings = settings_of(request);
  const LocalPaths& home = options_.home;
  const bool is_slurm = settings.type == EngineType::kSlurm;
  protocol::Remote remote;
  remote.sweep = token_of(os::host_name() + ":" + home.directory);
  remote.has_successors = request.host != nullptr;
  remote.node = remote.has_successors ? token_of(request.host->name) : os::unique_token();
  remote.proof = home.staging;
  remote.working_folder = home.working_folder;
  remote.workdir = settings.workdir;
  remote.sync = settings.sync;
  remote.signalled_as_a_job = is_slurm;
  // A job whose srun was killed together with its watcher outlives its task.
  if (is_slurm && request.host == nullptr) {
    remote.if_abandoned = {"/bin/sh", "-c", R"(scancel "$SLURM_JOB_ID")"};
  }
  return remote;
}

void Pools::flush() {
  for (const Ticket ticket : std::exchange(unflushed_, {})) {
    const auto request = requests_.find(ticket);
    if (request != requests_.end() && request->second.connection)
      request->second.connection->flush();
  }
}

void Pools::release(NodeId node, bool shun) {
  const Ticket ticket = ticket_of(node);
  Request& request = requests_.at(ticket);
  if (request.disposing || std::exchange(request.released, true)) return;
  request.shunned = shun;
  ++parting_;
  if (request.connection) {
    request.connection->hang_up();
  } else {
    on_gone(ticket, {});
  }
}

void Pools::release_all(bool only_pending) {
  for (const auto& [ticket, request] : requests_) {
    const bool joined = request.connection && request.connection->has_joined();
    if (ticket == ticket_of(request.node) && !(only_pending && joined))
      release(request.node, false);
  }
}

void Pools::close() {
  for (const auto& [ticket, request] : requests_) {
    if (request.connection) request.connection->lose("the run has ended");
  }
  if (allocations_ == nullptr) return;
  for (const std::string& group : groups_)
    allocations_->let_lapse(group, elastic_lease_expires_at_);
}

void Pools::connect(Ticket ticket, const Route& route) {
  Request& request = requests_.at(ticket);
  if (request.disposing) return;
  Engine& engine = *engines_[request.pool];
  const Binary* binary = route.argv.empty() || !binary_ ? nullptr : &*binary_;
  request.connection = std::make_unique<Connection>(
      loop_, route,
      Connection::Options{settings_of(request), binary, options_.home, options_.survey,
                          options_.grace},
      Connection::Callbacks{
          .on_complaint = [&engine, ticket](auto text) { engine.on_complaint(ticket, text); },
          .on_cue = [&engine, ticket](const Cue& cue) { engine.on_cue(ticket, cue); },
          .before_renewal =
              [this] {
                if (allocations_ != nullptr) allocations_->renew();
              },
          .on_message = [this, ticket](auto message) { on_message(ticket, std::move(message)); },
          .on_gone = [this, ticket](protocol::Gone gone) { on_gone(ticket, std::move(gone)); },
          .on_exit =
              [this, ticket] {
                requests_.at(ticket).connection.reset();
                forget_if_over(ticket);
              }});
}

void Pools::on_message(Ticket ticket, protocol::ToDriver message) {
  Request& request = requests_.at(ticket);
  if (auto* welcome = std::get_if<protocol::Welcome>(&message)) {
    protocol::Joined joined{"", printable(welcome->address), std::move(welcome->hardware)};
    engines_[request.pool]->introduce(ticket, joined);
    joined.name = printable(joined.name);
    listener_(request.node, std::move(joined));
    return;
  }
  const auto* ready = std::get_if<protocol::Ready>(&message);
  if (ready != nullptr && request.host != nullptr &&
      settings_of(request).type != EngineType::kLocal) {
    request.lock = ready->lock;
    try {
      hold(request);
    } catch (const SystemError& error) {
      fail(ticket, error.what());
      return;
    }
  }
  if (auto event = variant_cast<protocol::NodeEvent>(std::move(message)))
    listener_(request.node, std::move(*event));
}

void Pools::report(Ticket ticket, protocol::NodeEvent event) {
  const auto found = requests_.find(ticket);
  if (found == requests_.end() || ticket != ticket_of(found->second.node)) return;
  Request& request = found->second;
  const auto* quiet = std::get_if<protocol::LeaseEnded>(&event);
  if (quiet != nullptr) request.lease_expires_at = quiet->at;
  if (request.gone == (quiet != nullptr)) listener_(request.node, std::move(event));
}

void Pools::fail(Ticket ticket, const std::string& why) {
  const auto found = requests_.find(ticket);
  if (found == requests_.end() || found->second.released || found->second.gone) return;
  if (found->second.connection) {
    found->second.connection->lose(why);
  } else {
    on_gone(ticket, {why});
  }
}

// A node that was released counts as gone only once the engine has it back.
void Pools::on_gone(Ticket ticket, protocol::Gone gone) {
  using Parting = Engine::Parting;
  Request& request = requests_.at(ticket);
  gone.lease_expires_at = std::min(gone.lease_expires_at, request.lease_expires_at);
  const bool has_trials = gone.lease_expires_at > os::now();
  if (request.host == nullptr)
    elastic_lease_expires_at_ = std::max(elastic_lease_expires_at_, gone.lease_expires_at);
  if (allocations_ != nullptr && request.host != nullptr) {
    allocations_->let_lapse(request.lock, gone.lease_expires_at);
  }
  if (!std::exchange(request.disposing, true)) {
    const Parting empty = request.shunned ? Parting::kShunned : Parting::kEmpty;
    engines_[request.pool]->dispose(ticket, has_trials ? Parting::kLost : empty);
  }
  if (request.released) return;
  request.gone = true;
  listener_(request.node, std::move(gone));
}

void Pools::on_disposed(Ticket ticket) {
  Request& request = requests_.at(ticket);
  request.disposed = true;
  if (request.released) {
    --parting_;
    request.gone = true;
    listener_(request.node, protocol::Gone{"it was released"});
  }
  forget_if_over(ticket);
}

void Pools::forget_if_over(Ticket ticket) {
  const auto found = requests_.find(ticket);
  if (found == requests_.end()) return;
  const Request& request = found->second;
  if (request.disposed && !request.connection && ticket != ticket_of(request.node)) {
    requests_.erase(found);
  }
}

}  // namespace winnow::pool
