#include "terminal/format.h"

#include <fmt/core.h>

#include <cmath>

#include "base/json.h"
#include "base/number.h"
#include "base/prefix.h"
#include "base/text.h"
#include "os/files.h"

namespace winnow::terminal {
namespace {

std::string pasteable(const std::string& word) {
  if (printable(word) == word) return shell_quote(word);
  std::string quoted = "$'";
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      quoted += "\\n";
    } else if (byte < ' ' || byte > '~' || c == '\'' || c == '\\') {
      quoted += fmt::format("\\{:03o}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + "'";
}

}  // namespace

std::vector<std::string> visible_lines(std::string_view output) {
  const std::string plain = strip_escapes(output);
  std::vector<std::string> lines;
  for (std::string_view line : split(plain, '\n')) {
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    line.remove_prefix(line.rfind('\r') + 1);
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

std::vector<std::string> last_lines(std::string_view output) {
  constexpr std::size_t kMostLines = 10;
  constexpr std::size_t kLongestLine = 300;
  std::vector<std::string> lines;
  for (const std::string& line : visible_lines(output)) {
    // Our own frames come last in Python's account of a segfault.
    if (line.starts_with("  File \"<winnow_")) continue;
    lines.push_back(printable(replace_all(utf8_prefix(line, kLongestLine), "\t", "    ")) +
                    (line.size() > kLongestLine ? "..." : ""));
  }
  if (lines.size() > kMostLines) lines.erase(lines.begin(), lines.end() - kMostLines);
  return lines;
}

std::string joined(const Value& list) {
  std::vector<std::string> items;
  for (const Value& item : list.or_empty<List>()) items.push_back(readable(item));
  return join(items, ",");
}

std::string readable(const Value& value) {
  const auto* real = value.get<double>();
  if (real == nullptr) return printable(to_text(value));
  constexpr double kMillion = 1e6;  // From here on, six digits would hide whole units.
  const bool large = std::abs(*real) >= kMillion && std::abs(*real) < kMillion * kMillion;
  return large ? fmt::format("{:.0f}", *real) : format_rounded(*real);
}

std::string describe_values(const Table& values) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : values) {
    const std::string text = to_text(value);
    const bool bare = value.get<std::string>() == nullptr || is_shell_safe(text);
    parts.push_back(printable(name) + "=" + (bare ? printable(text) : quote(text)));
  }
  return join(parts, " ");
}

std::string describe_counts(const Counts& counts) {
  std::vector<std::string> parts;
  for (const State state : {State::kCompleted, State::kPruned, State::kFailed, State::kRunning,
                            State::kQueued, State::kCancelled, State::kDiscarded}) {
    if (counts[state] == 0) continue;
    parts.push_back(fmt::format("{} {}", format_count(counts[state]), name_of(state)));
  }
  return parts.empty() ? "no trials" : join(parts, ", ");
}

std::string describe_done(const Counts& counts, std::optional<std::int64_t> to_start) {
  std::string line = format_count(counts.finished());
  if (to_start) {
    const std::int64_t unfinished = counts[State::kRunning] + *to_start;
    line += "/" + format_count(counts.finished() + unfinished);
  }
  line += " done";
  if (counts[State::kPruned] > 0) line += ", " + format_count(counts[State::kPruned]) + " pruned";
  if (counts[State::kFailed] > 0) line += ", " + format_count(counts[State::kFailed]) + " failed";
  return line + ", " + format_count(counts[State::kRunning]) + " running";
}

std::string describe_progress(const Progress& progress, const std::string& metric) {
  std::string line = describe_done(progress.counts, progress.to_start);
  if (const auto& leader = progress.leader) {
    line += fmt::format(" | best {} {} (trial {})", printable(metric),
                        format_rounded(leader->objective), leader->trial.value);
  }
  if (progress.time_left) line += " | " + format_duration(*progress.time_left) + " left";
  return line;
}

std::string describe_failure(const Failure& failure, const std::string& directory,
                             bool with_output) {
  std::string text = fmt::format("trial {} failed{}{}: {}", failure.worker.attempt.trial.value,
                                 failure.node.empty() ? "" : " on " + failure.node,
                                 failure.will_retry ? " and will be retried" : "", failure.why);
  if (!failure.params.empty()) text += "\n  with " + describe_values(failure.params);
  if (failure.tail.empty()) return text;
  if (with_output) {
    for (const std::string& line : last_lines(failure.tail)) text += "\n  | " + line;
  } else {
    text += "\n  | (the same output as the last failure)";
  }
  return text + "\n  log: " + os::shown(directory + "/" + worker_log(failure.worker));
}

std::string describe_resume(const store::ResumePlan& plan, std::optional<std::int64_t> to_draw) {
  const Counts& counts = plan.resume_state.counts;
  std::string text = plan.discards_all ? "discarding all earlier trials"
                                       : "keeping " + count_of(counts.finished(), "finished trial");
  if (plan.finished_outside > 0) {
    text += fmt::format(" ({} now outside the space)", format_count(plan.finished_outside));
  }
  const auto add = [&](std::int64_t count, std::string_view what) {
    if (count > 0) text += fmt::format("; {} {}", format_count(count), what);
  };
  const std::int64_t revived = plan.moved(State::kCancelled, State::kQueued);
  const std::int64_t repeated = plan.repeated();
  const std::int64_t retried = plan.moved(State::kFailed, State::kQueued) +
                               plan.moved(State::kPruned, State::kQueued) +
                               plan.moved(State::kCompleted, State::kQueued) - repeated;
  if (plan.reread) text += ", with their metrics read again";
  add(counts[State::kQueued] - revived - retried - repeated, "unfinished will run first");
  add(repeated, "to run again, as their logs or their pruning no longer settle them");
  add(retried, "failed will run again");
  add(revived, "back in the space will run too");
  add(plan.cancelled(), "cancelled, as no longer in the space");
  return to_draw ? fmt::format("{}; {} new", text, format_count(*to_draw)) : text;
}

std::string describe_differences(const std::vector<store::Difference>& differences) {
  std::vector<std::string> lines;
  constexpr std::int64_t kMostFiles = 10;
  std::int64_t files = 0;
  for (const auto& [key, before, after, file, diff] : differences) {
    if (!file.empty()) {
      if (++files > kMostFiles) continue;
      lines.push_back("  " + printable(file) + (after.is_null() ? " is gone" : " has changed") +
                      (diff.empty() ? "" : ":"));
      for (const std::string& line : diff) lines.push_back("    " + printable(line));
      continue;
    }
    if (!before.is_null()) lines.push_back("  - " + printable(key + " = " + to_json(before)));
    if (!after.is_null()) lines.push_back("  + " + printable(key + " = " + to_json(after)));
  }
  if (files > kMostFiles) lines.push_back("  and " + count_of(files - kMostFiles, "more file"));
  return join(lines, "\n");
}

std::string pasteable(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) quoted.push_back(pasteable(word));
  return join(quoted, " ");
}

std::vector<std::string> describe_devices(const Value& gpus, const Value& cpus) {
  std::vector<std::string> parts;
  if (const std::string ids = joined(gpus); !ids.empty()) parts.push_back("GPU " + ids);
  if (const std::string ids = joined(cpus); !ids.empty()) parts.push_back("CPU " + ids);
  return parts;
}

}  // namespace winnow::terminal
