#include "metrics/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/prefix.h"
#include "base/text.h"
#include "metrics/tagged_line.h"

namespace winnow::metrics {
namespace {

constexpr std::size_t kLargestBatch = 10'000;

bool is_summary_word(std::string_view word) {
  return is_among(word, {"final", "mean", "average", "avg", "overall", "cv"});
}

// Returns the part of a line around a name.
std::string_view excerpt(std::string_view line, const std::string& name) {
  constexpr std::size_t kLongest = 160;
  line = trim(line);
  const std::size_t at = line.rfind(name);
  if (line.size() <= kLongest || at == std::string_view::npos) return utf8_prefix(line, kLongest);
  std::size_t start = at - std::min(at, kLongest / 2);
  while (start < at && utf8_length(line.substr(start)) == 0) ++start;
  return utf8_prefix(line.substr(start), kLongest);
}

}  // namespace

Reader::Reader(AttemptId attempt, const protocol::MetricRules& rules)
    : attempt_(attempt),
      scanner_(rules),
      metrics_(rules.names.size()),
      objectives_(rules.objectives),
      missing_objectives_(rules.objectives) {}

void Reader::feed(std::size_t stream, std::string_view bytes) {
  // A bar is drawn without an ending, so its latest values came before these bytes.
  Stream& other = streams_.at(1 - stream);
  if (const std::string& bar = other.lines.partial(); other.in_bar && bar.size() != other.peeked) {
    if (!parse_tagged_line(bar)) scrape(other, bar);
    other.peeked = bar.size();
  }
  Stream& own = streams_.at(stream);
  // One search serves all lines but the first, which may have begun in earlier bytes.
  const bool has_tag = bytes.find(kTag) != std::string_view::npos;
  bool is_first = true;
  own.lines.feed(bytes, [&](const Line& line) {
    read_line(own, line, std::exchange(is_first, false) || has_tag);
  });
}

void Reader::finish() {
  for (Stream* stream : {&streams_[1], streams_.data()}) {  // An open bar is read first.
    stream->lines.finish([&](const Line& line) { read_line(*stream, line); });
  }
  table_.end_rows();
  read_lone_row(streams_[0]);
  release_all();
  for (Metric& metric : metrics_) metric.held = std::exchange(metric.closing, std::nullopt);
  release_all();
}

void Reader::read_line(Stream& stream, const Line& line, bool may_have_tag) {
  const bool follows_feed = !std::exchange(stream.in_bar, !line.ends_in_lf);
  if (line.text.empty() && line.ends_in_lf && follows_feed) {
    stream.heading.read("");
    stream.columns.read("");
    if (table_.is_open()) read_table(stream, "");
  }
  const bool is_known = std::exchange(stream.peeked, 0) == line.text.size();
  if (read_tagged(line, may_have_tag)) {
    stream.matches.clear();
    return;
  }
  // The last word of a line that was cut is dropped, as it may be part of a number.
  if (!is_known) scrape(stream, line.cut ? line.text.substr(0, line.text.rfind(' ')) : line.text);
  if (!line.ends_in_lf) return;
  for (const Match& match : stream.matches) {
    if (match.name < metrics_.size() && !metrics_[match.name].batch) release(match.name);
  }
  stream.matches.clear();
}

bool Reader::read_tagged(const Line& line, bool may_have_tag) {
  auto tagged = parse_tagged_line(line.text);
  if (!tagged && may_have_tag && !line.cut && line.text.find(kTag) != std::string_view::npos)
    tagged = parse_after_prefix(line.text);
  if (!tagged) return false;
  if (const auto notice = parse_notice(line.text)) {
    notices_.add(*notice);
    return true;
  }
  if (line.cut) tagged = Reports{{}, "it is longer than " + format_size(LineSplitter::kLongest)};
  add_reports(std::move(tagged->readings));
  if (!tagged->problem.empty() && !std::exchange(warned_of_line_, true)) {
    messages_.emplace_back(protocol::Warning{
        attempt_, fmt::format("malformed report {}: {}", quote(trim(line.text)), tagged->problem)});
  }
  return true;
}

void Reader::add_from_file(std::vector<protocol::Reading> readings, bool is_judged,
                           const std::string& source) {
  end_batch();
  std::erase_if(readings, [this](const protocol::Reading& reading) {
    return reading.is_scraped() && has_own_value(reading.name);
  });
  for (const protocol::Reading& reading : readings) {
    if (reading.is_scraped() && fallback_names_.insert(reading.name).second)
      messages_.emplace_back(protocol::MetricExample{attempt_, reading, source, ""});
  }
  is_judged_ = is_judged;
  add_reports(std::move(readings));
  end_batch();
  is_judged_ = true;
}

void Reader::add_returned() {
  std::vector<protocol::Reading> readings = notices_.returned_readings(objectives_);
  for (protocol::Reading& reading : readings) {
    const std::size_t index = index_of(reading.name);
    if (index >= metrics_.size() || metrics_[index].values != 1 ||
        !notices_.is_setting(reading.name, metrics_[index].last))
      continue;
    reading.kind = metrics_[index].kind;
    reading.starts_anew = true;
    metrics_[index] = {};
    missing_objectives_.push_back(reading.name);
  }
  std::erase_if(readings, [this](const protocol::Reading& reading) {
    return std::ranges::count(missing_objectives_, reading.name) == 0;
  });
  add_from_file(std::move(readings), false, "return value");
}

std::size_t Reader::index_of(const std::string& name) const {
  const auto& names = scanner_.names();
  return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
}

bool Reader::has_own_value(const std::string& name) const {
  const std::size_t index = index_of(name);
  return index < metrics_.size() &&
         (metrics_[index].values > 0 || metrics_[index].kind == LineKind::kTagged);
}

bool Reader::has_printed_objectives() const {
  return std::ranges::all_of(objectives_, [this](auto& name) { return has_own_value(name); });
}

void Reader::add_reports(std::vector<protocol::Reading> readings) {
  for (protocol::Reading& reading : readings) {
    for (std::size_t name = 0; name < metrics_.size() && !reading.is_scraped(); ++name) {
      if (scanner_.names()[name] == reading.name) metrics_[name] = {LineKind::kTagged};
    }
    add(std::move(reading));
  }
}

void Reader::scrape(Stream& stream, std::string_view text) {
  if (metrics_.empty()) return;
  if (text.find('\x1b') == std::string_view::npos) {
    scrape_plain(stream, text);
    return;
  }
  scrape_plain(stream, strip_escapes(text));
  if (text.ends_with("\x1b[A")) stream.matches.clear();
}

void Reader::scrape_plain(Stream& stream, std::string_view text) {
  if (text.empty()) return;
  if (scanner_.scan(text, stream.matches) || table_.is_open()) read_table(stream, text);
  if (scanner_.saw_mark() || stream.heading.is_open()) stream.heading.read(text);
  if (scanner_.saw_mark() || stream.columns.is_open()) stream.columns.read(text);
  for (const Match& match : stream.matches) {
    if (match.name != scanner_.step_index() || match.value == step_ ||
        !std::isfinite(match.value.value_or(NAN)))
      continue;
    release_all();
    step_ = match.value;
  }
  for (Match& match : stream.matches) {
    mark_by_earlier_lines(stream, match, text);
    if (should_scrape(match.name)) hold(stream, match, text);
  }
}

bool Reader::should_scrape(std::size_t name) const {
  return name < metrics_.size() && metrics_[name].kind != LineKind::kTagged;
}

void Reader::read_table(Stream& stream, std::string_view text) {
  table_.read(text, scanner_, stream.matches);
  read_lone_row(stream);
}

void Reader::read_lone_row(const Stream& stream) {
  auto row = table_.take_lone_row();
  if (!row) return;
  for (Match& match : row->matches) {
    if (!should_scrape(match.name)) continue;
    mark_by_earlier_lines(stream, match, row->line);
    hold(stream, match, row->line);
    release(match.name);
  }
}

void Reader::mark_by_earlier_lines(const Stream& stream, Match& match,
                                   std::string_view text) const {
  if (match.kind != LineKind::kUnmarked || !scanner_.takes_marks(match.name)) return;
  if (const auto highest = stream.columns.highest(text.substr(match.end))) {
    match.kind = highest->kind;
    match.value = highest->value;
    return;
  }
  match.kind = stream.heading.kind();
  match.is_under_heading = match.kind != LineKind::kUnmarked;
}

void Reader::warn_of_number(const std::string& name, std::string_view text) {
  if (std::exchange(warned_of_number_, true)) return;
  messages_.emplace_back(protocol::Warning{
      attempt_,
      fmt::format("in {}, the value of {} is no number, or has a comma that could mean two things",
                  quote(excerpt(text, name)), quote(name))});
}

void Reader::hold(const Stream& stream, const Match& match, std::string_view text) {
  if (!match.value) {
    warn_of_number(scanner_.names()[match.name], text);
    return;
  }
  Metric& metric = metrics_[match.name];
  // A table of thresholds or features may follow the result.
  if (match.in_side_table && metric.has_had_named_value) return;
  metric.has_had_named_value = metric.has_had_named_value || match.end > 0;
  if (match.kind == LineKind::kUnmarked && is_summary_word(match.word)) ++metric.summaries;
  const auto count =
      match.bracketed || metric.batch ? find_batch_count(text.substr(0, match.end)) : std::nullopt;
  const auto mean = match.bracketed ? metric.mean.read(match, count.has_value()) : std::nullopt;
  LineKind kind = match.kind;
  if (metric.batch) {
    // A pass that prints only some of its batches ends with a summary, which may have no mark.
    constexpr double kNear = 0.25;
    const double so_far = metric.held.value_or(0);
    const bool is_summary = !count && !mean && kind != LineKind::kTraining &&
                            std::abs(*match.value - so_far) <= kNear * std::abs(so_far);
    if (is_summary) kind = std::max(kind, metric.kind);
    if (!is_summary && !(kind == metric.kind && count && count->done > metric.batch))
      release(match.name);
  }
  metric.closing.reset();
  if (kind < metric.kind) {
    note_lower_kind(stream, metric, match);
    return;
  }
  const bool is_under_same = metric.values == 0 || metric.only_heading == stream.heading.count();
  metric.only_heading = match.is_under_heading && is_under_same
                            ? std::optional(stream.heading.count())
                            : std::nullopt;
  if (std::exchange(metric.kind, kind) != kind) {
    metric.settings.clear();
    metric.values = 0;
  }
  ++metric.values;
  metric.has_had_training = metric.has_had_training || kind == LineKind::kTraining;
  metric.held = metric.last = mean.value_or(*match.value);
  const bool is_partial = mean && kind >= LineKind::kTest && count && count->done < count->total;
  metric.batch = is_partial ? std::optional(count->done) : std::nullopt;
  note_example(stream, match, text);
}

// One closing line such as "Mean accuracy: 0.8" sums up the validation lines before it. And one
// unmarked line or one heading ahead of all other lines has a setting or a first value, not the
// result.
void Reader::note_lower_kind(const Stream& stream, Metric& metric, const Match& match) {
  const bool is_summary =
      match.kind == LineKind::kUnmarked && metric.summaries == 1 && is_summary_word(match.word);
  const bool follows_preamble =
      metric.kind == LineKind::kUnmarked && metric.values == 1 && !metric.has_had_training;
  const bool follows_heading =
      metric.only_heading == stream.heading.count() && match.kind == LineKind::kUnmarked;
  if (is_summary || follows_preamble || follows_heading) metric.closing = match.value;
}

void Reader::note_example(const Stream& stream, const Match& match, std::string_view text) {
  Metric& metric = metrics_[match.name];
  const char stream_id = &stream == streams_.data() ? '1' : '2';
  const auto is_this = [&](std::string_view setting) {
    return setting[0] == stream_id && setting.substr(1) == match.word;
  };
  if (metric.settings.size() == protocol::MetricExample::kMost ||
      std::ranges::any_of(metric.settings, is_this)) {
    metric.pending_example.reset();
    return;
  }
  protocol::MetricExample& example =
      metric.pending_example ? *metric.pending_example : metric.pending_example.emplace();
  example.line = text;
  example.setting.assign(1, stream_id).append(match.word);
}

void Reader::release(std::size_t name) {
  if (name >= metrics_.size()) return;
  Metric& metric = metrics_[name];
  const auto value = std::exchange(metric.held, std::nullopt);
  metric.batch.reset();
  if (!value) return;
  protocol::Reading reading{scanner_.names()[name], *value, step_, metric.kind};
  if (auto example = std::exchange(metric.pending_example, std::nullopt)) {
    metric.settings.push_back(example->setting);
    messages_.emplace_back(protocol::MetricExample{
        attempt_, reading, std::string(excerpt(example->line, reading.name)), example->setting});
  }
  add(std::move(reading));
}

bool Reader::lacks_the_step() const {
  return scanner_.step_index() < scanner_.names().size() && !step_ &&
         std::ranges::any_of(metrics_, [](const Metric& one) { return !one.settings.empty(); });
}

void Reader::release_all() {
  for (std::size_t name = 0; name < metrics_.size(); ++name) release(name);
}

void Reader::add(protocol::Reading reading) {
  if (!missing_objectives_.empty()) std::erase(missing_objectives_, reading.name);
  readings_.push_back(std::move(reading));
  if (readings_.size() == kLargestBatch) end_batch();
}

void Reader::end_batch() {
  if (readings_.empty()) return;
  messages_.emplace_back(protocol::Reported{attempt_, std::exchange(readings_, {}), is_judged_});
}

std::vector<Reader::Message> Reader::take_messages() {
  end_batch();
  return std::exchange(messages_, {});
}

}  // namespace winnow::metrics
