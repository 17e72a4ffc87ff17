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

// The part of a line around a name.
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
      watched_(rules.names.size()),
      lacking_(rules.objectives) {}

void Reader::feed(std::size_t stream, std::string_view bytes) {
  // A bar is drawn without an ending, so its latest values came before these bytes.
  Stream& other = streams_.at(1 - stream);
  if (const std::string& bar = other.lines.partial(); other.in_bar && bar.size() != other.peeked) {
    if (!parse_tagged_line(bar)) read_ordinary(other, bar);
    other.peeked = bar.size();
  }
  Stream& own = streams_.at(stream);
  own.lines.feed(bytes, [&](const Line& line) { read_line(own, line); });
}

void Reader::finish() {
  for (Stream* stream : {&streams_[1], streams_.data()}) {  // a bar that was left open, first
    stream->lines.finish([&](const Line& line) { read_line(*stream, line); });
  }
  table_.end_rows();
  read_lone_row(streams_[0]);
  release_all();
  for (Watched& watched : watched_) watched.held = std::exchange(watched.closing, std::nullopt);
  release_all();
}

void Reader::read_line(Stream& stream, const Line& line) {
  const bool follows_feed = !std::exchange(stream.in_bar, !line.fed);
  if (line.text.empty() && line.fed && follows_feed) {
    stream.heading.read("");
    stream.columns.read("");
    if (table_.is_open()) read_table(stream, "");
  }
  const bool is_known = std::exchange(stream.peeked, 0) == line.text.size();
  if (read_tagged(line)) {
    stream.showing.clear();
    return;
  }
  // Where the line was cut, so may a number have been.
  if (!is_known)
    read_ordinary(stream, line.cut ? line.text.substr(0, line.text.rfind(' ')) : line.text);
  if (!line.fed) return;
  for (const Match& match : stream.showing) {
    if (match.name < watched_.size() && !watched_[match.name].batch) release(match.name);
  }
  stream.showing.clear();
}

bool Reader::read_tagged(const Line& line) {
  auto tagged = parse_tagged_line(line.text);
  if (!tagged) return false;
  if (line.cut) tagged = Reports{{}, "it is longer than " + format_size(LineSplitter::kLongest)};
  add_reports(std::move(tagged->readings));
  if (!tagged->problem.empty() && !std::exchange(warned_of_line_, true)) {
    messages_.emplace_back(protocol::Warning{
        attempt_, fmt::format("malformed report {}: {}", quote(trim(line.text)), tagged->problem)});
  }
  return true;
}

void Reader::add_from_file(std::vector<protocol::Reading> readings) {
  end_batch();
  reading_file_ = true;
  add_reports(std::move(readings));
}

void Reader::add_reports(std::vector<protocol::Reading> readings) {
  for (protocol::Reading& reading : readings) {
    for (std::size_t name = 0; name < watched_.size(); ++name) {
      if (scanner_.names()[name] == reading.name) watched_[name] = {LineKind::kTagged};
    }
    add(std::move(reading));
  }
}

void Reader::read_ordinary(Stream& stream, std::string_view text) {
  if (watched_.empty()) return;
  if (text.find('\x1b') == std::string_view::npos) {
    read_plain(stream, text);
    return;
  }
  read_plain(stream, strip_escapes(text));
  if (text.ends_with("\x1b[A")) stream.showing.clear();
}

void Reader::read_plain(Stream& stream, std::string_view text) {
  if (text.empty()) return;
  if (scanner_.scan(text, stream.showing) || table_.is_open()) read_table(stream, text);
  if (scanner_.saw_mark() || stream.heading.is_open()) stream.heading.read(text);
  if (scanner_.saw_mark() || stream.columns.is_open()) stream.columns.read(text);
  for (const Match& match : stream.showing) {
    if (match.name != scanner_.counter() || match.value == step_ ||
        !std::isfinite(match.value.value_or(NAN)))
      continue;
    release_all();
    step_ = match.value;
  }
  for (Match& match : stream.showing) {
    mark_by_earlier_lines(stream, match, text);
    if (wants_ordinary(match.name)) hold(stream, match, text);
  }
}

bool Reader::wants_ordinary(std::size_t name) const {
  return name < watched_.size() && watched_[name].kind != LineKind::kTagged;
}

void Reader::read_table(Stream& stream, std::string_view text) {
  table_.read(text, scanner_, stream.showing);
  read_lone_row(stream);
}

