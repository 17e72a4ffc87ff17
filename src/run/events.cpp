#include "run/events.h"

#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "os/host.h"

namespace winnow::run {
namespace {

using config::Hook;
using Kind = driver::TrialEvent::Kind;

constexpr Bytes kMostWaiting = 64 * kMiB;
constexpr Seconds kReaderInterval = 0.1;
constexpr Seconds kTimeForHooks = 10;
constexpr auto kTrialEvents =
    std::to_array<std::string_view>({"trial_start", "trial_adopted", "trial_end", "best"});

Value unless_empty(const std::string& text) {
  return text.empty() ? Value() : Value(text);
}

}  // namespace

Events::Events(const LoadedSweep& loaded, bool prints, std::function<void(const std::string&)> warn)
    : loaded_(loaded), hooks_(loaded, std::move(warn)) {
  if (prints) out_.emplace(STDOUT_FILENO, kMostWaiting);
}

void Events::tell(std::string_view name, Table fields, std::optional<Hook> hook) {
  if (!is_wanted(hook)) return;
  fields.insert(fields.begin(),
                {{"event", name}, {"time", os::now()}, {"sweep", loaded_.paths.folder}});
  if (out_) {
    Table line = fields;
    if (dropped_ > 0) line.emplace_back("dropped", dropped_);
    dropped_ = out_->write(to_json(line) + "\n") ? 0 : dropped_ + 1;
  }
  if (hook) hooks_.tell(*hook, std::move(fields));
}

void Events::on_trial(const driver::TrialEvent& event) {
  std::optional<Hook> hook;
  if (event.kind == Kind::kBest) hook = Hook::kOnBest;
  if (event.state == State::kFailed) hook = Hook::kOnFailure;
  if (!is_wanted(hook)) return;
  const std::string& directory = loaded_.paths.folder;
  const bool has_attempt = event.attempt.number > 0;
  Table fields{
      {"trial", event.attempt.trial.value},
      {"attempt", has_attempt ? Value(event.attempt.number) : Value()},
      {"params", event.params},
      {"node", unless_empty(event.node)},
      {"dir", directory + "/" + trial_folder(event.attempt.trial)},
      {"log", has_attempt ? Value(directory + "/" + worker_log({event.attempt})) : Value()}};
  if (event.kind == Kind::kEnd) {
    fields.insert(fields.end(), {{"state", name_of(event.state)},
                                 {"reason", event.reason ? Value(name_of(*event.reason)) : Value()},
                                 {"detail", unless_empty(event.detail)}});
  }
  if (event.kind >= Kind::kEnd) {
    Table objectives;
    for (const double value : event.objectives)
      objectives.emplace_back(loaded_.sweep.objectives.at(objectives.size()).metric, value);
    fields.emplace_back("objectives", std::move(objectives));
  }
  tell(kTrialEvents.at(static_cast<std::size_t>(event.kind)), std::move(fields), hook);
}

Seconds Events::advance(Seconds now) {
  return std::min(hooks_.advance(now), out_ && out_->catch_up() ? now + kReaderInterval : kNever);
}

void Events::finish(Seconds deadline) {
  hooks_.finish(std::min(os::now() + kTimeForHooks, deadline));
  if (out_) out_->catch_up(deadline);
}

}  // namespace winnow::run
