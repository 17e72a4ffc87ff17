#include "metrics/growing_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

namespace winnow::metrics {
namespace {

// Where steps go back, as after a restart, the later records replace the earlier.
void drop_replaced(std::vector<protocol::Reading>& readings) {
  std::map<std::string, double> least_later_step;
  for (protocol::Reading& reading : std::views::reverse(readings)) {
    if (!reading.step || reading.name.empty()) continue;
    const auto [least, is_last] = least_later_step.try_emplace(reading.name, *reading.step);
    if (!is_last && *reading.step >= least->second) reading.name.clear();
    least->second = std::min(least->second, *reading.step);
  }
  std::erase_if(readings, [](const protocol::Reading& reading) { return reading.name.empty(); });
}

}  // namespace

void GrowingFile::Series::add(const protocol::Reading& reading) {
  ++count;
  last_step = reading.step;
  const std::array words{digest.high, digest.low, std::bit_cast<std::uint64_t>(reading.value),
                         std::bit_cast<std::uint64_t>(reading.step.value_or(NAN))};
  digest = Digest::of({reinterpret_cast<const char*>(words.data()), sizeof words});
}

GrowingFile::GrowingFile(std::string objective, const Readings& before, bool is_own)
    : objective_(std::move(objective)), is_own_(is_own) {
  for (const protocol::Reading& reading : before) ++before_[reading.name];
  // A resumed attempt goes on with a curve.
  is_followed_ = is_own && count_objective(before) > 1;
}

// An earlier attempt has passed on its own rows. Those without steps count again, so that this
// attempt's are numbered on from them.
void GrowingFile::keep_own(Readings& all) const {
  std::map<std::string, std::size_t> left = before_;
  for (protocol::Reading& reading : all) {
    const auto count = left.find(reading.name);
    if (count == left.end() || count->second == 0) continue;
    --count->second;
    if (reading.step || !is_own_) reading.name.clear();
  }
  drop_replaced(all);
}

std::size_t GrowingFile::count_objective(const Readings& all) const {
  if (objective_.empty()) return all.size();
  return static_cast<std::size_t>(std::ranges::count(all, objective_, &protocol::Reading::name));
}

GrowingFile::News GrowingFile::take_new(const Readings& all) {
  News news;
  std::map<std::string, std::size_t> positions;
  for (const protocol::Reading& reading : all) {
    const std::size_t position = positions[reading.name]++;
    Series& sent = sent_[reading.name];
    if (reading.step && sent.last_step ? *reading.step <= *sent.last_step : position < sent.count)
      continue;
    sent.add(reading);
    news.curves.push_back(reading);
  }
  return news;
}

GrowingFile::News GrowingFile::update(Readings all) {
  keep_own(all);
  const std::size_t count = count_objective(all);
  is_followed_ = is_followed_ || (last_count_ > 0 && count > last_count_);
  if (count > 0) last_count_ = count;
  return is_followed_ ? take_new(all) : News();
}

GrowingFile::News GrowingFile::finish(Readings all, bool may_judge) {
  keep_own(all);
  if (!is_followed_ && !(may_judge && count_objective(all) > 1)) return {{}, std::move(all)};
  News news = take_new(all);
  std::map<std::string, Series> whole;
  for (const protocol::Reading& reading : all) whole[reading.name].add(reading);
  std::set<std::string> begun;
  for (protocol::Reading& reading : all) {
    if (whole[reading.name].digest == sent_[reading.name].digest) continue;
    reading.starts_anew = begun.insert(reading.name).second;
    news.unjudged.push_back(std::move(reading));
  }
  return news;
}

}  // namespace winnow::metrics
