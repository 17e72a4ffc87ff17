// What the command line says about a sweep, as changes to its document.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::config {

struct Setting {
  std::string origin;  // the flag, for errors
  std::string key;     // dotted
  std::string value;   // TOML if it reads as that, else text
  bool always_text = false;
};

struct Flags {
  std::vector<std::string> params;   // NAME=SPEC
  std::vector<std::string> command;  // after "--"
  bool command_is_shell_text = false;
  std::vector<Setting> settings;  // later ones win
};

/// "KEY=VALUE", as given to --set. Throws InputError.
Setting parse_setting(const std::string& assignment);
/// Throws InputError.
void apply(const Flags& flags, DocumentNode& document);

}  // namespace winnow::config
