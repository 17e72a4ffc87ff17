// AMD GPUs, through the files of the kernel's KFD driver.
#pragma once

#include "agent/gpus.h"

namespace winnow::agent {

GpuSurvey survey_amd(const std::string& root);
std::map<std::string, std::string> amd_processes(const std::string& root);

}  // namespace winnow::agent
