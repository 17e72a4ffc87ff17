#include "base/secrets.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace winnow {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

struct Span {
  std::size_t start = 0;
  std::size_t end = 0;
};

bool is_placeholder(std::string_view value) {
  return value.empty() || value.starts_with('$') || value.starts_with('{') ||
         value.starts_with('`');
}

// A long user name without a password is a token, as in https://TOKEN@host.
std::optional<Span> find_password(std::string_view text, std::size_t from) {
  constexpr std::size_t kShortestToken = 30;
  for (std::size_t at = from; (at = text.find("://", at)) != kNone;) {
    at += 3;
    const std::string_view url = text.substr(at, text.find_first_of(" \t\n\"'", at) - at);
    const std::string_view host = url.substr(0, url.find('/'));
    const std::size_t colon = host.find(':');
    // What follows a colon is a port, or else a password, which may have a slash.
    const bool has_port = colon == kNone || host.starts_with('[') ||
                          is_placeholder(host.substr(colon + 1)) ||
                          std::ranges::all_of(host.substr(colon + 1), is_digit);
    const std::size_t end = host.find('@') != kNone || has_port ? host.rfind('@') : url.find('@');
    if (end == kNone || (colon > end && end < kShortestToken)) continue;
    const std::size_t start = colon > end ? 0 : colon + 1;
    if (!is_placeholder(url.substr(start, end - start))) return Span{at + start, at + end};
  }
  return std::nullopt;
}

// Returns the name of a variable, a key or a flag that ends there.
std::string_view name_before(std::string_view text, std::size_t end) {
  std::size_t start = end;
  while (start > 0 && (is_word_char(text[start - 1]) || text[start - 1] == '-')) --start;
  return text.substr(start, end - start);
}

bool names_a_service(std::string_view word) {
  return is_among(word, {"hf", "hub", "huggingface", "github", "gh", "gitlab", "slack", "wandb",
                         "comet", "neptune", "databricks", "openai", "bearer"});
}

// Returns the variable that stands for a secret of this name and value, or "" if it is none. Flags
// and keys are often hyperparameters, so it takes more to mark them than a variable.
std::string variable_for(std::string_view name, std::string_view value) {
  constexpr std::size_t kShortestSecret = 6;
  if (name.empty() || is_placeholder(value)) return "";
  std::string variable =
      replace_all(name.substr(std::min(name.find_first_not_of('-'), name.size())), "-", "_");
  for (char& c : variable) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  if (!is_secret_name(variable)) return "";
  if (variable == name) return variable;
  const std::vector<std::string_view> words = split(variable, '_');
  const std::string_view kind = words.size() > 1 ? words[words.size() - 2] : "";
  const bool is_marked =
      is_among(words.back(), {"secret", "password", "passwd", "apikey"}) ||
      (is_among(words.back(), {"key", "token"}) &&
       (names_a_service(kind) || is_among(kind, {"api", "access", "auth", "secret"})));
  return is_marked && value.size() >= kShortestSecret && !value.starts_with('-') ? variable : "";
}

struct Assignment {
  std::string variable;
  Span value;
  bool is_quoted = false;
};

std::vector<Assignment> find_secret_assignments(std::string_view text) {
  std::vector<Assignment> found;
  for (std::size_t at = 0; (at = text.find_first_of("= ", at)) != kNone; ++at) {
    const std::string_view name = name_before(text, at);
    if (at + 1 == text.size() || (text[at] == ' ' && !name.starts_with("--"))) continue;
    const bool is_quoted = text[at + 1] == '"' || text[at + 1] == '\'';
    const std::size_t start = at + (is_quoted ? 2 : 1);
    const std::size_t end = std::min(
        is_quoted ? text.find(text[at + 1], start) : text.find_first_of(" \t\n;&|)\"'", start),
        text.size());
    std::string variable = variable_for(name, text.substr(start, end - start));
    if (variable.empty()) continue;
    found.push_back({std::move(variable), {start, end}, is_quoted});
    at = is_quoted ? end : end - 1;
  }
  return found;
}

