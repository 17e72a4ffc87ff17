#include "base/value.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

namespace winnow {
namespace {

void normalize(Value& value) {
  if (const auto* real = value.get<double>()) {
    if (const auto integer = exact_integer(*real)) value = *integer;
  } else if (auto* list = value.get<List>()) {
    for (Value& item : *list) normalize(item);
  } else if (auto* table = value.get<Table>()) {
    for (auto& entry : *table) normalize(entry.second);
    std::ranges::sort(*table, {}, &Table::value_type::first);
  }
}

}  // namespace

std::optional<double> Value::number() const {
  if (const auto* real = get<double>()) return *real;
  if (const auto* integer = get<std::int64_t>()) return static_cast<double>(*integer);
  return std::nullopt;
}

const Value& Value::operator[](std::string_view name) const {
  static const Value null;
  const Value* entry = find(or_empty<Table>(), name);
  return entry != nullptr ? *entry : null;
}

bool Value::operator==(const Value& other) const {
  return data_ == other.data_;
}

const Value* find(const Table& table, std::string_view name) {
  const auto entry = std::ranges::find(table, name, &Table::value_type::first);
  return entry == table.end() ? nullptr : &entry->second;
}

std::string to_text(const Value& value) {
  if (const auto* text = value.get<std::string>()) return *text;
  if (const auto* real = value.get<double>()) return format_float(*real);
  return to_json(value);
}

std::string canonical(const Value& value) {
  Value normal = value;
  normalize(normal);
  return to_json(normal);
}

void insert_at(Table& table, std::span<const std::string> path, const Value& value) {
  if (path.size() == 1) {
    table.emplace_back(path[0], value);
    return;
  }
  const auto group = std::ranges::find(table, path[0], &Table::value_type::first);
  Value& inner = group != table.end() ? group->second : table.emplace_back(path[0], Table()).second;
  ensure(inner.get<Table>() != nullptr, "no parameter is also a group");
  insert_at(*inner.get<Table>(), path.subspan(1), value);
}

std::vector<std::string> path_in(const Table& flat, const std::string& name) {
  for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;) {
    if (find(flat, std::string_view(name).substr(0, dot)) != nullptr) return {name};
  }
  const auto parts = split(name, '.');
  return {parts.begin(), parts.end()};
}

Table nest(const Table& flat) {
  Table nested;
  for (const auto& [name, value] : flat) insert_at(nested, path_in(flat, name), value);
  return nested;
}

}  // namespace winnow
