#include <fmt/core.h>

#include "base/text.h"
#include "help/command_spec.h"

namespace winnow::help {
namespace {

std::string choices(const Operand& operand) {
  return replace_all(operand.name, "|", " ");
}

std::vector<std::string> spellings(const Flag& flag) {
  if (flag.letter.empty()) return {"--" + flag.word};
  return {"-" + flag.letter, "--" + flag.word};
}

// No command takes arguments of two kinds that can be completed.
Operand first_argument(const CommandSpec& command) {
  return command.arguments.empty() ? Operand() : command.arguments[0].operand;
}

std::string complete_in_bash(const Operand& operand) {
  if (operand.is_path()) return "compopt -o default";
  return operand.has_choices() ? "words='" + choices(operand) + "'" : ":";
}

std::string bash_script(const ProgramSpec& program) {
  std::string names;
  std::string cases;
  for (const CommandSpec& command : program.commands) {
    names += command.name + " ";
    std::string flags;
    for (const Flag& flag : command.flags) {
      flags += "--" + flag.word + " ";
      if (flag.operand.name.empty()) continue;
      cases += fmt::format("  {}:{}:*) {} ;;\n", command.name,
                           join(spellings(flag), ":* | " + command.name + ":"),
                           complete_in_bash(flag.operand));
    }
    cases += fmt::format("  {0}:*:-) words='{1}--help' ;;\n  {0}:*) {2} ;;\n", command.name, flags,
                         complete_in_bash(first_argument(command)));
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_winnow() {{
  local command=${{COMP_WORDS[1]}} typed=$2 before=$3 words='' word
  COMPREPLY=()
  for word in "${{COMP_WORDS[@]:0:COMP_CWORD}}"; do
    if [[ $word == -- ]]; then
      compopt -o default
      return
    fi
  done
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD - 2]}}
  ((COMP_CWORD > 1)) || command=
  case $command:$before:${{typed:0:1}} in
  :*:-) words='--help --version' ;;
  :*) words='{}' ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -F _winnow winnow
)sh",
                     trim(names), cases);
}

std::string complete_in_zsh(const Operand& operand) {
  if (operand.has_choices()) return ":choice:(" + choices(operand) + ")";
  return ":" + operand.name + (operand.is_path() ? ":_files" : ": ");
}

std::string specs_in_zsh(const CommandSpec& command) {
  std::vector<std::string> specs{"--help[Print its flags and an example]"};
  for (const Flag& flag : command.flags) {
    const std::string help = "[" + replace_all(flag.help, "]", "\\]") + "]";
    for (const std::string& spelling : spellings(flag)) {
      specs.push_back(flag.operand.name.empty()
                          ? spelling + help
                          : fmt::format("*{}{}{}{}", spelling, spelling[1] == '-' ? '=' : '+', help,
                                        complete_in_zsh(flag.operand)));
    }
  }
  for (const Argument& argument : command.arguments)
    specs.push_back(complete_in_zsh(argument.operand));
  if (command.takes_command) specs.emplace_back("*:command:_files");
  std::string lines;
  for (const std::string& spec : specs) lines += " \\\n    " + shell_quote(spec);
  return lines;
}

std::string zsh_script(const ProgramSpec& program) {
  std::string names;
  std::string cases;
  for (const CommandSpec& command : program.commands) {
    names += "    " + shell_quote(command.name + ":" + command.help) + "\n";
    cases += fmt::format("  {}) _arguments -S{} ;;\n", command.name, specs_in_zsh(command));
  }
  return fmt::format(R"sh(#compdef winnow
_winnow() {{
  local -a names=(
{}  )
  if ((CURRENT == 2)); then
    if [[ $PREFIX == -* ]]; then compadd -- --help --version; else _describe command names; fi
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _winnow "$@"; else compdef _winnow winnow; fi
)sh",
                     names, cases);
}

std::string quote_for_fish(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string complete_in_fish(const Operand& operand) {
  if (operand.is_path()) return " -F";
  return operand.has_choices() ? " -f -a '" + choices(operand) + "'" : " -f";
}

std::string fish_script(const ProgramSpec& program) {
  std::string script = R"sh(function __winnow_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"; and not contains -- -- $words
end
complete -c winnow -n __winnow_in -f -l version -d 'Print the version'
complete -c winnow -l help -d 'Print help'
)sh";
  for (const CommandSpec& command : program.commands) {
    script += fmt::format("complete -c winnow -n __winnow_in -f -a {} -d {}\n", command.name,
                          quote_for_fish(command.help));
    const std::string start = "complete -c winnow -n '__winnow_in " + command.name + "'";
    if (const Operand first = first_argument(command); !first.is_path())
      script += start + complete_in_fish(first) + "\n";
    for (const Flag& flag : command.flags) {
      script += fmt::format("{}{} -l {}{} -d {}\n", start,
                            flag.letter.empty() ? "" : " -s " + flag.letter, flag.word,
                            flag.operand.name.empty() ? "" : " -r" + complete_in_fish(flag.operand),
                            quote_for_fish(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string completion(const ProgramSpec& program, Shell shell) {
  if (shell == Shell::kBash) return bash_script(program);
  return shell == Shell::kZsh ? zsh_script(program) : fish_script(program);
}

}  // namespace winnow::help
