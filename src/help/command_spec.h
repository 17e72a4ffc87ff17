// The man page and the shell completions are generated from these definitions of the commands.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"

namespace winnow::help {

/// An operand is what may be typed as an argument or as a flag's value.
struct Operand {
  std::string name{};  // This is a word such as FILE, choices as in `keep|discard`, or empty.

  [[nodiscard]] bool is_path() const { return name == "FILE" || name == "DIR" || name == "SWEEP"; }
  [[nodiscard]] bool has_choices() const { return name.find('|') != std::string::npos; }
};

struct Flag {
  std::string letter;  // It has no dash, and is empty if there is no short form.
  std::string word;
  Operand operand;
  std::string help;
};

struct Argument {
  Operand operand;
  bool is_required = false;
  std::string help;
};

struct CommandSpec {
  std::string name;
  std::string help;
  std::string example;
  bool takes_command = false;  // A user's command line may follow "--".
  std::vector<Argument> arguments{};
  std::vector<Flag> flags{};
};

struct ProgramSpec {
  std::string version;
  std::string help;
  std::vector<CommandSpec> commands{};
};

enum class Shell : std::uint8_t { kBash, kZsh, kFish };

/// Returns the page in roff, for section 1.
std::string man_page(const ProgramSpec& program);
/// Returns a script that works both from the shell's folder of completions and when sourced.
std::string completion(const ProgramSpec& program, Shell shell);

}  // namespace winnow::help

template <>
inline constexpr auto winnow::kNames<winnow::help::Shell> =
    std::to_array<std::string_view>({"bash", "zsh", "fish"});
