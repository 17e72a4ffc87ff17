// What the driver makes of its function's imports. One that fails ends the run, unless another node
// has done better or still may.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "driver/driver.h"

namespace winnow::driver {
namespace {

constexpr std::size_t kMostLines = 40;

std::string indented(std::string_view text) {
  const std::string plain = strip_escapes(text);
  std::vector<std::string_view> lines = split(plain, '\n');
  for (std::string_view& line : lines) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    line.remove_prefix(line.rfind('\r') + 1);
  }
  std::erase(lines, "");
  std::string all;
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kMostLines)))
    all += "\n  | " + printable(line);
  return all;
}

}  // namespace

void Driver::on(NodeId node, const protocol::Imported& imported) {
  importers_.insert(node);
  ports_.observer.trace(fmt::format("imported the function on {} in {}{}",
                                    fleet_.member(node).offer.name,
                                    format_duration(imported.duration), indented(imported.output)));
  tell_of_failed_imports();
}

void Driver::on_import_failed(NodeId node, const std::string& problem, Seconds now) {
  using enum Fleet::Phase;
  const Fleet::Member& member = fleet_.member(node);
  if (member.benched || halt_) return;
  const std::string message =
      fmt::format("cannot import {}{}:{}",
                  printable(sweep_.command.function().value_or(protocol::Function()).target),
                  sweep_.is_local() ? "" : " on " + member.offer.name, indented(problem));
  importers_.erase(node);
  fleet_.bench(node, true);
  bool is_hope_left = !importers_.empty();
  for (NodeId host; fleet_.is_host(host); ++host.value) {
    const Fleet::Member& other = fleet_.member(host);
    is_hope_left = is_hope_left || (!other.benched && other.phase != kAbsent);
  }
  if (!is_hope_left) {
    halt({kExitBadInput, "the function cannot be imported"}, Urgency::kDrain);
    halt_ = {kExitBadInput, message};
    return;
  }
  failed_imports_.push_back(fmt::format("set aside {}: {}", member.offer.name, message));
  if (!importers_.empty()) tell_of_failed_imports();
  if (!fleet_.is_host(node)) evict(node, "it was set aside", now);
}

void Driver::tell_of_failed_imports() {
  for (const std::string& line : std::exchange(failed_imports_, {})) ports_.observer.notice(line);
}

}  // namespace winnow::driver
