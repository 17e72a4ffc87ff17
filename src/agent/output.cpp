#include "agent/output.h"

#include <fmt/core.h>

#include <cerrno>
#include <iterator>
#include <utility>

#include "agent/tagged_line.h"
#include "base/text.h"

namespace winnow::agent {

void Output::feed(std::size_t stream, std::string_view bytes) {
  constexpr std::size_t kTail = 2048;
  write_log(bytes);
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTail));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTail));
  if (worker_.rank > 0) return;
  lines_.at(stream).feed(bytes, [this](std::string_view line, bool cut) { read_line(line, cut); });
}

void Output::finish() {
  for (LineSplitter& lines : lines_) {
    lines.finish([this](std::string_view line, bool cut) { read_line(line, cut); });
  }
}

std::vector<protocol::ToDriver> Output::take_messages() {
  if (!readings_.empty()) {
    messages_.emplace_back(protocol::Reported{worker_.attempt, std::exchange(readings_, {})});
  }
  return std::exchange(messages_, {});
}

void Output::write_log(std::string_view bytes) {
  if (!log_) {
    messages_.emplace_back(protocol::Printed{worker_, std::string(bytes)});
    return;
  }
  if (log_failed_ || log_->write(bytes)) return;
  log_failed_ = true;
  const std::string why = os::error_text(errno);
  messages_.emplace_back(protocol::Warning{worker_.attempt, "cannot write its log: " + why});
}

void Output::read_line(std::string_view line, bool cut) {
  auto tagged = parse_tagged_line(line);
  if (!tagged) return;
  if (cut) tagged = TaggedLine{{}, "it is longer than " + format_size(LineSplitter::kLongest)};
  std::ranges::move(tagged->readings, std::back_inserter(readings_));
  if (tagged->problem.empty() || std::exchange(warned_of_line_, true)) return;
  messages_.emplace_back(protocol::Warning{
      worker_.attempt, fmt::format("malformed report {}: {}", quote(trim(line)), tagged->problem)});
}

}  // namespace winnow::agent
