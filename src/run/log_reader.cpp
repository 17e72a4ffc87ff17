#include "run/log_reader.h"

#include <algorithm>
#include <utility>

#include "os/disk.h"
#include "os/files.h"
#include "transfer/log_file.h"

namespace winnow::run {
namespace {

// A progress bar has no ending, so the other stream's next line may be joined to it. This is where
// that line starts: at a tag, or after the bracket that closes a bar's rate.
std::size_t end_of_bar(std::string_view text) {
  if (const std::size_t tag = text.find("winnow:"); tag != std::string_view::npos) return tag;
  std::size_t at = std::min(text.find("it/s"), text.find("s/it"));
  while ((at = text.find(']', at)) != std::string_view::npos) {
    ++at;
    if (at < text.size() && text[at] != ',' && text[at] != ']' && text[at] != '\x1b') return at;
  }
  return 0;
}

}  // namespace

bool read_in_pieces(const std::string& path, const TakeBytes& take) {
  const os::Fd file = os::open_to_read(path);
  const Bytes size = file ? os::file_size(path).value_or(0) : 0;
  for (Bytes at = 0; at < size; at += kMiB) take(os::read_at(file, at, std::min(kMiB, size - at)));
  return static_cast<bool>(file);
}

LogReader::LogReader(const protocol::MetricRules& rules, OnReading on_reading)
    : reader_({}, rules), on_reading_(std::move(on_reading)) {}

void LogReader::feed(std::string_view bytes) {
  lines_.feed(bytes, [this](const metrics::Line& line) { on_line(line); });
}

void LogReader::finish(bool is_whole) {
  if (is_whole) lines_.finish([this](const metrics::Line& line) { on_line(line); });
  reader_.feed(0, std::exchange(held_, ""));
  if (is_whole) reader_.finish();
  pass_on();
}

bool LogReader::add_from_files(agent::MetricFiles& files) {
  const agent::MetricFiles::Findings findings = files.finish(reader_, true);
  if (findings.may_lack_reports || !findings.ambiguity.empty()) {
    reader_.take_messages();
    return false;
  }
  pass_on();
  return findings.was_read;
}

void LogReader::add_returned() {
  reader_.add_returned();
  pass_on();
}

void LogReader::on_line(const metrics::Line& line) {
  if (line.text.starts_with(transfer::LogFile::kGapMark)) {
    held_.clear();
    reader_.finish();
    pass_on();
    is_past_gap_ = follows_gap_ = true;
    return;
  }
  reader_.feed(0, held_);
  pass_on();
  held_.clear();
  const bool was_in_bar = std::exchange(in_bar_, !line.ends_in_lf);
  if (std::exchange(follows_gap_, false)) return;  // Its start is missing.
  const std::string_view text = line.cut ? line.text.substr(0, line.text.rfind(' ')) : line.text;
  const std::size_t joint = was_in_bar ? end_of_bar(text) : 0;
  const bool is_joined = joint > 0 && text.find_first_not_of(' ', joint) != std::string_view::npos;
  if (is_joined) held_.append(text.substr(0, joint)).append("\r");
  held_.append(text.substr(is_joined ? joint : 0)).append(line.ends_in_lf ? "\n" : "\r");
}

void LogReader::pass_on() {
  for (const auto& message : reader_.take_messages()) {
    if (const auto* reported = std::get_if<protocol::Reported>(&message))
      std::ranges::for_each(reported->readings, std::cref(on_reading_));
  }
}

}  // namespace winnow::run
