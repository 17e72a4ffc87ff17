#include "html/failure_groups.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "terminal/format.h"

namespace winnow::html {
namespace {

constexpr std::size_t kMostRead = 2000;
constexpr std::size_t kMostGroups = 20;
constexpr std::size_t kMostNamed = 12;
constexpr Bytes kTail = 16 * kKiB;

struct Group {
  std::string reason;
  std::string detail;
  std::string message;
  std::vector<std::string> output;  // This is from the group's first trial.
  List trials{};
};

std::vector<std::string> last_output(const SweepResults& sweep, const store::TrialDetails& row) {
  const std::string path = sweep.reader().paths().folder + "/" +
                           worker_log({{row.trial, row.attempts}, row.failed_rank});
  const auto size = os::file_size(path);
  if (!size) return {};
  std::string tail = os::read_at(os::open_to_read(path), std::max<Bytes>(*size - kTail, 0), kTail);
  if (const std::size_t cut = tail.find('\n') + 1; *size > kTail && cut < tail.size())
    tail.erase(0, cut);
  return terminal::last_lines(tail);
}

// Returns the last line that names an error, since libraries often print more after a traceback.
std::string message_in(const std::vector<std::string>& lines, const Table& metrics) {
  const auto names_error = [](std::string_view text) {
    const std::string lower = lowercase(text);
    return lower.find("error") != std::string::npos || lower.find("exception") != std::string::npos;
  };
  const auto named = std::find_if(lines.rbegin(), lines.rend(), [&](std::string line) {
    for (const auto& [name, value] : metrics) {
      // A metric such as val_error is no error.
      if (names_error(name)) line = replace_all(line, name, "");
    }
    return names_error(line);
  });
  if (named != lines.rend()) return std::string(trim(*named));
  const bool is_report = !lines.empty() && lines.back().starts_with("winnow:");
  return lines.empty() || is_report ? "" : std::string(trim(lines.back()));
}

// Sizes, steps and addresses differ between trials that failed alike.
std::string without_numbers(std::string_view text) {
  std::string kept;
  for (const std::string_view word : split(text, ' ')) {
    const auto* digit = std::ranges::find_if(word, is_digit);
    kept.append(word.begin(), digit).append(" ");
  }
  return replace_all(kept, "-", "");
}

}  // namespace

Table group_failures(const SweepResults& sweep) {
  const SweepResults::Trials failed =
      sweep.select([&](TrialId trial) { return sweep.state_of(trial) == State::kFailed; });
  const SweepResults::Trials read = SweepResults::sample(failed, kMostRead);
  std::vector<Group> groups;
  std::map<std::string, std::size_t> positions;
  for (const store::TrialDetails& row : sweep.reader().details(read)) {
    std::vector<std::string> output = last_output(sweep, row);
    const bool exited = row.reason == "exit";
    std::string message = exited ? message_in(output, row.metrics) : "";
    const std::string key = row.reason + "\n" +
                            (exited ? row.detail : without_numbers(row.detail)) + "\n" +
                            without_numbers(message);
    const auto [position, is_new] = positions.emplace(key, groups.size());
    if (is_new) groups.push_back({row.reason, row.detail, std::move(message), std::move(output)});
    groups[position->second].trials.emplace_back(row.trial.value);
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.trials.size(); });
  List shown;
  for (Group& group : std::span(groups).first(std::min(groups.size(), kMostGroups))) {
    const std::size_t count = group.trials.size();
    group.trials.resize(std::min(count, kMostNamed));
    shown.emplace_back(Table{{"count", count},
                             {"reason", group.reason},
                             {"detail", group.detail},
                             {"message", group.message},
                             {"output", join(group.output, "\n")},
                             {"trials", std::move(group.trials)}});
  }
  return {{"groups", std::move(shown)}, {"read", read.size()}, {"of", failed.size()}};
}

}  // namespace winnow::html
