#include "run/trial_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/written_files.h"
#include "transfer/listing.h"

namespace winnow::run {
namespace {

using project::below;

constexpr Seconds kDelay = 0.25;
// A signal to the whole job can undo an end for a moment, and the trial then needs its files.
constexpr Seconds kTimeToSettle = 3;
constexpr std::int64_t kMostInspected = 8;
constexpr Bytes kLargeCopies = 4 * kMiB;

// Only the first entries of a very large folder are listed, as the driver waits for this.
transfer::Listing list_files(const std::string& folder, std::int64_t most) {
  std::string problem;
  transfer::Listing all =
      transfer::list(folder, problem, [&](const protocol::Entry& /*entry*/) { return --most < 0; });
  std::erase_if(all, [](auto& entry) { return entry.kind != protocol::Entry::Kind::kFile; });
  return all;
}

Bytes size_of(const transfer::Listing& files) {
  Bytes size = 0;
  for (const protocol::Entry& file : files) size += file.size;
  return size;
}

struct Copies {
  std::string top;  // They lie below this name.
  std::string largest;
  Bytes size = 0;
};

Copies find_copies(const std::string& one, transfer::Listing files, const std::string& other) {
  constexpr Bytes kMostCompared = 128 * kMiB;
  std::ranges::stable_sort(files, std::greater(), &protocol::Entry::size);
  std::map<std::string, Copies> by_top;
  Copies most;
  Bytes compared = 0;
  for (const protocol::Entry& file : files) {
    if (os::file_size(below(other, file.path)) != file.size || compared > kMostCompared) continue;
    compared += std::min(file.size, project::kLargestCode);
    if (project::digest_of_file(below(one, file.path)) !=
        project::digest_of_file(below(other, file.path)))
      continue;
    const std::string top(split(file.path, '/')[0]);
    Copies& copies = by_top.try_emplace(top, Copies{top, file.path}).first->second;
    copies.size += file.size;
    if (copies.size > most.size) most = copies;
  }
  return most;
}

bool move_files(const std::string& from, const std::string& to, const std::set<std::string>& kept) {
  std::vector<std::string> names = os::list_folder(from);
  const bool keeps_some = std::erase_if(names, [&](auto& name) { return kept.contains(name); }) > 0;
  if (names.empty()) {
    os::remove_folder(from);
    return false;
  }
  os::make_folder(keeps_some ? to : project::folder_of(to));
  if (!keeps_some) names = {""};
  for (const std::string& name : names) {
    if (!os::rename_file(below(from, name), below(to, name)))
      os::throw_errno("cannot remove " + quote(os::shorten(below(from, name))));
  }
  return true;
}

}  // namespace

SetAside set_aside_files(store::Reader& reader, std::int64_t best, Seconds finished_by) {
  const store::SweepPaths& paths = reader.paths();
  // A trial that started over has folders such as "7.1" too.
  std::map<TrialId, std::vector<std::string>> folders;
  for (const std::string& name : os::list_folder(paths.trials())) {
    if (const auto id = parse_integer(split(name, '.')[0])) folders[{*id}].push_back(name);
  }
  std::vector<TrialId> trials;
  trials.reserve(folders.size());
  for (const auto& entry : folders) trials.push_back(entry.first);
  std::set<std::string> kept;
  for (const std::string& name : reader.overview().metadata.templates)
    kept.emplace(split(name, '/')[0]);
  SetAside aside{paths.trials() + "/.removed-" + os::unique_token()};
  for (const TrialId trial : reader.outside_best(trials, best, finished_by)) {
    bool had_files = false;
    for (const std::string& name : folders[trial])
      had_files |= move_files(below(paths.trials(), name), below(aside.folder, name), kept);
    aside.trials += had_files ? 1 : 0;
  }
  return aside;
}

Bytes size_of_folder(const std::string& folder) {
  return size_of(list_files(folder, INT64_MAX));
}

void remove_set_aside(const store::SweepPaths& paths) {
  for (const std::string& name : os::list_folder(paths.trials())) {
    if (name.starts_with(".removed-")) os::remove_tree(below(paths.trials(), name));
  }
}

TrialFiles::TrialFiles(os::Loop& loop, const config::Sweep& sweep, const store::SweepLock& lock,
                       Notify notify)
    : loop_(loop), sweep_(sweep), lock_(lock), notify_(std::move(notify)), look_(loop, [this] {
        look(false);
      }) {}

void TrialFiles::on_progress(const Progress& progress) {
  const std::int64_t finished = progress.counts.finished();
  if (!finished_before_) finished_before_ = finished;
  if (std::exchange(finished_, finished - *finished_before_) == finished - *finished_before_)
    return;
  to_come_ = progress.to_start.value_or(0) + progress.counts[State::kRunning];
  last_end_at_ = os::now();
  if (sweep_.limits.keep_best || inspected_at_ < kMostInspected)
    look_.fire_by(last_end_at_ + std::max(kDelay, pause_));
}

void TrialFiles::finish() {
  remover_.reset();
  look(true);
  if (sweep_.limits.keep_best) remove_set_aside(lock_.paths());
}

void TrialFiles::look(bool is_last) {
  const bool inspects = inspected_at_ < std::min(finished_, kMostInspected);
  if (!inspects && !sweep_.limits.keep_best) return;
  const Seconds now = os::now();
  try {
    store::Reader reader(lock_, false);
    if (inspects) inspect(reader);
    if (!sweep_.limits.keep_best) return;
    // Any entrant of a race that is yet to end may turn out the best.
    const std::vector<store::Ranked> best =
        sweep_.search.confirm ? reader.best() : std::vector<store::Ranked>();
    const bool awaits_race = *sweep_.limits.keep_best > 0 && !best.empty() && !best[0].confirmation;
    const std::int64_t entrants =
        awaits_race ? sweep_.search.confirm.value_or(RaceSettings()).top + 1 : 0;
    const SetAside aside = set_aside_files(reader, std::max(*sweep_.limits.keep_best, entrants),
                                           is_last ? kNever : now - kTimeToSettle);
    if (!is_last && aside.trials > 0) {
      if (!remover_) remover_.emplace(loop_, [] {});
      remover_->run([folder = aside.folder] { os::remove_tree(folder); });
    }
  } catch (const StoreLocked&) {
    last_end_at_ = now;
  } catch (const Error& error) {
    if (is_last && sweep_.limits.keep_best) notify_(std::string("warning: ") + error.what());
  }
  pause_ = 20 * (os::now() - now);
  if (!is_last && now < last_end_at_ + kTimeToSettle)
    look_.fire_by(now + std::max(kTimeToSettle / 2, pause_));
}

void TrialFiles::inspect(store::Reader& reader) {
  constexpr std::int64_t kMostListed = 10'000;
  std::vector<std::string> folders;
  for (const TrialId trial : reader.latest_with_results(std::min<std::int64_t>(finished_, 4)))
    folders.push_back(below(lock_.paths().folder, trial_folder(trial)));
  inspected_at_ = finished_;
  if (folders.empty()) return;
  const transfer::Listing first = list_files(folders[0], kMostListed);
  Bytes total = size_of(first);
  for (const std::string& folder : std::span(folders).subspan(1))
    total += size_of(list_files(folder, kMostListed));
  forecast(total / std::ssize(folders));
  if (has_named_copies_ || folders.size() < 2 || size_of(first) < kLargeCopies ||
      !sweep_.command.has_private_folders())
    return;
  const Copies copies = find_copies(folders[0], first, folders[1]);
  has_named_copies_ = copies.size >= kLargeCopies;
  if (!has_named_copies_) return;
  notify_(fmt::format(
      "note: trials each write the same {} ({}); if it is a download or a cache, set shared = [{}]",
      quote(copies.largest), format_size(copies.size),
      printable(to_json(
          replace_all(copies.top == "_parent" ? project::folder_of(copies.largest) : copies.top,
                      "_parent", "..")))));
}

void TrialFiles::forecast(Bytes each) {
  const auto room = os::free_space(lock_.paths().folder);
  if (has_forecast_ || !room || each == 0 || sweep_.limits.keep_best || to_come_ <= *room / each)
    return;
  has_forecast_ = true;
  notify_(
      fmt::format("warning: this sweep will not fit on the disk: each trial leaves about {}, and "
                  "{} is free for "
                  "the {} to come; limits.keep_best removes the files of all but the best",
                  format_size(each), format_size(*room), count_of(to_come_, "trial")));
}

}  // namespace winnow::run
