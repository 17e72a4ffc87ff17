#include "studies/sweep_of_script.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "config/function.h"
#include "config/objectives.h"
#include "os/capture.h"
#include "python/runner.h"
#include "studies/study.h"

namespace winnow::studies {
namespace {

constexpr Seconds kTimeToParse = 30;

void add_objectives(const Value& found, config::DocumentNode& document,
                    std::vector<std::string>& warnings) {
  const List& directions = found["directions"].or_empty<List>();
  const List& names = found["names"].or_empty<List>();
  std::vector<Objective> objectives;
  bool is_known = found["has_study"] == true;
  for (const Value& direction : directions) {
    const std::size_t index = objectives.size();
    const std::string usual = directions.size() == 1 ? "value" : fmt::format("values_{}", index);
    objectives.push_back({names.size() == directions.size() ? to_text(names[index]) : usual,
                          direction == "maximize" ? Goal::kMax : Goal::kMin});
    is_known = is_known && (direction == "maximize" || direction == "minimize");
  }
  if (is_known) {
    config::set_objectives(objectives, document);
  } else if (document.find("objective") == nullptr) {
    warnings.push_back(document.origin +
                       ": no call of create_study shows the direction; pass --minimize value or "
                       "--maximize value");
  }
}

}  // namespace

void describe_script(const std::string& target, const std::string& python,
                     config::DocumentNode& document, std::vector<std::string>& warnings) {
  const std::string function = target.ends_with(".py") ? target + ":objective" : target;
  config::check_target(function);
  const std::string file = function.substr(0, function.rfind(':'));
  const os::Captured answer = os::capture(
      python::importer_command(python, file, function.substr(file.size() + 1)), kTimeToParse);
  if (!answer.failure.empty())
    document.fail(quote(python) + " cannot read it: " + printable(answer.failure));
  const Value found = parse_json(answer.output).value_or(Value());
  if (!found["error"].is_null()) document.fail(printable(to_text(found["error"])));

  const auto set = [&](const std::vector<std::string>& path, const Value& value) {
    document.set(path, config::node_of(value, document.origin));
  };
  set({"function"}, function);
  add_objectives(found, document, warnings);
  for (const Value& param : found["params"].or_empty<List>())
    set({"params", to_text(param.or_empty<List>().at(0))}, param.or_empty<List>().at(1));
  if (document.find("params") == nullptr && found["unread"].or_empty<List>().empty())
    document.fail("the function has no call of suggest_float, suggest_int or suggest_categorical");
  if (found["trials"].number()) set({"search", "trials"}, found["trials"]);
  if (found["timeout"].number()) set({"search", "time"}, to_text(found["timeout"]) + "s");
  if (!found["first"].or_empty<List>().empty()) set({"search", "first"}, found["first"]);
  if (found["has_constraints"] == true) warnings.push_back(printable(file) + kConstraintsAdvice);
  if (found["prunes"] == true) set({"early_stop", "type"}, "auto");
  for (const Value& line : found["unread"].or_empty<List>()) {
    warnings.push_back(
        fmt::format("{}:{}: this call is left out, as only a run can tell its arguments; if a "
                    "trial gets there, "
                    "the run stops and gives the line to add",
                    printable(file), to_text(line)));
  }
  for (const Value& name : found["differing"].or_empty<List>()) {
    warnings.push_back(fmt::format("{}: {} is asked for with several ranges, and gets the first",
                                   printable(file), quote(to_text(name))));
  }
}

}  // namespace winnow::studies
