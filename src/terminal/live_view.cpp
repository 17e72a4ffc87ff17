#include "terminal/live_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "terminal/format.h"
#include "terminal/terminal_text.h"

namespace winnow::terminal {
namespace {

using Lines = std::vector<std::string>;

constexpr std::size_t kRowsAbove = 3;
constexpr std::size_t kMostWaits = 2;

void append(Spans& strokes, const Spans& more) {
  strokes.insert(strokes.end(), more.begin(), more.end());
}

std::string brief(const Value& value) {
  const auto* real = value.get<double>();
  return real != nullptr ? fmt::format("{:.4g}", *real) : readable(value);
}

class LiveView {
 public:
  LiveView(const StatusSummary& summary, const store::LiveSnapshot& snapshot,
           const os::Terminal& terminal, Seconds now)
      : summary_(summary), snapshot_(snapshot), text_(terminal), now_(now) {
    std::vector<const Table*> shown;
    for (const store::Ranked& ranked : snapshot.best) shown.push_back(&ranked.params);
    for (const auto& running : snapshot.running) shown.push_back(&running.params);
    if (shown.size() < 2) return;
    for (const auto& entry : *shown[0]) {
      const auto has_it = [&](const Table* params) {
        return std::ranges::count(*params, entry) > 0;
      };
      if (std::ranges::all_of(shown, has_it)) common_.push_back(entry);
    }
    // That happens with repeats of one configuration.
    if (std::ranges::all_of(shown, [&](const Table* params) { return *params == common_; }))
      common_.clear();
  }

  Lines draw(std::size_t height) {
    Lines lines{title(), progress()};
    if (!snapshot_.best_so_far.empty()) lines.push_back(trend());
    std::ranges::move(resources(), std::back_inserter(lines));
    for (std::size_t i = 0; i < std::min(summary_.waiting.size(), kMostWaits); ++i)
      lines.push_back(text_.line({{"waiting: ", Style::kNote}, {printable(summary_.waiting[i])}}));
    if (lines.size() > height) lines.resize(height);

    // The lists take turns for the rows that are left. The first of each brings its header.
    const std::array wanted{snapshot_.running.size(), snapshot_.best.size(),
                            snapshot_.failed.size()};
    std::array<std::size_t, 3> given{};
    std::size_t left = height - lines.size();
    for (std::size_t round = 0; round < std::ranges::max(wanted); ++round) {
      for (std::size_t list = 0; list < given.size(); ++list) {
        const std::size_t cost = given.at(list) == 0 ? 2 : 1;
        const bool yields = list != 0 && round >= 3 && given[0] + left <= wanted[0];
        if (given.at(list) == wanted.at(list) || cost > left || yields) continue;
        ++given.at(list);
        left -= cost;
      }
    }
    for (const auto& rows : {best(given[1]), running(given[0]), failed(given[2])}) {
      if (rows.size() > 1) std::ranges::move(text_.table(rows), std::back_inserter(lines));
    }
    return lines;
  }

 private:
  [[nodiscard]] std::string title() const {
    return text_.line(
        {{text_.cut(printable(snapshot_.metadata.name), text_.width() / 3), Style::kBold},
         {": " + describe_done(summary_.counts, summary_.to_start)}});
  }

  [[nodiscard]] std::string progress() const {
    const auto done = static_cast<double>(summary_.counts.finished());
    const Seconds elapsed = std::max(now_ - summary_.started_at, 0.0);
    std::string words = format_duration(std::floor(elapsed)) + " so far";
    const Seconds left = std::max(summary_.ends_at.value_or(now_) - now_, 0.0);
    if (left > 0) words += ", " + format_duration(std::ceil(left)) + " left";
    if (!summary_.to_start && !summary_.ends_at) return text_.line({{words}});
    const double whole =
        summary_.to_start
            ? done + static_cast<double>(summary_.counts[State::kRunning] + *summary_.to_start)
            : elapsed + left;
    const double share = whole > 0 ? (summary_.to_start ? done : elapsed) / whole : 0;
    Spans strokes = text_.bar(share, std::min<std::size_t>(text_.width() * 2 / 5, 30));
    strokes.push_back({fmt::format(" {:.0f}%  {}", std::floor(share * 100), words)});
    return text_.line(strokes);
  }

  [[nodiscard]] std::string trend() const {
    const std::span values(snapshot_.best_so_far);
    std::vector<double> shown;
    const std::size_t length = std::clamp<std::size_t>(text_.width() * 2 / 5, 1, values.size());
    for (std::size_t i = 1; i <= length; ++i)
      shown.push_back(values[(i * values.size() / length) - 1]);
    return text_.line({{text_.sparkline(shown), Style::kGood},
                       {" best " + printable(snapshot_.metadata.objectives[0].metric) + " so far "},
                       {readable(values.back()), Style::kBold},
                       {values[0] != values.back() ? ", from " + brief(values[0]) : ""}});
  }

