#include "base/value.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/number.h"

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

void insert_nested(Table& table, std::string_view name, const Value& value) {
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos) {
    table.emplace_back(name, value);
    return;
  }
  const std::string_view head = name.substr(0, dot);
  const auto group = std::ranges::find(table, head, &Table::value_type::first);
  Value& inner = group != table.end() ? group->second : table.emplace_back(head, Table()).second;
  ensure(inner.get<Table>() != nullptr, "no parameter is also a group");
  insert_nested(*inner.get<Table>(), name.substr(dot + 1), value);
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

std::string spell(const Value& value) {
  if (const auto* text = value.get<std::string>()) return *text;
  if (const auto* real = value.get<double>()) return format_float(*real);
  return to_json(value);
}

std::string canonical(const Value& value) {
  Value normal = value;
  normalize(normal);
  return to_json(normal);
}

Table nest(const Table& flat) {
  Table nested;
  for (const auto& [name, value] : flat) insert_nested(nested, name, value);
  return nested;
}

}  // namespace winnow
