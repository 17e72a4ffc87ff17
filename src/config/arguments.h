// A whole configuration as command-line arguments, in the spellings that parsers expect.
#pragma once

#include <string>
#include <vector>

#include "base/value.h"

namespace winnow::config {

/// `--name value`, as argparse takes it: true is a bare `--name`, false and null are left out.
std::vector<std::string> as_flags(const Table& params);
/// `--name=value`, with every value spelled out.
std::vector<std::string> as_args(const Table& params);
/// `name=value`, in Hydra's override grammar.
std::vector<std::string> as_hydra(const Table& params);

}  // namespace winnow::config