  [[nodiscard]] Lines resources() const {
    std::vector<Spans> items;
    for (const auto& [name, used, total] : summary_.uses) {
      const bool is_size = name == "memory";
      if (total <= 0 || (used <= 0 && (is_size || name == "CPUs"))) continue;
      const auto amount = [&](double value) {
        return is_size ? format_size(static_cast<Bytes>(value))
                       : readable(std::round(value * 1e4) / 1e4);
      };
      Spans& item = items.emplace_back(Spans{{printable(name) + " "}});
      append(item, text_.bar(used / total, 8));
      item.push_back({" " + amount(used) + "/" + amount(total)});
    }
    std::vector<std::string> states;
    for (const auto& [state, count] : summary_.nodes)
      states.push_back(format_count(count) + " " + replace_all(printable(state), "_", " "));
    if (!states.empty() && states != Lines{"1 ready"})
      items.push_back({{"nodes " + join(states, ", ")}});
    std::vector<Spans> rows;
    std::size_t used = text_.width();
    for (const Spans& item : items) {
      std::size_t width = 0;
      for (const Span& stroke : item) width += text_.width_of(stroke.text);
      if (used + width > text_.width()) {
        rows.emplace_back();
        used = 0;
      }
      if (used > 0) rows.back().push_back({"   "});
      append(rows.back(), item);
      used += width + 3;
    }
    Lines lines;
    for (const Spans& row : rows) lines.push_back(text_.line(row));
    return lines;
  }

  [[nodiscard]] Span params_of(const Table& params) const {
    std::string text;
    for (const auto& entry : params) {
      if (text.size() > 4 * text_.width()) break;
      if (std::ranges::count(common_, entry) > 0) continue;
      text += (text.empty() ? "" : " ") + printable(entry.first) + "=" +
              text_.cut(brief(entry.second), 24);
    }
    return {text};
  }

  static Spans header(const Lines& names) {
    Spans cells;
    for (const std::string& name : names)
      cells.push_back({name, cells.empty() ? Style::kBold : Style::kFaint});
    return cells;
  }

  [[nodiscard]] std::vector<Spans> best(std::size_t count) const {
    if (count == 0) return {};
    Lines names{"best   "};
    for (const auto& score : snapshot_.best[0].objectives) names.push_back(printable(score.metric));
    names.emplace_back("");
    std::vector<Spans> rows{header(names)};
    for (const store::Ranked& ranked : std::span(snapshot_.best).first(count)) {
      Spans row{{std::to_string(ranked.trials[0].value)}};
      for (const auto& score : ranked.objectives)
        row.push_back({readable(score.mean), rows.size() == 1 ? Style::kGood : Style::kPlain});
      row.push_back(params_of(ranked.params));
      rows.push_back(std::move(row));
    }
    return rows;
  }

  [[nodiscard]] std::vector<Spans> running(std::size_t count) const {
    const auto shown = std::span(snapshot_.running).first(count);
    std::string metric;
    for (const auto& one : shown) metric = metric.empty() ? one.metric : metric;
    const std::int64_t all = summary_.counts[State::kRunning];
    std::vector<Spans> rows{
        header({"running", "node", "devices", "for", "step", printable(metric), ""})};
    for (const auto& one : shown) {
      std::string value = one.value.is_null() ? "nan" : readable(one.value);
      if (one.metric != metric) value = printable(one.metric) + "=" + brief(one.value);
      const Bytes held = one.gpu_memory.or_empty<Bytes>();
      const std::string gpu_use = held == 0
                                      ? ""
                                      : fmt::format(" ({}, {:.0f}%)", format_size(held),
                                                    100 * one.gpu_utilization.number().value_or(0));
      rows.push_back({{std::to_string(one.trial.value)},
                      {printable(one.node)},
                      {join(describe_devices(one.gpus, one.cpus), " ") + gpu_use},
                      {format_duration(std::floor(std::max(now_ - one.started_at, 0.0)))},
                      {one.step.is_null() ? "" : readable(one.step)},
                      {one.step.is_null() ? "" : value},
                      params_of(one.params)});
    }
    // The two counts are from different moments, so only lack of room leaves rows out.
    const bool is_cut =
        count < snapshot_.running.size() || count == store::LiveSnapshot::kMostRunning;
    if (is_cut && std::cmp_greater(all, count) && count > 1) {
      rows.back() = Spans(rows[0].size());
      rows.back()[0] = {"+" + format_count(all - std::ssize(shown) + 1) + " more", Style::kFaint};
    }
    return rows;
  }

  [[nodiscard]] std::vector<Spans> failed(std::size_t count) const {
    std::vector<Spans> rows{header({"failed ", ""})};
    for (const auto& [trial, why] : std::span(snapshot_.failed).first(count))
      rows.push_back({{std::to_string(trial.value), Style::kBad}, {printable(why)}});
    return rows;
  }

  const StatusSummary& summary_;
  const store::LiveSnapshot& snapshot_;
  TerminalText text_;
  Seconds now_;
  Table common_;  // All the configurations in view have these, so they are left out.
};

}  // namespace

Lines draw_live_view(const StatusSummary& summary, const store::LiveSnapshot& snapshot,
                     const os::Terminal& terminal, Seconds now) {
  const std::size_t above = terminal.rows > 4 * kRowsAbove ? kRowsAbove : 1;
  return LiveView(summary, snapshot, terminal, now).draw(terminal.rows - above);
}

}  // namespace winnow::terminal
