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
    const std::string_view rest = text.substr(at, text.find_first_of("/ \t\n\"'", at) - at);
    const std::size_t end = rest.rfind('@');
    if (end == kNone) continue;
    const std::size_t colon = rest.substr(0, end).find(':');
    if (colon == kNone && end < kShortestToken) continue;
    const std::size_t start = colon == kNone ? 0 : colon + 1;
    if (!is_placeholder(rest.substr(start, end - start))) return Span{at + start, at + end};
  }
  return std::nullopt;
}

// Returns the upper-case name that ends at `end`, or nothing if another word ends there.
std::string_view name_before(std::string_view text, std::size_t end) {
  std::size_t start = end;
  while (start > 0 && is_word_char(text[start - 1])) --start;
  const std::string_view name = text.substr(start, end - start);
  return std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; }) ? "" : name;
}

std::string hide_assignments(std::string_view text) {
  std::string hidden;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find('=', std::max(at, done))) != kNone; ++at) {
    const std::string_view name = name_before(text, at);
    if (!is_secret_name(name) || at + 1 == text.size()) continue;
    const bool is_quoted = text[at + 1] == '"' || text[at + 1] == '\'';
    const std::size_t start = at + (is_quoted ? 2 : 1);
    const std::size_t end = std::min(
        is_quoted ? text.find(text[at + 1], start) : text.find_first_of(" \t\n;&|)\"'", start),
        text.size());
    if (is_placeholder(text.substr(start, end - start))) continue;
    hidden.append(text.substr(done, at + 1 - done)).append(reference_to(name));
    done = std::min(end + (is_quoted ? 1 : 0), text.size());
  }
  return hidden.append(text.substr(done));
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
      (has({"api", "access", "auth", "private"}) && has({"key", "token"})))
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

Value hide_secrets_in(const Value& value) {
  if (const auto* text = value.get<std::string>()) return hide_secrets(*text);
  Value hidden = value;
  if (auto* list = hidden.get<List>()) {
    for (Value& item : *list) item = hide_secrets_in(item);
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

bool sets_a_secret(std::string_view text) {
  return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
    if (find_password(line, 0)) return true;
    for (std::size_t at = 0; (at = line.find_first_of("=:", at)) != kNone; ++at) {
      const std::string_view before = trim(line.substr(0, at));
      std::string_view value = trim(line.substr(at + 1));
      if (value.starts_with('"') || value.starts_with('\'')) value.remove_prefix(1);
      if (is_secret_name(name_before(before, before.size())) && !is_placeholder(value)) return true;
    }
    return false;
  });
}

}  // namespace winnow
