// NVIDIA GPUs, through nvidia-smi: a static binary cannot load NVML.
#pragma once

#include "agent/gpus.h"

namespace winnow::agent {

GpuSurvey survey_nvidia(Seconds timeout, const std::string& root);
std::map<std::string, std::string> nvidia_processes(Seconds timeout);

}  // namespace winnow::agent
