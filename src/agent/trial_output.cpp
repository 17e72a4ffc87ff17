#include "agent/trial_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/number.h"
#include "base/secrets.h"
#include "base/text.h"
#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr std::size_t kKept = 16 * kKiB;  // This much of each end is searched for names.
constexpr std::size_t kShown = 2 * kKiB;
constexpr std::size_t kMostNames = 200;

std::string_view last(std::string_view text, std::size_t size) {
  return text.substr(text.size() - std::min(text.size(), size));
}

// Metrics are read from the log again later, so nothing that one needs may be masked.
std::vector<std::string> secrets_of(const protocol::Launch& launch) {
  static const std::vector<std::string> inherited = find_secrets(os::all_variables());
  std::vector<std::string> secrets = find_secrets(launch.variables, launch.argv);
  secrets.insert(secrets.end(), inherited.begin(), inherited.end());
  std::erase_if(secrets, [&](const std::string& secret) {
    return parse_float(secret) ||
           std::ranges::any_of(launch.metrics.names, [&](const std::string& name) {
             return name.find(secret) != std::string::npos;
           });
  });
  return secrets;
}

}  // namespace

TrialOutput::TrialOutput(const protocol::Launch& launch, const std::string& private_copy)
    : worker_(launch.worker),
      reader_(launch.worker.attempt, launch.metrics),
      rules_(launch.metrics) {
  masks_.fill(SecretMask(secrets_of(launch)));
  if (!launch.gpus.empty()) gpu_errors_.emplace();
  if (!launch.log.empty()) log_.emplace(launch.log, launch.log_size);
  if (worker_.rank > 0) return;
  std::vector own_folders{launch.folder};
  if (!private_copy.empty()) own_folders.push_back(private_copy);
  files_.emplace(rules_,
                 MetricFiles::Attempt{std::move(own_folders), os::now(), launch.starts_over});
}

void TrialOutput::read_files() {
  if (files_) files_->poll(reader_);
}

void TrialOutput::feed(std::size_t stream, std::string_view bytes) {
  keep(masks_.at(stream).feed(bytes));
  if (gpu_errors_) gpu_errors_->feed(bytes);
  if (worker_.rank == 0) reader_.feed(stream, bytes);
}

void TrialOutput::keep(std::string_view masked) {
  if (masked.empty()) return;
  write_log(masked);
  head_ += masked.substr(0, kKept - head_.size());
  if (tail_.size() > 2 * kKept) tail_.erase(0, tail_.size() - kKept);
  tail_ += last(masked, kKept);
  if (masked.size() > kKept) tail_.erase(0, tail_.size() - kKept);
}

void TrialOutput::finish(protocol::Ended& ended) {
  for (SecretMask& mask : masks_) keep(mask.finish());
  ended.tail = last(tail_, kShown);
  add_memory_signs(ended, tail_, gpu_errors_ ? &*gpu_errors_ : nullptr);
  if (!files_) return;
  reader_.finish();
  const bool ran_to_end = ended.exit_code == 0 && ended.ending == protocol::Ending::kByItself;
  const MetricFiles::Findings findings = files_->finish(reader_, ran_to_end);
  if (ran_to_end) reader_.add_returned();
  ended.mismatch = reader_.notices().mismatch;
  if (!findings.ambiguity.empty()) ended.mismatch = {findings.ambiguity};
  ended.pruned_itself = reader_.notices().is_pruned;
  if (!ran_to_end) return;
  ended.may_lack_reports = findings.may_lack_reports;
  if (!findings.problem.empty()) {
    ended.detail = findings.problem;
    if (!reader_.lacks_an_objective() && !ended.may_lack_reports && !rules_.file.empty())
      messages_.emplace_back(protocol::Warning{worker_.attempt, ended.detail});
  }
  if (reader_.lacks_the_step()) {
    messages_.emplace_back(protocol::Warning{
        std::nullopt, fmt::format("no number follows {} in a trial's output, so "
                                  "its points count from 1; see metrics.step, where case matters",
                                  quote(rules_.step))});
  }
  if (!reader_.lacks_an_objective()) return;
  const std::string_view ending =
      tail_.size() < kKept ? tail_ : std::string_view(tail_).substr(tail_.find_first_of(" \n") + 1);
  ended.names_seen = metrics::names_in(head_ + "\n" + std::string(ending));
  ended.names_seen.resize(std::min(ended.names_seen.size(), kMostNames));
}

std::vector<protocol::FromKeeper> TrialOutput::take_messages() {
  for (metrics::Reader::Message& message : reader_.take_messages()) {
    if (auto* example = std::get_if<protocol::MetricExample>(&message))
      example->line = masks_[0].apply(example->line);
    if (auto* warning = std::get_if<protocol::Warning>(&message))
      warning->text = masks_[0].apply(warning->text);
    std::visit([this](auto& content) { messages_.emplace_back(std::move(content)); }, message);
  }
  return std::exchange(messages_, {});
}

bool TrialOutput::has_report(std::span<const protocol::FromKeeper> messages) const {
  const auto is_objective = [this](const protocol::Reading& reading) {
    return std::ranges::count(rules_.objectives, reading.name) > 0;
  };
  return worker_.rank > 0 ||
         std::ranges::any_of(messages, [&](const protocol::FromKeeper& message) {
           const auto* reported = std::get_if<protocol::Reported>(&message);
           return reported != nullptr && std::ranges::any_of(reported->readings, is_objective);
         });
}

void TrialOutput::write_log(std::string_view bytes) {
  if (!log_) {
    messages_.emplace_back(protocol::Printed{worker_, std::string(bytes)});
    return;
  }
  if (log_failed_ || log_->write(bytes)) return;
  log_failed_ = true;
  const std::string why = os::error_text(errno);
  messages_.emplace_back(protocol::Warning{worker_.attempt, "cannot write its log: " + why});
}

}  // namespace winnow::agent
