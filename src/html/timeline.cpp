#include "html/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>

#include "html/short_number.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostLanes = 64;
constexpr std::size_t kMostSingleBars = 3000;
constexpr std::size_t kBins = 250;

struct Bar {
  Seconds start = 0;
  Seconds end = 0;
  const store::ReportData::Span* span = nullptr;
  std::int64_t count = 1;
};

struct RunningTime {
  std::vector<Bar> bars;        // They are sorted by their start.
  std::vector<Seconds> starts;  // Each run that had an attempt starts here.
  Seconds length = 0;
};

RunningTime in_running_time(const store::ReportData& report_data, std::optional<Seconds> now) {
  // A run counts from its first attempt to its last.
  std::vector<std::pair<Seconds, Seconds>> extents(report_data.runs, {kNever, -kNever});
  for (const auto& span : report_data.spans) {
    auto& [first, last] = extents[span.run];
    const bool is_live = now && span.run + 1 == report_data.runs;
    first = std::min(first, span.start);
    last = std::max({last, span.start, span.end.value_or(is_live ? *now : span.start)});
  }
  RunningTime running;
  std::vector<Seconds> shifts;
  for (const auto& [first, last] : extents) {
    shifts.push_back(running.length - first);
    if (first > last) continue;
    running.starts.push_back(running.length);
    running.length += last - first;
  }
  running.bars.reserve(report_data.spans.size());
  for (const auto& span : report_data.spans) {
    const Seconds end = std::max(span.end.value_or(extents[span.run].second), span.start);
    running.bars.push_back({span.start + shifts[span.run], end + shifts[span.run], &span});
  }
  std::ranges::stable_sort(running.bars, {}, &Bar::start);
  return running;
}

// Each bar takes the lowest free slot of its node.
class Slots {
 public:
  std::size_t take(const Bar& bar) {
    for (; !busy_.empty() && busy_.top().first <= bar.start + 1e-6; busy_.pop())
      free_.push(busy_.top().second);
    if (free_.empty()) free_.push(busy_.size());
    const std::size_t slot = free_.top();
    free_.pop();
    busy_.emplace(bar.end, slot);
    return slot;
  }
  [[nodiscard]] std::size_t busy() const { return busy_.size(); }

 private:
  template <class T>
  using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

  MinHeap<std::pair<Seconds, std::size_t>> busy_;
  MinHeap<std::size_t> free_;
};

// Returns the mean number of attempts that ran in each bin.
List busy_over_time(const RunningTime& running) {
  std::vector<double> busy(kBins);
  const double width = running.length / kBins;
  for (const Bar& bar : running.bars) {
    for (double bin = std::max(std::floor(bar.start / width), 0.0);
         bin < kBins && bin * width < bar.end; ++bin) {
      busy[static_cast<std::size_t>(bin)] +=
          (std::min(bar.end, (bin + 1) * width) - std::max(bar.start, bin * width)) / width;
    }
  }
  return short_numbers(busy);
}

}  // namespace

Timeline build_timeline(const store::ReportData& report_data, std::optional<Seconds> now) {
  const RunningTime running = in_running_time(report_data, now);
  Timeline timeline{{}, std::vector<Seconds>(report_data.states.size(), NAN)};
  const Seconds too_short = running.bars.size() > kMostSingleBars ? running.length / kBins : 0;
  std::vector<Slots> by_node(report_data.nodes.size());
  Slots overall;
  std::size_t peak = 0;
  Seconds held = 0;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<Bar>> lanes;
  for (const Bar& bar : running.bars) {
    timeline.ends[static_cast<std::size_t>(bar.span->trial.value - 1)] = bar.end;
    overall.take(bar);
    peak = std::max(peak, overall.busy());
    held += bar.end - bar.start;
    std::vector<Bar>& lane = lanes[{bar.span->node, by_node[bar.span->node].take(bar)}];
    if (!lane.empty() && bar.start - lane.back().start < too_short &&
        bar.end - bar.start < too_short) {
      lane.back().end = bar.end;
      ++lane.back().count;
    } else {
      lane.push_back(bar);
    }
  }
  List shown;
  for (const auto& [place, bars] : lanes) {
    if (shown.size() == kMostLanes) break;
    List drawn;
    for (const auto& [start, end, span, count] : bars) {
      const std::string_view outcome =
          !span->outcome && now ? "running" : name_of(span->outcome.value_or(Outcome::kLost));
      drawn.emplace_back(List{short_number(start), short_number(end),
                              count > 1 ? "merged" : outcome,
                              count > 1 ? count : span->trial.value});
    }
    shown.emplace_back(Table{{"node", report_data.nodes[place.first]}, {"bars", std::move(drawn)}});
  }
  const bool took_time = running.length > 0;
  timeline.json = {{"length", running.length},
                   {"starts", short_numbers(running.starts)},
                   {"peak", peak},
                   {"utilization",
                    took_time ? Value(held / running.length / static_cast<double>(peak)) : Value()},
                   {"busy", took_time ? busy_over_time(running) : List()},
                   {"lanes", std::move(shown)},
                   {"slots", lanes.size()}};
  return timeline;
}

}  // namespace winnow::html
