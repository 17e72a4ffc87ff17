#include "terminal/reproduce_command.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "os/entries.h"
#include "terminal/format.h"

namespace winnow::terminal {
namespace {

constexpr std::string_view kFolderVariable = "WINNOW_DIR=";

std::string shell_word(std::string word) {
  return pasteable(std::array{std::move(word)});
}

// Replaces the trial's folder by "$dir". The folder may have one path here and another on a node.
class FolderReplacer {
 public:
  FolderReplacer(const Value& trial, const Value& attempt)
      : folders_{to_text(attempt["directory"]) + "/" + to_text(trial["dir"])} {
    for (const Value& variable : attempt["variables"].or_empty<List>()) {
      if (to_text(variable).starts_with(kFolderVariable))
        folders_.push_back(to_text(variable).substr(kFolderVariable.size()));
    }
  }

  [[nodiscard]] std::string in_word(const std::string& word) const {
    std::string text;
    std::size_t done = 0;
    for (std::size_t at = 0; at < word.size(); at = std::max(at + 1, done)) {
      const auto found = std::ranges::find_if(folders_, [&](const std::string& folder) {
        return word.compare(at, folder.size(), folder) == 0 && !is_digit(word[at + folder.size()]);
      });
      if (found == folders_.end()) continue;
      text += (at > done ? shell_word(word.substr(done, at - done)) : "") + "\"$dir\"";
      done = at + found->size();
    }
    return done > 0 && done == word.size() ? text : text + shell_word(word.substr(done));
  }

  /// Returns a command that makes the replacement in these files of the new folder.
  [[nodiscard]] std::string in_files(std::span<const std::string> names) const {
    std::string pattern;
    for (const char c : folders_.back()) {
      if (std::string_view("\\.[*^$:\n").find(c) != std::string_view::npos) pattern += '\\';
      pattern += c == '\n' ? 'n' : c;
    }
    return "env -C \"$dir\" sed -i " + shell_word("s:" + pattern + "\\b:") + "\"$dir\":g -- " +
           pasteable(names);
  }

 private:
  std::vector<std::string> folders_;
};

// A reference, which may stand for a secret, takes its value from the user's shell.
std::string with_references(const std::string& variable, const FolderReplacer& replacer) {
  std::string word;
  for (const auto& [text, name] : split_at_references(variable)) {
    if (!text.empty()) word += replacer.in_word(text);
    if (!name.empty()) word += '"' + reference_to(name) + '"';
  }
  return word;
}

bool has_hidden_secret(const std::string& word) {
  const auto parts = split_at_references(word);
  return parts.size() == 2 && parts[1].text.empty() && is_secret_name(parts[0].name) &&
         (parts[0].text.empty() || parts[0].text.ends_with('='));
}

bool has_stored_code(const Value& attempt) {
  return !attempt["code_version"].is_null() &&
         attempt["code_version"] == attempt["run_code_version"];
}

std::string command_of(const Value& trial, const Value& attempt, const FolderReplacer& replacer,
                       const std::string& directory) {
  std::vector<std::string> words{"WINNOW_TRIAL=" + to_text(trial["id"]), "WINNOW_ATTEMPT=1",
                                 "WINNOW_SEED=" + to_text(attempt["seed"]),
                                 "WINNOW_PARAMS=" + to_json(trial["params"])};
  if (!attempt["workers"].or_empty<List>().empty()) {
    words.insert(words.end(), {"RANK=0", "LOCAL_RANK=0", "WORLD_SIZE=1", "LOCAL_WORLD_SIZE=1",
                               "MASTER_ADDR=127.0.0.1", "MASTER_PORT=29500"});
  }
  std::string line = "env WINNOW_DIR=\"$dir\"";
  for (const Value& variable : attempt["variables"].or_empty<List>()) {
    if (to_text(variable).starts_with("WANDB_SWEEP_PARAM_PATH="))
      line += R"( WANDB_MODE="${WANDB_MODE:-offline}")";
  }
  for (const std::string& word : words) line += " " + replacer.in_word(word);
  for (const Value& variable : attempt["variables"].or_empty<List>()) {
    if (!to_text(variable).starts_with(kFolderVariable))
      line += " " + with_references(to_text(variable), replacer);
  }
  const std::string winnow = os::read_link("/proc/self/exe");  // It need not be on PATH.
  if (has_stored_code(attempt)) {
    line += " " + shell_word(winnow) + " checkout " + shell_word(directory) + " -t " +
            to_text(trial["id"]) + R"( --to "$dir"/code --)";
  }
  List command = attempt["command"].or_empty<List>();
  if (command.size() > 1 && to_text(command[0]) == "winnow" && to_text(command[1]) == "call")
    command[0] = winnow;
  for (const Value& item : command) {
    const std::string word = to_text(item);
    line +=
        " " + (has_hidden_secret(word) ? with_references(word, replacer) : replacer.in_word(word));
  }
  return line;
}

}  // namespace

std::optional<std::string> reproduce(const Value& trial, const std::string& directory) {
  const List& attempts = trial["attempts"].or_empty<List>();
  if (attempts.empty()) return std::nullopt;
  const Value& attempt = attempts.back();
  const FolderReplacer replacer(trial, attempt);
  const std::string command = command_of(trial, attempt, replacer, directory);
  std::vector<std::string> templates;
  for (const Value& name : attempt["templates"].or_empty<List>())
    templates.push_back(to_text(name));

  std::vector<std::string> steps{"dir=$(mktemp -d)"};
  if (!has_stored_code(attempt))
    steps.push_back("cd " + replacer.in_word(to_text(attempt["workdir"])));
  const auto prepared = std::ssize(steps);
  if (!templates.empty()) {
    steps.push_back("env -C " + shell_word(directory + "/" + to_text(trial["dir"])) +
                    " cp --parents -t \"$dir\" -- " + pasteable(templates));
    steps.push_back(replacer.in_files(templates));
  }
  // The placeholder {@config} expands to the path of params.json.
  if (!templates.empty() || command.find("/params.json") != std::string::npos) {
    const std::string json = to_json(nest(trial["params"].or_empty<Table>()));
    steps.insert(steps.begin() + prepared,
                 "printf %s " + shell_word(json) + " > \"$dir\"/params.json");
  }
  steps.push_back(command);
  return "(" + join(steps, " && ") + ")";
}

}  // namespace winnow::terminal
