#include "metrics/growing_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

namespace winnow::metrics {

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
  if (is_own) last_count_ = count_objective(before);
}

// Rows with steps need no such care, as the trial's own replace them.
void GrowingFile::drop_foreign(Readings& all) const {
  if (is_own_) return;
  std::map<std::string, std::size_t> left = before_;
  Readings kept;
  for (protocol::Reading& reading : all) {
    if (std::size_t& count = left[reading.name]; count > 0 && !reading.step) {
      --count;
    } else {
      kept.push_back(std::move(reading));
    }
  }
  all = std::move(kept);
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
    const auto before = before_.find(reading.name);
    const bool is_old = is_own_ && before != before_.end() && position < before->second;
    (is_old ? news.old : news.fresh).push_back(reading);
  }
  return news;
}

GrowingFile::News GrowingFile::update(Readings all) {
  if (!before_.empty()) drop_foreign(all);
  const std::size_t count = count_objective(all);
  is_followed_ = is_followed_ || (last_count_ > 0 && count > last_count_);
  if (count > 0) last_count_ = count;
  return is_followed_ ? take_new(all) : News();
}

GrowingFile::News GrowingFile::finish(Readings all, bool may_judge) {
  if (!before_.empty()) drop_foreign(all);
  if (!is_followed_ && !(may_judge && count_objective(all) > 1)) return {std::move(all), {}, {}};
  News news = take_new(all);
  std::map<std::string, Series> whole;
  for (const protocol::Reading& reading : all) whole[reading.name].add(reading);
  std::set<std::string> begun;
  for (protocol::Reading& reading : all) {
    if (whole[reading.name].digest == sent_[reading.name].digest) continue;
    reading.starts_anew = begun.insert(reading.name).second;
    news.corrections.push_back(std::move(reading));
  }
  return news;
}

}  // namespace winnow::metrics