std::string hide_assignments(std::string_view text) {
  std::string hidden;
  std::size_t done = 0;
  for (const auto& [variable, value, is_quoted] : find_secret_assignments(text)) {
    const std::size_t quote_size = is_quoted ? 1 : 0;
    hidden.append(text.substr(done, value.start - quote_size - done))
        .append(reference_to(variable));
    done = std::min(value.end + quote_size, text.size());
  }
  return hidden.append(text.substr(done));
}

void add_secrets_in(std::string_view text, std::vector<std::string>& secrets) {
  const auto add = [&](Span span) {
    secrets.emplace_back(text.substr(span.start, span.end - span.start));
  };
  for (const Assignment& assignment : find_secret_assignments(text)) add(assignment.value);
  for (std::size_t from = 0; const auto password = find_password(text, from);) {
    add(*password);
    from = password->end;
  }
}

std::string variable_for_argument(const std::string& before, const std::string& word) {
  const bool is_flag = before.starts_with("--") && name_before(before, before.size()) == before;
  return is_flag ? variable_for(before, word) : "";
}

// In a program, what is not in quotes is a name or a call.
bool line_sets_a_secret(std::string_view line, bool is_program) {
  if (find_password(line, 0)) return true;
  for (std::size_t at = 0; (at = line.find_first_of("=:", at)) != kNone; ++at) {
    const std::string_view before =
        line.substr(0, line.substr(0, at).find_last_not_of(" \t\"']") + 1);
    std::string_view value = trim(line.substr(at + 1));
    const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
    if (is_quoted) value = value.substr(1, value.find(value[0], 1) - 1);
    if ((is_quoted || !is_program) &&
        !variable_for(name_before(before, before.size()), value).empty())
      return true;
  }
  return false;
}

std::string hide_argument(const std::string& before, const std::string& word) {
  const std::string variable = variable_for_argument(before, word);
  return variable.empty() ? hide_secrets(word) : reference_to(variable);
}

Value hide_entry(const std::string& name, const Value& value) {
  const std::string text = to_text(value);
  const std::string hidden = hide_variable(name, text);
  return hidden == text ? value : hidden;
}

// The variables are a table, or else a pod's list of names and values.
Value hide_variables(Value variables) {
  if (auto* table = variables.get<Table>()) {
    for (auto& [name, value] : *table) value = hide_entry(name, value);
    return variables;
  }
  if (auto* list = variables.get<List>()) {
    for (Value& entry : *list) {
      if (entry["value"].is_null()) continue;
      entry = Table{{"name", entry["name"]},
                    {"value", hide_entry(to_text(entry["name"]), entry["value"])}};
    }
  }
  return hide_secrets_in(variables);
}

}  // namespace

bool is_secret_name(std::string_view name) {
  std::vector<std::string_view> words = split(name, '_');
  if (words.size() > 1 && std::ranges::all_of(words.back(), is_digit)) words.pop_back();
  const std::string_view last = words.back();
  const auto has = [&](std::initializer_list<std::string_view> among) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_among(word, among); });
  };
  if (is_among(last, {"path", "file", "dir", "name", "length", "len", "size", "type"}) ||
      has({"max", "min", "num", "use", "disable", "enable"}))
    return false;
  if (has({"secret", "password", "passwd", "pgpassword", "passphrase", "apikey", "credential",
           "webhook", "dsn", "authorization", "authtoken", "sshpass"}) ||
      (has({"api", "access", "auth", "private"}) && has({"key", "token"})) ||
      (has({"api"}) && has({"keys"})) || (has({"connection"}) && has({"string"})) ||
      (names_a_service(words[0]) && has({"token"})))
    return true;
  if (words.size() > 1 && is_among(last, {"pwd", "pat"})) return true;
  if (!is_among(last, {"token", "key"})) return false;
  // Tokenizers and data loaders have tokens and keys too.
  return words.size() == 1
             ? is_among(last, {"token"})
             : !is_among(words[words.size() - 2],
                         {"pad",   "eos",    "bos",    "unk",     "sep",     "cls",   "mask",
                          "start", "end",    "stop",   "special", "per",     "sort",  "cache",
                          "label", "text",   "input",  "output",  "target",  "image", "metric",
                          "data",  "config", "group",  "loss",    "monitor", "split", "public",
                          "rng",   "prng",   "random", "primary", "model",   "task"});
}

bool is_secret(std::string_view name, std::string_view value) {
  return is_secret_name(name) || find_password(value, 0);
}

