// The text forms of `status` and `show`, each made from the same object as its JSON form.
#pragma once

#include <string>

#include "base/value.h"
#include "terminal/output.h"

namespace winnow::terminal {

void print_status(const Value& status, Output& out);
/// `directory` is the sweep's, to make paths that work from here.
void print_trial(const Value& trial, const std::string& directory, Output& out);

/// One GPU of a node: "GPU 0 (A100, 40 GiB)".
std::string describe_gpu(const Value& gpu);

}  // namespace winnow::terminal
