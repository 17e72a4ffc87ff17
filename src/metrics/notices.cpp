#include "metrics/notices.h"

#include <algorithm>

#include "base/toml_text.h"

namespace winnow::metrics {

void Notices::add(const Notice& notice) {
  constexpr std::size_t kMostFiles = 1000;
  const auto& [name, content] = notice;
  if (name == "pruned") is_pruned = true;
  if (name == "mismatch") mismatch = {to_text(content)};
  if (name == "lacks") mismatch = {toml_value(content["definition"]), to_text(content["name"])};
  if (name == "events" && event_files.size() < kMostFiles) event_files.push_back(to_text(content));
  if (name != "returned") return;
  returned = content["value"];
  settings = content["settings"].or_empty<List>();
}

bool Notices::is_setting(const std::string& name, double value) const {
  return std::ranges::any_of(settings, [&](const Value& setting) {
    const List& pair = setting.or_empty<List>();
    return pair.size() == 2 && to_text(pair[0]) == name && pair[1].number() == value;
  });
}

std::vector<protocol::Reading> Notices::returned_readings(
    std::span<const std::string> objectives) const {
  const List values = returned.number() ? List{returned} : returned.or_empty<List>();
  std::vector<protocol::Reading> readings;
  for (std::size_t i = 0; i < objectives.size(); ++i) {
    const Value& value = values.size() == objectives.size() ? values[i] : returned[objectives[i]];
    if (const auto number = value.number())
      readings.push_back({objectives[i], *number, std::nullopt, LineKind::kFallback});
  }
  return readings;
}

}  // namespace winnow::metrics