bool is_secret_setting(std::string_view name, std::string_view value) {
  return !variable_for(lowercase(name), value).empty() || find_password(value, 0);
}

std::vector<std::string> find_secrets(std::span<const std::string> variables,
                                      std::span<const std::string> command) {
  std::vector<std::string> secrets;
  for (const std::string_view variable : variables) {
    const std::size_t equals = variable.find('=');
    if (equals == kNone) continue;
    const std::string_view value = variable.substr(equals + 1);
    if (is_secret_name(variable.substr(0, equals)) && !value.empty()) secrets.emplace_back(value);
    add_secrets_in(value, secrets);
  }
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (i > 0 && !variable_for_argument(command[i - 1], command[i]).empty())
      secrets.push_back(command[i]);
    add_secrets_in(command[i], secrets);
  }
  return secrets;
}

std::string reference_to(std::string_view name) {
  return "${" + std::string(name) + "}";
}

std::vector<TextAndReference> split_at_references(std::string_view text) {
  std::vector<TextAndReference> parts(1);
  for (std::size_t at = 0; (at = text.find("${")) != kNone;) {
    const std::size_t end = text.find('}', at);
    const std::string_view name = text.substr(at + 2, end - at - 2);
    const bool is_name = end != kNone && !name.empty() && !is_digit(name[0]) &&
                         std::ranges::all_of(name, is_word_char);
    const bool is_escaped = is_name && at > 0 && text[at - 1] == '$';
    parts.back().text += text.substr(0, is_escaped ? at - 1 : at);
    if (is_name && !is_escaped) {
      parts.back().name = name;
      parts.emplace_back();
      text.remove_prefix(end + 1);
    } else {
      parts.back().text += "${";
      text.remove_prefix(at + 2);
    }
  }
  parts.back().text += text;
  return parts;
}

std::string hide_variable(std::string_view name, std::string_view value) {
  if (!is_secret(name, value)) return hide_secrets(value);
  const std::vector<TextAndReference> parts = split_at_references(value);
  const bool is_reference = parts.size() == 2 && parts[0].text.empty() && parts[1].text.empty();
  return is_reference ? std::string(value) : reference_to(name);
}

std::string hide_secrets(std::string_view text) {
  std::string hidden = hide_assignments(text);
  for (std::size_t from = 0; const auto password = find_password(hidden, from);) {
    hidden.replace(password->start, password->end - password->start, "***");
    from = password->start;
  }
  return hidden;
}

std::vector<std::string> hide_secrets(std::vector<std::string> command) {
  for (std::size_t i = 0; i < command.size(); ++i)
    command[i] = hide_argument(i > 0 ? command[i - 1] : "", command[i]);
  return command;
}

Value hide_secrets_in(const Value& value) {
  if (const auto* text = value.get<std::string>()) return hide_secrets(*text);
  Value hidden = value;
  if (auto* list = hidden.get<List>()) {
    std::string flag;
    for (Value& item : *list) {
      const auto* word = item.get<std::string>();
      item = word != nullptr ? Value(hide_argument(flag, *word)) : hide_secrets_in(item);
      flag = item.or_empty<std::string>();
    }
  } else if (auto* table = hidden.get<Table>()) {
    for (auto& [key, entry] : *table) {
      if (key.starts_with("env.")) {
        entry = hide_entry(key.substr(4), entry);
      } else if (key != "params") {
        entry = key == "env" ? hide_variables(entry) : hide_secrets_in(entry);
      }
    }
  }
  return hidden;
}

// Whole projects go through this, so only lines with a telling word are looked at.
bool sets_a_secret(std::string_view text, bool is_program) {
  const std::string lower = lowercase(text);
  for (const char* word : {"key", "token", "secret", "pass", "://", "webhook", "dsn", "_pat",
                           "_pwd", "credential", "authorization", "connection"}) {
    for (std::size_t at = 0; (at = lower.find(word, at)) != kNone;) {
      const std::size_t start = text.rfind('\n', at) + 1;
      at = std::min(text.find('\n', at), text.size());
      if (line_sets_a_secret(text.substr(start, at - start), is_program)) return true;
    }
  }
  return false;
}

}  // namespace winnow
