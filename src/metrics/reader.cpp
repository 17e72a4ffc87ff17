#include "metrics/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "metrics/tagged_line.h"

namespace winnow::metrics {
namespace {

constexpr std::size_t kLargestBatch = 10'000;

// The part of a line around a name.
std::string_view excerpt(std::string_view line, const std::string& name) {
  constexpr std::size_t kLongest = 160;
  line = trim(line);
  const std::size_t at = line.rfind(name);
  if (line.size() <= kLongest || at == std::string_view::npos) return line.substr(0, kLongest);
  std::size_t start = at - std::min(at, kLongest / 2);
  while (start < at && utf8_length(line.substr(start)) == 0) ++start;
  return line.substr(start, kLongest);
}

}  // namespace

Reader::Reader(AttemptId attempt, const protocol::MetricRules& rules)
    : attempt_(attempt),
      scanner_(rules),
      watched_(rules.names.size()),
      lacking_(rules.objectives) {}

void Reader::feed(std::size_t stream, std::string_view bytes) {
  Stream& own = streams_.at(stream);
  own.lines.feed(bytes, [&](const Line& line) { read_line(own, line); });
}

void Reader::finish() {
  for (auto stream = streams_.rbegin(); stream != streams_.rend(); ++stream) {
    stream->lines.finish([&](const Line& line) { read_line(*stream, line); });
  }
  release_all();
}

void Reader::read_line(Stream& stream, const Line& line) {
  if (read_tagged(line)) {
    stream.showing.clear();
    return;
  }
  if (watched_.empty()) return;
  if (line.text.find('\x1b') != std::string_view::npos) {
    read_ordinary(stream, strip_escapes(line.text));
    if (line.text.ends_with("\x1b[A")) stream.showing.clear();
  } else {
    // Where the line was cut, so may a number have been.
    read_ordinary(stream, line.cut ? line.text.substr(0, line.text.rfind(' ')) : line.text);
  }
  if (!line.fed) return;
  for (const Match& match : stream.showing) release(match.name);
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

void Reader::add_reports(std::vector<protocol::Reading> readings) {
  for (protocol::Reading& reading : readings) {
    for (std::size_t name = 0; name < watched_.size(); ++name) {
      if (scanner_.names()[name] == reading.name) watched_[name] = {true, true, std::nullopt, ""};
    }
    add(std::move(reading));
  }
}

void Reader::read_ordinary(Stream& stream, std::string_view text) {
  if (text.empty()) return;
  scanner_.scan(text, stream.showing);
  for (const Match& match : stream.showing) {
    if (match.name != scanner_.counter() || match.value == step_ ||
        !std::isfinite(match.value.value_or(NAN)))
      continue;
    release_all();
    step_ = match.value;
  }
  for (const Match& match : stream.showing) {
    if (match.name >= watched_.size() || watched_[match.name].tagged) continue;
    Watched& watched = watched_[match.name];
    const std::string& name = scanner_.names()[match.name];
    if (match.value) {
      watched.held = match.value;
      if (!watched.sighted) watched.line = excerpt(text, name);
    } else if (!std::exchange(warned_of_number_, true)) {
      messages_.emplace_back(protocol::Warning{
          attempt_, fmt::format("cannot tell the value of {} in {}; print a number with a decimal "
                                "point and no comma",
                                quote(name), quote(excerpt(text, name)))});
    }
  }
}

void Reader::release(std::size_t name) {
  if (name >= watched_.size()) return;
  Watched& watched = watched_[name];
  const auto value = std::exchange(watched.held, std::nullopt);
  if (!value) return;
  protocol::Reading reading{scanner_.names()[name], *value, step_, true};
  if (!std::exchange(watched.sighted, true)) {
    messages_.emplace_back(protocol::Sighted{attempt_, reading, std::move(watched.line)});
  }
  add(std::move(reading));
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
  messages_.emplace_back(protocol::Reported{attempt_, std::exchange(readings_, {})});
}

std::vector<protocol::ToDriver> Reader::take_messages() {
  end_batch();
  return std::exchange(messages_, {});
}

}  // namespace winnow::metrics
