#include "config/function.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json.h"
#include "base/text.h"

namespace winnow::config {
namespace {

// Python itself judges letters beyond ASCII.
bool is_dotted_name(std::string_view text) {
  const auto is_letter = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c > 0x7F;
  };
  return std::ranges::all_of(split(text, '.'), [&](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, is_letter);
  });
}

}  // namespace

void check_target(const std::string& target) {
  const std::size_t colon = target.rfind(':');
  const std::string source = target.substr(0, colon);
  const bool is_file = source.ends_with(".py");
  if (colon != std::string::npos && is_dotted_name(std::string_view(target).substr(colon + 1)) &&
      (is_file || is_dotted_name(source))) {
    return;
  }
  throw InputError(quote(target) + " must be a file or a module, a colon and a function's name, " +
                   "such as " + quote((is_file ? source : "train.py") + ":objective") +
                   (is_file ? "" : " or 'pkg.mod:fn'"));
}

std::optional<protocol::Function> read_function(const DocumentNode& document,
                                                std::span<const Objective> objectives) {
  const DocumentNode* target = document.find("function");
  const DocumentNode* python = document.find("python");
  const DocumentNode* fork = document.find("fork");
  if (target == nullptr) {
    for (const DocumentNode* unused : {python, fork}) {
      if (unused != nullptr)
        unused->fail(quote(unused->key) + " is only for a sweep with a 'function'");
    }
    return std::nullopt;
  }
  if (const DocumentNode* command = document.find("command")) {
    command->fail("a sweep has a command or a function, but not both; the function is at " +
                  target->origin);
  }
  protocol::Function function{.target = target->text()};
  target->with_origin([&] { check_target(function.target); });
  function.python = python != nullptr ? python->text() : kDefaultPython;
  if (python != nullptr && function.python.empty()) python->fail("'python' is empty");
  function.fork = fork == nullptr || fork->flag();
  for (const Objective& objective : objectives) function.objectives.push_back(objective.metric);
  return function;
}

std::vector<std::string> call_of(const protocol::Function& function, const Table& params) {
  std::vector<std::string> argv{"winnow", "call"};
  if (function.python != kDefaultPython) argv.push_back("--python=" + function.python);
  if (!function.folder.empty()) argv.push_back("--from=" + function.folder);
  for (const std::string& name : function.objectives) argv.push_back("--objective=" + name);
  if (function.target.starts_with('-')) argv.emplace_back("--");
  argv.insert(argv.end(), {function.target, to_json(params)});
  return argv;
}

bool is_read_on_loading(std::string_view variable) {
  constexpr auto kPrefixes =
      std::to_array<std::string_view>({"PYTHON", "LD_", "MALLOC_", "OMP_", "GOMP_", "KMP_", "MKL_",
                                       "OPENBLAS_", "CUDA_", "XLA_", "TF_", "ATEN_"});
  return variable == "PATH" || variable.ends_with("_THREADS") ||
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return variable.starts_with(prefix); });
}

}  // namespace winnow::config
