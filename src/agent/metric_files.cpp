#include "agent/metric_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "metrics/file.h"
#include "os/disk.h"
#include "os/entries.h"
#include "os/files.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr Seconds kShortestPause = 0.1;
constexpr Seconds kLongestPause = 2;
constexpr std::size_t kMostAtOnce = 50'000;
constexpr const char* kEventSource = "TensorBoard event files";

void pass_on(metrics::GrowingFile::News news, metrics::Reader& reader) {
  reader.add_from_file(std::move(news.curves), true);
  reader.add_from_file(std::move(news.unjudged), false);
}

std::string describe_tags(const std::set<std::string>& tags, const std::string& objective) {
  constexpr std::size_t kMostNamed = 20;
  const std::vector<std::string> all(tags.begin(), tags.end());
  return "its event files have " +
         join(std::span(all).first(std::min(all.size(), kMostNamed)), ", ") +
         (all.size() > kMostNamed ? " and more" : "") + suggest(objective, all);
}

}  // namespace

MetricFiles::MetricFiles(const protocol::MetricRules& rules, Attempt attempt)
    : rules_(rules), attempt_(std::move(attempt)), due_(attempt_.started_at + kShortestPause) {
  if (rules.file.empty()) return;
  std::string original = attempt_.original;
  if (!attempt_.wrote_within) {
    const Listing listing = list_named();
    for (const std::string& path : listing.texts) stale_[path] = os::file_version(path);
    for (const std::string& path : listing.events) stale_[path] = "";
    if (listing.texts.size() == 1) original = listing.texts[0];
  }
  if (os::file_size(original))
    before_ = os::read_file(original, metrics::kLargestFile + 1).value_or("");
  const metrics::Reports before = metrics::parse_file(before_, rules);
  growing_.emplace(rules.objectives.empty() ? "" : rules.objectives[0], before.readings,
                   !attempt_.starts_over);
}

bool MetricFiles::wants_events(const metrics::Reader& reader) const {
  return follows_events_ || (!rules_.names.empty() && !reader.has_printed_objectives());
}

Seconds MetricFiles::due(const metrics::Reader& reader) const {
  return !rules_.file.empty() || wants_events(reader) ? due_ : kNever;
}

MetricFiles::Listing MetricFiles::list_named() const {
  Listing listing;
  for (const std::string& path : os::expand_stars(rules_.file)) {
    if (os::is_folder(path)) {
      std::ranges::move(find_event_files(path), std::back_inserter(listing.events));
    } else {
      (is_event_file(path) ? listing.events : listing.texts).push_back(path);
    }
  }
  return listing;
}

bool MetricFiles::is_own(const std::string& path) const {
  if (const auto& times = attempt_.wrote_within) {
    const Seconds written =
        static_cast<double>(os::followed_status(path).value_or(os::EntryStatus()).modified_ns) /
        1e9;
    return written > times->first && written <= times->second;
  }
  const auto stale = stale_.find(path);
  return stale == stale_.end() || (!is_event_file(path) && stale->second != os::file_version(path));
}

std::vector<std::string> MetricFiles::look_for_files(const metrics::Reader& reader) {
  Listing listing;
  if (rules_.file.empty()) {
    for (const std::string& folder : attempt_.own_folders)
      std::ranges::move(find_event_files(folder), std::back_inserter(listing.events));
    std::erase_if(listing.events, [this](const std::string& path) {
      return start_of_event_file(path) < std::floor(attempt_.started_at);
    });
    std::ranges::copy(reader.notices().event_files, std::back_inserter(listing.events));
  } else {
    listing = list_named();
  }
  for (const std::string& path : listing.events) {
    if (!is_own(path)) continue;
    if (!events_)
      events_.emplace(rules_, rules_.file.empty() ? LineKind::kFallback : LineKind::kTagged);
    events_->add(path);
  }
  std::erase_if(listing.texts, [this](const std::string& path) { return !is_own(path); });
  return std::move(listing.texts);
}