void Reader::read_lone_row(const Stream& stream) {
  auto row = table_.take_lone_row();
  if (!row) return;
  for (Match& match : row->matches) {
    if (!wants_ordinary(match.name)) continue;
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
  Watched& watched = watched_[match.name];
  // A table of thresholds or features may follow the result.
  if (match.in_side_table && watched.has_had_named_value) return;
  watched.has_had_named_value = watched.has_had_named_value || match.end > 0;
  if (match.kind == LineKind::kUnmarked && is_summary_word(match.word)) ++watched.summaries;
  const auto count =
      match.bracketed || watched.batch ? find_batch_count(text.substr(0, match.end)) : std::nullopt;
  const auto mean = match.bracketed ? watched.mean.read(match, count.has_value()) : std::nullopt;
  LineKind kind = match.kind;
  if (watched.batch) {
    // A pass that prints only some of its batches ends with a summary, which may have no mark.
    constexpr double kNear = 0.25;
    const double so_far = watched.held.value_or(0);
    const bool is_summary = !count && !mean && kind != LineKind::kTraining &&
                            std::abs(*match.value - so_far) <= kNear * std::abs(so_far);
    if (is_summary) kind = std::max(kind, watched.kind);
    if (!is_summary && !(kind == watched.kind && count && count->done > watched.batch))
      release(match.name);
  }
  watched.closing.reset();
  if (kind < watched.kind) {
    pass_over(stream, watched, match);
    return;
  }
  const bool is_under_same = watched.values == 0 || watched.only_heading == stream.heading.count();
  watched.only_heading = match.is_under_heading && is_under_same
                             ? std::optional(stream.heading.count())
                             : std::nullopt;
  if (std::exchange(watched.kind, kind) != kind) {
    watched.settings.clear();
    watched.values = 0;
  }
  ++watched.values;
  watched.has_had_training = watched.has_had_training || kind == LineKind::kTraining;
  watched.held = mean.value_or(*match.value);
  const bool is_partial = mean && kind >= LineKind::kTest && count && count->done < count->total;
  watched.batch = is_partial ? std::optional(count->done) : std::nullopt;
  note_sighting(stream, match, text);
}

// One closing line such as "Mean accuracy: 0.8" sums up the validation lines before it. And one
// unmarked line or one heading ahead of all other lines has a setting or a first value, not the
// result.
void Reader::pass_over(const Stream& stream, Watched& watched, const Match& match) {
  const bool is_summary =
      match.kind == LineKind::kUnmarked && watched.summaries == 1 && is_summary_word(match.word);
  const bool follows_preamble =
      watched.kind == LineKind::kUnmarked && watched.values == 1 && !watched.has_had_training;
  const bool follows_heading =
      watched.only_heading == stream.heading.count() && match.kind == LineKind::kUnmarked;
  if (is_summary || follows_preamble || follows_heading) watched.closing = match.value;
}

void Reader::note_sighting(const Stream& stream, const Match& match, std::string_view text) {
  Watched& watched = watched_[match.name];
  const char mark = &stream == streams_.data() ? '1' : '2';
  const auto is_this = [&](std::string_view setting) {
    return setting[0] == mark && setting.substr(1) == match.word;
  };
  if (watched.settings.size() == protocol::MetricExample::kMost ||
      std::ranges::any_of(watched.settings, is_this)) {
    watched.unsent.reset();
    return;
  }
  protocol::MetricExample& sighted = watched.unsent ? *watched.unsent : watched.unsent.emplace();
  sighted.line = text;
  sighted.setting.assign(1, mark).append(match.word);
}

void Reader::release(std::size_t name) {
  if (name >= watched_.size()) return;
  Watched& watched = watched_[name];
  const auto value = std::exchange(watched.held, std::nullopt);
  watched.batch.reset();
  if (!value) return;
  protocol::Reading reading{scanner_.names()[name], *value, step_, watched.kind};
  if (auto sighted = std::exchange(watched.unsent, std::nullopt)) {
    watched.settings.push_back(sighted->setting);
    messages_.emplace_back(protocol::MetricExample{
        attempt_, reading, std::string(excerpt(sighted->line, reading.name)), sighted->setting});
  }
  add(std::move(reading));
}

bool Reader::lacks_the_step() const {
  return scanner_.counter() < scanner_.names().size() && !step_ &&
         std::ranges::any_of(watched_, [](const Watched& one) { return !one.settings.empty(); });
}

void Reader::release_all() {
  for (std::size_t name = 0; name < watched_.size(); ++name) release(name);
}

void Reader::add(protocol::Reading reading) {
  if (!lacking_.empty()) std::erase(lacking_, reading.name);
  readings_.push_back(std::move(reading));
  if (readings_.size() == kLargestBatch) end_batch();
}

void Reader::end_batch() {
  if (readings_.empty()) return;
  messages_.emplace_back(protocol::Reported{attempt_, std::exchange(readings_, {}), reading_file_});
}

std::vector<protocol::ToDriver> Reader::take_messages() {
  end_batch();
  return std::exchange(messages_, {});
}

}  // namespace winnow::metrics
