// code.db holds the source files of each version of the code, and each content only once. It is
// apart from sweep.db, so that results can be passed on without the code. All throw StoreError.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/sweep_paths.h"

namespace winnow::store {

class Database;

struct SourceFile {
  std::string path;  // The path starts at the trials' working folder.
  std::int64_t permissions = 0;
  std::string digest;  // A link has a target instead.
  std::string target;
};

/// Returns nothing for a content that must not be stored.
using ContentToStore = std::function<std::optional<std::string_view>(const SourceFile&)>;

/// Does nothing if the version is there. Only the sweep's driver may call this.
void store_code(const SweepPaths& paths, const std::string& version,
                std::span<const SourceFile> files, const ContentToStore& content_of);

class CodeArchive {
 public:
  /// A missing archive is an empty one.
  explicit CodeArchive(const SweepPaths& paths);
  ~CodeArchive();
  CodeArchive(const CodeArchive&) = delete;
  CodeArchive& operator=(const CodeArchive&) = delete;

  std::optional<std::vector<SourceFile>> files_of(const std::string& version);
  std::optional<std::string> content_of(const std::string& digest);

 private:
  std::string path_;
  std::unique_ptr<Database> database_;
};

}  // namespace winnow::store
