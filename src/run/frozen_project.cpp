#include "run/frozen_project.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/secret_mask.h"
#include "base/secrets.h"
#include "base/text.h"
#include "os/files.h"
#include "os/host.h"
#include "project/file_kinds.h"
#include "project/survey.h"
#include "project/work_folder.h"
#include "run/line_diff.h"
#include "run/preflight_scripts.h"
#include "store/code_archive.h"

namespace winnow::run {
namespace {

using project::Item;

void describe(const project::SyncList& list, const Notify& notify) {
  constexpr std::size_t kMostNamed = 8;
  if (!list.problem.empty()) notify("warning: 'sync' " + list.problem);
  std::int64_t files = 0;
  Bytes size = 0;
  for (const protocol::Entry& entry : list.entries) {
    files += entry.kind == protocol::Entry::Kind::kFolder ? 0 : 1;
    size += entry.size;
  }
  notify(fmt::format("sync: {} of {} in {}", count_of(files, "file"), format_size(size),
                     printable(list.root)));
  if (list.left_behind.empty()) return;
  std::vector<std::string> names;
  for (const std::string& folder : list.left_behind) {
    if (names.size() < kMostNamed) names.push_back(printable(folder) + "/");
  }
  const auto more = std::ssize(list.left_behind) - std::ssize(names);
  notify(fmt::format("sync: left behind {}{}; the pool's 'include' sends what is ignored",
                     join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : ""));
}

bool holds_a_secret(const store::SourceFile& file, std::string_view content,
                    const std::vector<std::string>& secrets) {
  const auto is_in_it = [&](const std::string& secret) {
    return content.find(secret) != std::string_view::npos;
  };
  const bool is_program = project::is_program_file(file.path) && !file.path.ends_with("sh");
  return std::ranges::any_of(secrets, is_in_it) || sets_a_secret(content, is_program);
}

}  // namespace

project::SnapshotOptions snapshot_options(const std::string& folder,
                                          const store::SweepPaths& paths) {
  project::SnapshotOptions options{folder};
  if (!project::is_within(folder, paths.folder)) {
    options.omitted.insert(paths.folder);
    return options;
  }
  for (const std::string& name : os::list_folder(paths.folder)) {
    if (store::SweepPaths::owns(name) && name != ".gitignore")
      options.omitted.insert(project::below(paths.folder, name));
  }
  return options;
}

void plan_syncs(const project::Snapshot& snapshot, const project::SyncRules& common,
                const std::string& cache_name, pool::Pools::Options& options,
                const Notify& notify) {
  for (std::size_t i = 0; i < options.engines.size(); ++i) {
    const EngineSettings& engine = options.engines[i];
    if (!engine.sync) continue;
    const project::SyncRules rules{engine.include, engine.exclude,
                                   common.from_start || !engine.workdir.empty(), common.omitted};
    const pool::SyncPlan plan{project::list_for_sync(snapshot, rules), cache_name};
    describe(options.syncs.emplace(i, plan).first->second.list, notify);
  }
}

FrozenProject::FrozenProject(const LoadedSweep& loaded, bool makes_shared_folders)
    : loaded_(loaded),
      options_(
          snapshot_options(os::absolute(loaded.sweep.command.working_folder()), loaded.paths)) {
  const auto syncs = [](const config::Pool& pool) { return pool.engine.sync; };
  if (!is_private() && std::ranges::none_of(loaded.sweep.pools, syncs)) return;
  options_.shared = loaded.sweep.command.shared();
  if (makes_shared_folders) project::make_shared_folders(options_);
  // These may hold secrets, and their changes are judged by what they say.
  std::ranges::copy(loaded.definition_files, std::back_inserter(options_.shared));
  try {
    snapshot_ = project::take_snapshot(options_);
  } catch (const project::TooLarge& error) {
    if (is_private()) throw InputError(project::explain(error, options_.folder));
    options_.shares_folders = true;  // Only `sync` needs it, which then reads the files themselves.
    snapshot_ = project::take_snapshot(options_);
  }
}

std::optional<std::string> FrozenProject::digest_of(const std::string& path) const {
  if (!snapshot_) return std::nullopt;
  const project::Layout& layout = snapshot_->layout;
  const std::string from_top = project::from_top(layout, path);
  for (std::string above = from_top; !above.empty() && above != "/";
       above = project::folder_of(above)) {
    const Item* item = project::find_item(layout, above);
    if (item != nullptr && item->kind == Item::Kind::kSharedLink) return std::nullopt;
    if (item != nullptr && above == from_top &&
        (item->kind == Item::Kind::kCopy || item->kind == Item::Kind::kFolder))
      return item->digest;
  }
  return project::digest_of_path(os::resolve(options_.folder, path));
}

void FrozenProject::add_to(store::ResumeRequest& request) const {
  if (!snapshot_ || !is_private()) return;
  const project::Layout& layout = snapshot_->layout;
  request.metadata.code_version = layout.version;
  request.digest_of = [this](const std::string& path) { return digest_of(path); };
  const auto& templates = loaded_.sweep.command.templates();
  for (const auto& [script, digest] : request.metadata.scripts) {
    const std::string real = os::absolute(os::resolve(options_.folder, script));
    const Item* item = project::is_within(real, layout.top)
                           ? project::find_item(layout, project::within(real, layout.top))
                           : nullptr;
    if (item != nullptr && item->kind == Item::Kind::kCopy &&
        std::ranges::count(templates, script, &config::Command::TemplateFile::source) == 0)
      request.frozen_scripts.push_back(script);
  }
}

void FrozenProject::add_diffs(store::ResumePlan& plan) const {
  if (plan.differences.empty()) return;
  store::CodeArchive archive(loaded_.paths);
  const std::vector<std::string> secrets = secret_values();
  for (store::Difference& difference : plan.differences) {
    if (difference.file.empty()) continue;
    const auto before = archive.content_of(to_text(difference.before));
    auto after =
        os::read_file(os::resolve(options_.folder, difference.file), project::kLargestCode);
    if (!before || !after) continue;
    for (const std::string& secret : secrets) after = replace_all(*after, secret, "***");
    difference.diff = diff_lines(*before, *after);
  }
}

void FrozenProject::add_to(pool::Pools::Options& options, const Notify& notify) const {
  options.paths = {loaded_.paths.folder, options_.folder};
  const auto& templates = loaded_.sweep.command.templates();
  for (const auto& [script, digest] : digest_scripts(loaded_)) {
    if (!script.starts_with('/') &&
        std::ranges::count(templates, script, &config::Command::TemplateFile::source) == 0)
      options.paths.scripts.push_back({script, to_text(digest)});
  }
  if (!snapshot_) return;
  project::SyncRules common{
      .include = {}, .exclude = {}, .from_start = !is_private(), .omitted = options_.omitted};
  for (const std::string& file : loaded_.definition_files) {
    if (sets_a_secret(os::read_file(file).value_or(""))) common.omitted.insert(file);
  }
  const bool syncs = std::ranges::any_of(options.engines, &EngineSettings::sync);
  if (syncs && !os::is_folder(options_.folder))
    throw InputError("there is no folder " + quote(options_.folder) + " to sync");
  if (syncs && options_.folder == loaded_.paths.folder)
    throw InputError("'sync' cannot copy " + quote(options_.folder) +
                     ", as it is also the sweep directory");
  // Trials write into a copy in which they run or which has their shared paths, so that kind is
  // never removed.
  const std::string kind =
      is_private() && loaded_.sweep.command.shared().empty() ? "copy-" : "work-";
  plan_syncs(*snapshot_, common,
             kind + pool::token_of(os::host_name() + ":" + loaded_.paths.folder), options, notify);
}

// A short value could be any word of a program. So it counts only in quotes, and only if it is the
// sweep's own.
std::vector<std::string> FrozenProject::secret_values() const {
  const config::Command& command = loaded_.sweep.command;
  const Table no_params;
  const auto bindings = loaded_.sweep.bindings(no_params, {}, loaded_.paths.folder, "");
  const auto is_short = [](const std::string& one) { return one.size() < SecretMask::kShortest; };
  std::vector<std::string> values = find_secrets(os::all_variables());
  std::erase_if(values, is_short);
  for (const std::string& own : find_secrets(command.variables(bindings), command.argv(bindings))) {
    if (is_short(own)) {
      values.insert(values.end(), {fmt::format("\"{}\"", own), fmt::format("'{}'", own)});
    } else {
      values.push_back(own);
    }
  }
  return values;
}

void FrozenProject::save(driver::Start& start) const {
  if (!snapshot_ || !is_private()) return;
  const project::Snapshot& snapshot = *snapshot_;
  const project::Layout& layout = snapshot.layout;
  std::vector<store::SourceFile> files;
  for (const Item& item : layout.items) {
    if (!item.is_source) continue;
    files.push_back(
        {project::from_start(layout, item.path), item.permissions, item.digest, item.target});
    start.source.emplace(files.back().path, item.digest);
  }
  const std::vector<std::string> secrets = secret_values();
  store::store_code(loaded_.paths, layout.version, files, [&](const store::SourceFile& file) {
    const std::string_view content =
        snapshot.content_of(*project::find_item(layout, project::from_top(layout, file.path)));
    return holds_a_secret(file, content, secrets) ? std::nullopt : std::optional(content);
  });
  const std::string& directory = loaded_.paths.folder;
  const std::string path = project::work_folder(directory) + "/snapshot-" + os::unique_token();
  try {
    start.project = {path, project::make_trees_folder(directory), loaded_.sweep.command.shared()};
    project::save_snapshot(layout, snapshot.contents, path);
  } catch (const SystemError& error) {
    throw StoreError(error.what());
  }
}

}  // namespace winnow::run
