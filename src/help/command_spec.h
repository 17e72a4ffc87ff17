// The command definitions as plain data, and the texts that are generated from them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"

namespace winnow::help {

/// What may be typed at some place.
struct Operand {
  std::string name{};  // such as FILE, or its choices as `keep|discard`; empty for nothing

  [[nodiscard]] bool is_path() const { return name == "FILE" || name == "DIR" || name == "SWEEP"; }
  [[nodiscard]] bool has_choices() const { return name.find('|') != std::string::npos; }
};

struct Flag {
  std::string letter;  // without dashes, and empty if it has none
  std::string word;
  Operand operand;
  std::string help;
};

struct Argument {
  Operand operand;
  bool is_required = false;
  std::string help;
};

struct Command {
  std::string name;
  std::string help;
  std::string example;
  bool takes_command = false;  // after --
  std::vector<Argument> arguments{};
  std::vector<Flag> flags{};
};

struct Program {
  std::string version;
  std::string help;
  std::vector<Command> commands{};
};

enum class Shell : std::uint8_t { kBash, kZsh, kFish };

/// In roff, for section 1.
std::string man_page(const Program& program);
/// A script that works both from the shell's folder of completions and when it is sourced.
std::string completion(const Program& program, Shell shell);

}  // namespace winnow::help

template <>
inline constexpr auto winnow::kNames<winnow::help::Shell> =
    std::to_array<std::string_view>({"bash", "zsh", "fish"});
