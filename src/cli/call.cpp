// Implements `winnow call`, which calls a Python function once, as a trial would.
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/function.h"
#include "os/files.h"
#include "os/spawn.h"
#include "python/runner.h"

namespace winnow::cli {

int execute(const Call& call) {
  config::check_target(call.function.target);
  std::vector<std::string> variables;
  if (call.params) {
    const auto params = parse_json(*call.params);
    if (!params || params->get<Table>() == nullptr) {
      throw InputError(quote(*call.params) + R"( is not a JSON object such as '{"lr": 0.1}')");
    }
    variables.push_back("WINNOW_PARAMS=" + *call.params);
  }
  const python::Invocation python =
      python::call_command(call.function, os::absolute("."), std::move(variables));
  try {
    os::exec({.argv = python.argv, .variables = python.variables, .workdir = call.function.folder});
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

}  // namespace winnow::cli
