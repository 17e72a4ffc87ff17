#include "python/runner.h"

#include <utility>

#include "base/text.h"
#include "os/files.h"
#include "python/source.h"

namespace winnow::python {
namespace {

constexpr const char* kBoot = R"(import os; exec(os.environ["WINNOW_RUNNER"].split("\f")[0]))";

Invocation invoke(const protocol::Function& function, const std::vector<std::string>& arguments,
                  std::vector<std::string> variables) {
  std::vector<std::string> argv{os::expand_home(function.python), "-c", kBoot};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  argv.insert(argv.end(), function.objectives.begin(), function.objectives.end());
  variables.push_back(std::string("WINNOW_RUNNER=").append(kSource));
  return {std::move(argv), std::move(variables)};
}

}  // namespace

Invocation call_command(const protocol::Function& function, const std::string& workdir,
                        std::vector<std::string> variables) {
  return invoke(function, {"winnow_trial", function.target, workdir}, std::move(variables));
}

Invocation fork_server_command(const protocol::Function& function, const std::string& winnow) {
  std::vector<std::string> variables = function.variables;
  variables.insert(variables.end(), function.per_trial_variables.begin(),
                   function.per_trial_variables.end());
  return invoke(function,
                {"winnow_server", function.target, function.fork ? winnow : "",
                 join(function.per_trial_variables, "=")},
                std::move(variables));
}

std::vector<std::string> importer_command(const std::string& python, const std::string& file,
                                          const std::string& function) {
  return {"env",
          std::string("WINNOW_RUNNER=").append(kImporter),
          os::expand_home(python),
          "-c",
          kBoot,
          "winnow_importer",
          file,
          function};
}

}  // namespace winnow::python
