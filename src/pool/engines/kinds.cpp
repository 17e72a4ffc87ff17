#include "pool/engines/kinds.h"

#include "pool/engines/hosts.h"

namespace winnow::pool {

EngineKind kind_of(EngineType type) {
  switch (type) {
    case EngineType::kSsh: return ssh_kind();
    case EngineType::kSlurm: return slurm_kind();
    case EngineType::kKubernetes: return kubernetes_kind();
    case EngineType::kLocal: break;
  }
  const auto make_local_engine = [](EngineParts parts) {
    return make_host_engine(std::move(parts), [](auto&... /*host*/) { return Argv(); });
  };
  return {.make_engine = make_local_engine, .is_remote = false};
}

}  // namespace winnow::pool
