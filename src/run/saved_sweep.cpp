#include "run/saved_sweep.h"

#include <filesystem>

#include "base/secrets.h"
#include "base/text.h"
#include "config/params.h"
#include "os/capture.h"
#include "os/files.h"
#include "store/reader.h"

namespace winnow::run {
namespace {

using config::DocumentNode;

Value to_value(const DocumentNode& node) {
  if (node.is_scalar()) return List{node.key, node.scalar, node.as_written};
  List children;
  for (const DocumentNode& child : node.children) children.push_back(to_value(child));
  return List{node.key, std::move(children), static_cast<int>(node.kind)};
}

DocumentNode from_value(const Value& value, const std::string& origin) {
  const List& parts = value.or_empty<List>();
  if (parts.size() != 3)
    throw StoreError("the database is damaged: a run's definition is not whole");
  DocumentNode node{
      .kind = DocumentNode::Kind::kScalar, .origin = origin, .key = to_text(parts[0])};
  if (const auto* kind = parts[2].get<std::int64_t>()) {
    node.kind = static_cast<DocumentNode::Kind>(*kind);
    for (const Value& child : parts[1].or_empty<List>())
      node.children.push_back(from_value(child, origin));
  } else {
    node.scalar = parts[1];
    node.as_written = to_text(parts[2]);
  }
  return node;
}

std::optional<std::string> git_commit(const std::string& folder) {
  std::filesystem::path above = folder;
  while (!os::exists(above / ".git")) {
    if (above == above.parent_path()) return std::nullopt;
    above = above.parent_path();
  }
  const os::Captured answer =
      os::capture({"git", "rev-parse", "--verify", "-q", "HEAD"}, 1, folder);
  return answer.failure.empty() ? std::optional(std::string(trim(answer.output))) : std::nullopt;
}

Value save_sweep(const LoadedSweep& loaded) {
  DocumentNode document = loaded.sweep.stored_document();
  const Value hidden = hide_secrets_in(document.plain());
  for (const auto& [name, value] : hidden["env"].or_empty<Table>())
    document.set({"env", name}, config::scalar_node(value, ""));
  if (canonical(document.plain()) != canonical(hidden)) return {};
  List files;
  for (const std::string& file : loaded.definition_files)
    files.emplace_back(std::filesystem::path(file).lexically_relative(loaded.base_folder).string());
  return Table{{"document", to_value(document)}, {"files", std::move(files)}};
}

Value read_saved(store::Reader& reader, const std::string& advice) {
  Value saved = reader.saved_sweep();
  if (!saved.is_null()) return saved;
  throw InputError(
      "this sweep's definition was not saved, as it holds a secret or an older winnow ran it; " +
      advice);
}

}  // namespace

store::Invocation invocation_of(const LoadedSweep& loaded, Seconds started_at) {
  return {started_at, WINNOW_VERSION, git_commit(loaded.base_folder),
          loaded.sweep.stored_document().plain(), save_sweep(loaded)};
}

space::Space load_saved_space(const store::SweepLock& lock) {
  store::Reader reader(lock);
  const DocumentNode document =
      from_value(read_saved(reader, "add to it while it runs")["document"], "the last run");
  std::vector<std::string> warnings;
  return config::read_space(document, warnings);
}

LoadedSweep load_saved(const store::SweepPaths& paths, const Source& source) {
  store::Reader reader(paths);
  const Value saved = read_saved(reader, "repeat its winnow run command with --confirm");
  const store::RunMetadata metadata = reader.overview().metadata;
  config::LoadContext context = load_context_of({});
  context.default_name = metadata.name;
  context.base_folder = metadata.folder;
  // The project may have moved together with its sweep directory.
  if (folder_of(metadata.directory) == metadata.folder && !os::exists(metadata.directory))
    context.base_folder = folder_of(paths.folder);
  DocumentNode document =
      from_value(saved["document"], "the last run of " + os::shown(paths.folder));
  apply_source(source, document);
  LoadedSweep loaded{config::read_sweep(std::move(document), context), paths, context.base_folder};
  find_templates(source.pool_file ? pool_folder_of(source) : context.base_folder,
                 loaded.sweep.pools);
  for (const Value& file : saved["files"].or_empty<List>())
    loaded.definition_files.push_back(os::resolve(loaded.base_folder, to_text(file)));
  return loaded;
}

}  // namespace winnow::run
