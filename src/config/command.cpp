#include "config/command.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace winnow::config {
namespace {

// Numbers and booleans need no quotes in a command or in [env].
std::string text_of(const Node& node) {
  return node.kind == Node::Kind::kScalar ? spell(node.scalar) : node.text();
}

}  // namespace

Command::Command(const Node& document, std::span<const std::string> names, std::string base_folder)
    : base_folder_(std::move(base_folder)) {
  const Node* command = document.find("command");
  if (command == nullptr) {
    if (const Node* params = document.find("params");
        params != nullptr && params->find("command") != nullptr) {
      params->find("command")->fail(
          "below [params] this is a parameter; move 'command' above the first [table]");
    }
    document.fail(
        R"(there is no command; add one such as command = ["python", "train.py", "{@flags}"])");
  }
  if (command->kind == Node::Kind::kArray) {
    read_array(*command, names);
  } else {
    read_script(*command, names);
  }
  if (const Node* env = document.find("env")) read_env(*env, names);
  if (const Node* workdir = document.find("workdir")) {
    workdir_ = parse(*workdir, workdir->text(), names);
    if (std::ranges::count(workdir_.placeholders, Placeholder(Builtin::kPort)) > 0) {
      workdir->fail("{@port} cannot be part of 'workdir'");
    }
  }
}

Template Command::parse(const Node& node, const std::string& text,
                        std::span<const std::string> names) {
  Template parsed = node.locating([&] { return Template::parse(text, names); });
  used_.insert(used_.end(), parsed.placeholders.begin(), parsed.placeholders.end());
  return parsed;
}

void Command::read_array(const Node& command, std::span<const std::string> names) {
  if (command.children.empty() || text_of(command.children[0]).empty()) {
    command.fail("the command is empty");
  }
  for (const Node& item : command.children) {
    const Template& word = words_.emplace_back(parse(item, text_of(item), names));
    const bool alone = word.literals == std::vector<std::string>{"", ""} && words_.size() > 1;
    if (!alone && std::ranges::any_of(word.placeholders, is_many_words)) {
      item.fail(
          quote(text_of(item)) +
          " holds a placeholder for several arguments, which must be an item of its own, after "
          "the program; for a shell, write the whole command as one string");
    }
  }
  if (words_[0].placeholders.empty()) program_ = words_[0].literals[0];
}

void Command::read_script(const Node& command, std::span<const std::string> names) {
  if (trim(command.text()).empty()) command.fail("the command is empty");
  script_.emplace(parse(command, command.text(), names));
  const std::string_view text = trim(command.text());
  const std::string_view first = text.substr(0, text.find_first_of(" \t\n;&|"));
  const bool defines_function = trim(text.substr(first.size())).starts_with('(');
  if (is_shell_safe(first) && first.find('=') == std::string_view::npos && !defines_function) {
    program_ = first;
  }
}

void Command::read_env(const Node& env, std::span<const std::string> names) {
  for (const Node& entry : env.entries()) {
    if (entry.key.empty() || entry.key.find('=') != std::string::npos) {
      entry.fail(quote(entry.key) + " cannot be a variable's name");
    }
    for (const char* own : {"TRIAL", "ATTEMPT", "PARAMS", "DIR", "SEED", "CPUS", "GPU_FRACTION"}) {
      if (entry.key == std::string("WINNOW_") + own)
        entry.fail("winnow sets " + entry.key + " itself");
    }
    env_.emplace_back(entry.key, parse(entry, text_of(entry), names));
  }
}

std::vector<std::string> Command::argv(const Bindings& bindings) const {
  if (script_) return {"/bin/sh", "-c", script_->render(bindings)};
  std::vector<std::string> all;
  for (const Template& word : words_) {
    if (!word.placeholders.empty() && is_many_words(word.placeholders[0])) {
      std::ranges::move(expand(word.placeholders[0], bindings), std::back_inserter(all));
    } else {
      all.push_back(word.render(bindings));
    }
  }
  return all;
}

std::vector<std::string> Command::variables(const Bindings& bindings) const {
  std::vector<std::string> all;
  all.reserve(env_.size());
  for (const auto& [name, value] : env_) all.push_back(name + "=" + value.render(bindings));
  return all;
}

std::string Command::working_folder() const {
  const std::string& folder = workdir_.literals[0];
  if (folder.empty() || !workdir_.placeholders.empty()) return base_folder_;
  return std::filesystem::path(base_folder_) / folder;
}

std::string Command::workdir(const Bindings& bindings, const std::string& stand_in) const {
  std::string start = stand_in.empty() ? working_folder() : stand_in;
  const std::string folder = workdir_.placeholders.empty() ? "" : workdir_.render(bindings);
  return folder.empty() ? start : (std::filesystem::path(start) / folder).string();
}

bool Command::uses(Builtin builtin) const {
  return std::ranges::count(used_, Placeholder(builtin)) > 0;
}

bool Command::passes_parameters() const {
  return uses(Builtin::kJson) || uses(Builtin::kConfig) ||
         std::ranges::any_of(used_, [](const Placeholder& placeholder) {
           return std::holds_alternative<std::string>(placeholder) || is_many_words(placeholder);
         });
}

}  // namespace winnow::config
