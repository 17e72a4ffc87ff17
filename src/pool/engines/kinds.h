// Declares each engine's entry in the table that `kind_of` reads.
#pragma once

#include "pool/engine.h"

namespace winnow::pool {

EngineKind ssh_kind();
EngineKind slurm_kind();
EngineKind kubernetes_kind();

}  // namespace winnow::pool
