// Applies what the command line says about a sweep to its document.
#pragma once

#include <string>
#include <vector>

#include "config/document.h"

namespace winnow::config {

struct Setting {
  std::string origin;  // Errors name this flag.
  std::string key;     // The key may have dots.
  std::string value;   // The value is TOML if it parses as that, and text otherwise.
  bool always_text = false;
};

struct Flags {
  std::vector<std::string> params;   // Each is NAME=SPEC.
  std::vector<std::string> command;  // These words follow "--".
  bool command_is_shell_text = false;
  std::vector<Setting> settings;  // Later settings win.
};

/// Parses "KEY=VALUE", as given to --set. Throws InputError.
Setting parse_setting(const std::string& assignment);
/// Throws InputError.
void apply(const Flags& flags, DocumentNode& document);

}  // namespace winnow::config
