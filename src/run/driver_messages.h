// Puts what a driver says into words. All of it is safe to print on a terminal.
#pragma once

#include <string>

#include "config/sweep.h"
#include "driver/notice.h"
#include "driver/status.h"

namespace winnow::run {

std::string describe(const driver::Notice& notice, const config::Sweep& sweep);
/// Says why a run ended. It is empty for a search that ran to its end.
std::string describe(const driver::ExitStatus& status, const config::Sweep& sweep);
/// Says the same in a few words, while the run is still ending.
std::string describe_briefly(const driver::ExitStatus& status, const config::Sweep& sweep);

}  // namespace winnow::run
