// Recognizes secrets, and hides them from what is stored or shown.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"

namespace winnow {

/// Holds for HF_TOKEN and WANDB_API_KEY, but not for MAX_TOKENS, PAD_TOKEN or TOKEN_PATH.
bool is_secret_name(std::string_view name);
/// Holds if the name marks a secret, or if the value has a URL with a password.
bool is_secret(std::string_view name, std::string_view value);
/// Does that for a flag or a parameter. These are often hyperparameters, so it takes more.
bool is_secret_setting(std::string_view name, std::string_view value);
/// Returns the secrets in these variables, each "NAME=value", and in the words of a command.
std::vector<std::string> find_secrets(std::span<const std::string> variables,
                                      std::span<const std::string> command = {});

/// Returns "${NAME}", which stands for a variable's value where that must not be stored.
std::string reference_to(std::string_view name);
struct TextAndReference {
  std::string text;
  std::string name;  // The last one has none.
};
/// Cuts the text at each `${NAME}`. In `$${NAME}` there is no reference, and one `$` is dropped.
std::vector<TextAndReference> split_at_references(std::string_view text);

/// Returns what may be stored of a variable's value.
std::string hide_variable(std::string_view name, std::string_view value);
/// Replaces the value in `HF_TOKEN=value` or `--api-key value` by a reference, and the password of
/// a URL by "***".
std::string hide_secrets(std::string_view text);
std::vector<std::string> hide_secrets(std::vector<std::string> command);
/// Does that to all text in the value, and also replaces the secrets of its `env` tables.
Value hide_secrets_in(const Value& value);
/// Returns whether a line of this file's text sets a secret, as in `HF_TOKEN = "value"`.
bool sets_a_secret(std::string_view text, bool is_program = false);

}  // namespace winnow
