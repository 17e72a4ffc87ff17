// Phrases that several commands share. All are safe to print on a terminal.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/status.h"
#include "store/resume_plan.h"

namespace winnow::terminal {

/// Rounds a float to six digits.
std::string readable(const Value& value);
/// Joins a list's items with commas.
std::string joined(const Value& list);
/// Returns the lines that a terminal would show: without colours, and a bar only as last drawn.
/// Unlike the rest of this file, it leaves control characters for the caller to escape.
std::vector<std::string> visible_lines(std::string_view output);
/// Returns the last few of those, shortened.
std::vector<std::string> last_lines(std::string_view output);
/// Returns text like "lr=0.1 optimizer=adam", with exact values.
std::string describe_values(const Table& values);
/// Returns text like "7 completed, 1 failed".
std::string describe_counts(const Counts& counts);
/// Returns text like "12/48 done, 1 failed, 2 running".
std::string describe_done(const Counts& counts, std::optional<std::int64_t> to_start);
/// Adds to that text like "| best loss 0.31 (trial 7) | 1m20s left".
std::string describe_progress(const Progress& progress, const std::string& metric);
/// Its first line says what happened; the others are indented.
std::string describe_failure(const Failure& failure, const std::string& directory,
                             bool with_output);

/// Returns text like "keeping 7 finished trials; 3 new". `to_draw` counts the new configurations.
std::string describe_resume(const store::ResumePlan& plan, std::optional<std::int64_t> to_draw);
/// Returns a "-" and a "+" line for each.
std::string describe_differences(const std::vector<store::Difference>& differences);

/// Returns a command line to paste into a shell. Control characters are written as $'\n' is.
std::string pasteable(std::span<const std::string> words);
/// Returns text like "GPU 2" and "CPU 0,1", from lists of ids, for those that have any.
std::vector<std::string> describe_devices(const Value& gpus, const Value& cpus);

}  // namespace winnow::terminal
