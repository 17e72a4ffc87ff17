#include "config/base_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.h"
#include "base/json.h"
#include "base/number.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/toml_text.h"
#include "config/toml.h"

namespace winnow::config {
namespace {

constexpr std::size_t kMostValues = 2000;
constexpr std::size_t kLongestValue = 200;

// A key may have dots of its own, and a number is a position in a list.
std::optional<ValuePath> find_path(const Value& content, std::string_view name) {
  for (std::size_t end = name.size(); end != std::string_view::npos && end > 0;
       end = name.rfind('.', end - 1)) {
    std::string key(name.substr(0, end));
    const Table& table = content.or_empty<Table>();
    const auto entry =
        std::ranges::find(table.rbegin(), table.rend(), key, &Table::value_type::first);
    const Value* inner = entry != table.rend() ? &entry->second : nullptr;
    const List& list = content.or_empty<List>();
    if (const auto index = parse_integer(key).value_or(-1);
        index >= 0 && index < std::ssize(list) && key == std::to_string(index))
      inner = &list[static_cast<std::size_t>(index)];
    if (inner == nullptr) continue;
    auto path = end == name.size() ? ValuePath() : find_path(*inner, name.substr(end + 1));
    if (!path) continue;
    path->insert(path->begin(), std::move(key));
    return path;
  }
  return std::nullopt;
}

// What is past the limit still counts, through `rest`.
void flatten(const Value& content, const std::string& name, Table& leaves, Digest& rest) {
  const std::string prefix = name.empty() ? "" : name + ".";
  const List& list = content.or_empty<List>();
  const bool has_tables =
      std::ranges::any_of(list, [](auto& one) { return one.template get<Table>(); });
  for (std::size_t i = 0; has_tables && i < list.size(); ++i)
    flatten(list[i], prefix + std::to_string(i), leaves, rest);
  for (const auto& [key, value] : content.or_empty<Table>())
    flatten(value, prefix + key.substr(0, kLongestValue), leaves, rest);
  if (has_tables || !content.or_empty<Table>().empty()) return;
  std::string text = to_text(content);
  if (is_secret(name.substr(name.rfind('.') + 1), text)) text = "***";
  if (text.size() > kLongestValue) text = Digest::of(text).hex();
  if (leaves.size() < kMostValues) {
    leaves.emplace_back(name, std::move(text));
  } else {
    rest = Digest::of(rest.bytes() + name + "=" + text);
  }
}

std::string name_nearest(const std::string& name, const Table& leaves) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : leaves) keys.push_back(key);
  const std::string leaf = name.substr(name.rfind('.') + 1);
  if (std::string hint = suggest(name, keys); !hint.empty()) return hint;
  for (const bool is_exact : {true, false}) {
    for (const std::string& key : keys) {
      const std::string other = key.substr(key.rfind('.') + 1);
      if (is_exact ? other == leaf : !suggest(leaf, {&other, 1}).empty())
        return "; did you mean " + quote(key) + "?";
    }
  }
  constexpr std::size_t kMostNamed = 12;
  if (keys == std::vector<std::string>{""}) return "; it is empty";
  return "; it has " +
         printable(join(std::span(keys).first(std::min(keys.size(), kMostNamed)), ", ")) +
         (keys.size() > kMostNamed ? " and more" : "");
}

}  // namespace

BaseConfig::BaseConfig(const DocumentNode& key, const space::Space& space,
                       std::span<const std::string> optional, const LoadContext& context) {
  const std::filesystem::path source = key.text();
  const std::string suffix = lowercase(source.extension().string());
  if (!is_among(suffix, {".yaml", ".yml", ".json", ".toml"})) {
    key.fail(quote(key.text()) +
             " must be named .yaml, .yml, .json or .toml; for another format, use [templates]");
  }
  file_name_ = "params" + suffix;
  const std::string name = printable(key.text());
  text_ = decode_file(
      key.with_origin([&] { return context.read_file(context.base_folder / source); }), name);
  const Value content = parse(name);
  Digest rest;
  flatten(content, "", values_, rest);
  std::vector<const space::Parameter*> bound;
  std::vector<ValuePath> paths;
  for (const space::Parameter& parameter : space.parameters()) {
    if (auto path = find_path(content, parameter.name)) {
      bound.push_back(&parameter);
      paths.push_back(std::move(*path));
    } else if (std::ranges::count(optional, parameter.name) == 0) {
      key.fail(fmt::format("{} has no key for the parameter {}{}", name, quote(parameter.name),
                           name_nearest(parameter.name, values_)));
    }
  }
  if (rest != Digest()) values_.emplace_back("...", rest.hex());
  bind(key, bound, paths);
}

Value BaseConfig::parse(const std::string& name) {
  if (is_toml()) return parse_toml(text_, name).plain();
  if (!file_name_.ends_with(".json")) return yaml_.emplace(text_, name).content();
  auto content = parse_json(text_);
  if (!content)
    throw InputError(fmt::format("{}:{}: this is not valid JSON", name, json_error_line(text_)));
  return std::move(*content);
}

void BaseConfig::bind(const DocumentNode& key, std::span<const space::Parameter* const> parameters,
                      std::span<const ValuePath> paths) {
  if (yaml_) {
    for (std::size_t i = 0; i < paths.size(); ++i) yaml_->bind(parameters[i]->name, paths[i]);
    return;
  }
  const auto spans = is_toml() ? find_in_toml(text_, paths) : find_in_json(text_, paths);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const space::Parameter& parameter = *parameters[i];
    const std::optional<TextSpan>& span = spans[i];
    if (!span) key.fail(quote(parameter.name) + " is a whole table in that file; name its keys");
    if (is_toml() && !parameter.expr && !parameter.zip && parameter.domain.find(Value()))
      key.fail(quote(parameter.name) + " can be null, which TOML cannot hold");
    replacements_.push_back({span.value_or(TextSpan()), parameter.name});
  }
  std::ranges::sort(replacements_, {}, [](const Replacement& one) { return one.span.begin; });
  const auto overlap = std::ranges::adjacent_find(
      replacements_, [](auto& outer, auto& inner) { return inner.span.begin < outer.span.end; });
  if (overlap != replacements_.end())
    key.fail(quote(overlap[1].parameter) + " lies within " + quote(overlap->parameter));
}

std::string BaseConfig::render(const Table& params) const {
  if (yaml_) return yaml_->write(params);
  std::string text;
  std::size_t done = 0;
  for (const auto& [span, parameter] : replacements_) {
    const Value* value = find(params, parameter);
    if (value == nullptr || (is_toml() && value->is_null())) continue;
    text.append(text_, done, span.begin - done)
        .append(is_toml() ? toml_value(*value) : to_json(*value));
    done = span.end;
  }
  return text.append(text_, done);
}

}  // namespace winnow::config
