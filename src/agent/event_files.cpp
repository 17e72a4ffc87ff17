#include "agent/event_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include "base/number.h"
#include "base/text.h"
#include "metrics/tagged_line.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/folder.h"

namespace winnow::agent {
namespace {

constexpr std::string_view kMark = "tfevents";
constexpr std::size_t kMostFiles = 1000;
constexpr std::size_t kMostEntries = 100'000;
constexpr std::size_t kMostTags = 200;
constexpr std::size_t kMostAtEnd = 1'000'000;

std::string name_of(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

}  // namespace

bool is_event_file(const std::string& path) {
  return name_of(path).find(kMark) != std::string::npos && !path.ends_with(".profile-empty");
}

std::vector<std::string> find_event_files(const std::string& folder) {
  std::vector<std::string> folders{folder};
  std::vector<std::string> files;
  std::size_t entries = 0;
  for (std::size_t next = 0; next < folders.size() && entries < kMostEntries; ++next) {
    const std::string here = folders[next];
    os::for_each_entry(here, [&](const os::FolderEntry& entry) {
      if (entry.type == os::EntryStatus::Type::kFolder) folders.push_back(here + "/" + entry.name);
      if (entry.type == os::EntryStatus::Type::kFile && is_event_file(entry.name))
        files.push_back(here + "/" + entry.name);
      return ++entries < kMostEntries;
    });
  }
  return files;
}

Seconds start_of_event_file(const std::string& path) {
  const std::string name = name_of(path);
  const auto parts = split(name, '.');
  const auto mark = std::ranges::find(parts, kMark);
  return parts.end() - mark < 2 ? 0 : parse_float(mark[1]).value_or(0);
}

EventFiles::EventFiles(const protocol::MetricRules& rules, LineKind kind)
    : objectives_(rules.objectives), step_tag_(rules.step), kind_(kind) {
  for (const auto* names : {&rules.names, &rules.objectives}) {
    for (const std::string& name : *names) series_[name];
  }
}

void EventFiles::add(const std::string& path) {
  if (files_.size() < kMostFiles) {
    files_.try_emplace(path);
  } else if (!files_.contains(path)) {
    problem_ = "there are over " + count_of(kMostFiles, "event file");
  }
}

bool EventFiles::read(std::size_t most) {
  // A run's own file comes before those in its subfolders, such as the one of `add_hparams`.
  std::vector<decltype(files_)::value_type*> files;
  for (auto& file : files_) files.push_back(&file);
  std::ranges::stable_sort(files, {},
                           [](auto* one) { return std::ranges::count(one->first, '/'); });
  return std::ranges::all_of(
      files, [&](auto* file) { return read_file(file->first, file->second, most); });
}

bool EventFiles::read_file(const std::string& path, tensorboard::RecordReader& reader,
                           std::size_t most) {
  const Bytes size = os::file_size(path).value_or(0);
  if (size <= reader.offset() || reader.is_damaged()) return true;
  const os::Fd file = os::open_to_read(path);
  if (!file) note_problem(path, "cannot be read: " + os::error_text(errno));
  const std::string folder = folder_of(path);
  const auto read_at = [&](Bytes offset, Bytes count) { return os::read_at(file, offset, count); };
  const auto visit = [&](std::string_view record, Bytes offset) {
    const auto scalars = tensorboard::read_scalars(record);
    if (!scalars) return note_problem(path, fmt::format("has no event at byte {}", offset));
    for (const tensorboard::Scalar& scalar : *scalars) add_scalar(folder, scalar);
  };
  // Each chunk counts toward the limit too, so that a file of other records cannot hold it up.
  constexpr std::size_t kPerChunk = 4000;
  for (std::size_t chunks = 0; file && reader.read_some(read_at, size, visit); ++chunks) {
    if (readings_.size() > most || (most < kMostAtEnd && chunks * kPerChunk > most)) return false;
  }
  if (reader.is_damaged())
    note_problem(path, fmt::format("is damaged at byte {}", reader.offset()));
  return true;
}

void EventFiles::finish() {
  if (!read(kMostAtEnd)) {
    problem_ = "its event files had over " + count_of(kMostAtEnd, "point") + " left to read";
    readings_.clear();
  }
  release_uncounted();
  for (const auto& [path, reader] : files_) {
    if (os::file_size(path).value_or(0) > reader.offset())
      note_problem(path, "ends in the middle of a record");
  }
}

void EventFiles::note_problem(const std::string& path, const std::string& text) {
  const auto lies_elsewhere = [&](const std::string& objective) {
    const auto& folder = series_.at(objective).folder;
    return folder && *folder != folder_of(path);
  };
  if (problem_.empty() && !std::ranges::all_of(objectives_, lies_elsewhere))
    problem_ = fmt::format("its event file {} {}", quote(name_of(path)), text);
}

void EventFiles::add_scalar(const std::string& folder, const tensorboard::Scalar& scalar) {
  if (tags_.size() < kMostTags && metrics::is_valid_name(scalar.tag)) tags_.insert(scalar.tag);
  if (!step_tag_.empty()) count_by_tag(scalar);
  add_point(scalar.tag, folder, scalar);
  add_point(name_of(folder) + "/" + scalar.tag, folder, scalar);
}

void EventFiles::add_point(const std::string& name, const std::string& folder,
                           const tensorboard::Scalar& scalar) {
  const auto found = series_.find(name);
  // Lightning writes this placeholder at the start of each stage.
  const bool is_placeholder = scalar.tag == "hp_metric" && scalar.step == 0 && scalar.value == -1;
  if (found == series_.end() || is_placeholder) return;
  Series& series = found->second;
  const std::string& home = series.folder ? *series.folder : series.folder.emplace(folder);
  if (home != folder) {
    if (folder.starts_with(home + "/") || !ambiguity_.empty()) return;
    ambiguity_ = fmt::format(
        "{} is in the event files of two folders, {} and {}; name one with its folder, as in {}",
        quote(name), quote(name_of(home)), quote(name_of(folder)),
        quote(std::max(name_of(home), name_of(folder)) + "/" + scalar.tag));
    return;
  }
  if (!objectives_.empty() && name == objectives_[0]) ++objective_points_;
  // A writer that is given no step writes 0 each time.
  const bool is_stated = scalar.step != 0 || series.last_step != 0;
  series.last_step = scalar.step;
  const auto step = is_stated ? std::optional(static_cast<double>(scalar.step)) : std::nullopt;
  uncounted_.push_back({name, scalar.value, step, kind_});
  if (step_tag_.empty() || is_counted_ || uncounted_.size() > kMostTags) release_uncounted();
}

void EventFiles::count_by_tag(const tensorboard::Scalar& scalar) {
  if (std::exchange(current_step_, scalar.step) != scalar.step) {
    release_uncounted();
    is_counted_ = false;
  }
  if (scalar.tag != step_tag_ || !std::isfinite(scalar.value)) return;
  count_ = scalar.value;
  is_counted_ = true;
  release_uncounted();
}

void EventFiles::release_uncounted() {
  for (protocol::Reading& reading : uncounted_) {
    if (count_) reading.step = count_;
    readings_.push_back(std::move(reading));
  }
  uncounted_.clear();
}

std::vector<protocol::Reading> EventFiles::take() {
  return std::exchange(readings_, {});
}

}  // namespace winnow::agent