metrics::Reports MetricFiles::parse_texts(const std::vector<std::string>& paths, bool is_whole) {
  metrics::Reports chosen;
  const std::string* source = nullptr;
  for (const std::string& path : paths) {
    metrics::Reports reports = parse_text(path, is_whole);
    const bool has_objective =
        rules_.objectives.empty() ||
        std::ranges::count(reports.readings, rules_.objectives[0], &protocol::Reading::name) > 0;
    if (has_objective && source != nullptr) {
      return {{},
              fmt::format("both {} and {} match", quote(os::shorten(*source)),
                          quote(os::shorten(path))),
              true};
    }
    if (source == nullptr) chosen = std::move(reports);
    if (has_objective) source = &path;
  }
  return chosen;
}

metrics::Reports MetricFiles::parse_text(const std::string& path, bool is_whole) {
  if (!os::file_size(path)) return {{}, "it is not a regular file", true};
  const auto bytes = os::read_file(path, metrics::kLargestFile + 1);
  if (!bytes) return {{}, os::error_text(errno), true};
  if (growing_ && (!bytes->starts_with(before_) || bytes->size() == before_.size())) {
    before_.clear();
    growing_->forget_before();
  }
  return metrics::parse_file(*bytes, rules_, is_whole);
}

// The pause keeps the reading to a hundredth of the time, and a fiftieth of the trial's is soon
// enough.
void MetricFiles::poll(metrics::Reader& reader) {
  const Seconds began = os::now();
  const std::vector<std::string> texts = look_for_files(reader);
  bool is_behind = false;
  if (events_) {
    is_behind = !events_->read(kMostAtOnce);
    follows_events_ = follows_events_ || events_->has_curve() || is_behind;
    if (follows_events_) reader.add_from_file(events_->take(), true, kEventSource);
  } else if (growing_ && !texts.empty()) {
    std::string version;
    for (const std::string& path : texts) version += os::file_version(path);
    if (std::exchange(parsed_version_, version) != version)
      pass_on(growing_->update(parse_texts(texts, false).readings), reader);
  }
  const Seconds now = os::now();
  const Seconds pause = std::clamp((now - attempt_.started_at) / 50, kShortestPause, kLongestPause);
  due_ = now + (is_behind ? 0 : std::max(pause, 100 * (now - began)));
}

MetricFiles::Findings MetricFiles::finish(metrics::Reader& reader, bool ran_to_end) {
  if (rules_.file.empty() && !wants_events(reader)) return {};
  const std::vector<std::string> texts = look_for_files(reader);
  if (events_) return finish_events(reader, ran_to_end);
  return rules_.file.empty() ? Findings() : finish_texts(texts, reader, ran_to_end);
}

MetricFiles::Findings MetricFiles::finish_events(metrics::Reader& reader, bool ran_to_end) {
  if (!events_) return {};
  const bool is_needed = !rules_.file.empty() || !reader.has_printed_objectives();
  events_->finish();
  if (!rules_.file.empty() || events_->has_objective())
    reader.add_from_file(events_->take(), events_->has_curve(), kEventSource);
  if (!is_needed) return {};
  Findings findings{true, events_->problem(), ran_to_end && !events_->problem().empty(),
                    events_->ambiguity()};
  if (findings.problem.empty() && reader.lacks_an_objective() && !events_->tags().empty())
    findings.problem = describe_tags(events_->tags(), rules_.objectives[0]);
  return findings;
}

MetricFiles::Findings MetricFiles::finish_texts(const std::vector<std::string>& paths,
                                                metrics::Reader& reader, bool ran_to_end) {
  if (!growing_) return {};
  const bool is_stale =
      std::ranges::any_of(stale_, [](const auto& file) { return os::exists(file.first); });
  metrics::Reports reports{
      {}, is_stale ? "it was there before, and has not changed" : "it was not written"};
  if (!paths.empty()) reports = parse_texts(paths, ran_to_end);
  const bool is_lost = reports.readings.empty() && growing_->has_sent();
  const bool has_objective = !reports.readings.empty() || growing_->has_sent();
  pass_on(growing_->finish(std::move(reports.readings), !reader.has_printed_objectives()), reader);
  return {!paths.empty(),
          reports.problem.empty() ? ""
                                  : fmt::format("its metrics file {}: {}",
                                                quote(os::shorten(rules_.file)), reports.problem),
          ran_to_end && has_objective && (is_lost || reports.may_lack_last)};
}

}  // namespace winnow::agent
