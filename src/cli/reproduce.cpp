#include "cli/reproduce.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "os/entries.h"
#include "report/words.h"

namespace winnow::cli {

std::optional<std::string> reproduce(const Value& trial, const std::string& directory) {
  const List& attempts = trial["attempts"].or_empty<List>();
  if (attempts.empty()) return std::nullopt;
  const Value& attempt = attempts.back();
  constexpr std::string_view kFolder = "WINNOW_DIR=";
  std::string folder = spell(attempt["directory"]) + "/" + spell(trial["dir"]);
  List words;
  for (const Value& variable : attempt["variables"].or_empty<List>()) {
    if (spell(variable).starts_with(kFolder)) {
      folder = spell(variable).substr(kFolder.size());  // on its node
    } else {
      words.push_back(variable);
    }
  }
  List command = attempt["command"].or_empty<List>();
  if (command.size() > 1 && spell(command[0]) == "winnow" && spell(command[1]) == "call")
    command[0] = os::read_link("/proc/self/exe");  // which need not be on PATH
  std::ranges::copy(command, std::back_inserter(words));
  const auto pasteable = [&](std::string word) {
    std::string text;
    for (std::size_t at = 0; (at = word.find(folder)) != std::string::npos;
         word.erase(0, at + folder.size())) {
      text += (at > 0 ? report::pasteable(std::array{word.substr(0, at)}) : "") + "\"$dir\"";
    }
    return word.empty() && !text.empty() ? text : text + report::pasteable(std::array{word});
  };
  std::string line = "env";
  for (const std::string& variable :
       {"WINNOW_TRIAL=" + spell(trial["id"]), std::string("WINNOW_ATTEMPT=1"),
        "WINNOW_DIR=" + folder, "WINNOW_SEED=" + spell(attempt["seed"]),
        "WINNOW_PARAMS=" + to_json(trial["params"])}) {
    line += " " + pasteable(variable);
  }
  if (!words.empty() && spell(words[0]).starts_with("WANDB_SWEEP_PARAM_PATH="))
    line += R"( WANDB_MODE="${WANDB_MODE:-offline}")";
  for (const Value& word : words) line += " " + pasteable(spell(word));
  if (line.find("/params.json") != std::string::npos) {  // for {@config}
    const std::string json = to_json(nest(trial["params"].or_empty<Table>()));
    line = "printf %s " + pasteable(json) + " > \"$dir\"/params.json && " + line;
  }
  std::vector<std::string> templates;
  for (const Value& name : attempt["templates"].or_empty<List>()) templates.push_back(spell(name));
  if (!templates.empty()) {
    const std::string kept = directory + "/" + spell(trial["dir"]);
    line = "env -C " + report::pasteable(std::array{kept}) + " cp --parents -t \"$dir\" -- " +
           report::pasteable(templates) + " && " + line;
  }
  return "(dir=$(mktemp -d) && cd " + pasteable(spell(attempt["workdir"])) + " && " + line + ")";
}

}  // namespace winnow::cli
