#include "driver/project_use.h"

#include <algorithm>

#include "base/text.h"

namespace winnow::driver {
namespace {

using Origin = FileRead::Origin;

bool lies_in(const std::string& path, const Overwrite& overwrite) {
  return (path + "/").starts_with(overwrite.path + "/");
}

}  // namespace

ProjectUse::ProjectUse(const ResumeState& resume_state, SourceDigests source, WriteBatch& batch)
    : source_(std::move(source)), batch_(batch), overwrites_(resume_state.overwrites) {
  for (const FileRead& read : resume_state.reads) {
    if (read.origin != Origin::kAccepted) read_.emplace(read.path, read.digest);
  }
}

ProjectUse::Findings ProjectUse::on_end(const Fleet::Member& node, protocol::Ended& ended) {
  Findings findings;
  for (const Overwrite& overwrite : ended.overwrites) add(overwrite, findings);
  const std::string& name = node.offer.name;
  for (const FileRead& read : ended.reads) {
    if (add(node.folders, read) || !differing_.emplace(name, read.path).second) continue;
    findings.problem = {ExitStatus::Cause::kOtherCode, 0, read.path, {{name, ""}}};
  }
  if (const auto file = differing_.find(name); file != differing_.end())
    ended.why_void = "read another " + quote(file->second) + " than earlier trials did";
  return findings;
}

void ProjectUse::check_adopted(const Fleet::Member& node, protocol::Ended& ended) const {
  if (!node.folders.code_version.empty()) return;  // The node has code of its own.
  const auto changed = std::ranges::find_if(ended.reads, [&](const FileRead& read) {
    const auto today = source_.find(read.path);
    return today != source_.end() && today->second != read.digest;
  });
  if (changed == ended.reads.end()) return;
  ended.why_void = "read " + quote(changed->path) + ", which has changed since it started";
  ended.reads.clear();
}

void ProjectUse::add(const Overwrite& overwrite, Findings& findings) {
  if (overwrite.is_too_large) {
    findings.problem = {ExitStatus::Cause::kWritesIntoData, 0, overwrite.path};
    return;
  }
  const auto known = std::ranges::find(overwrites_, overwrite.path, &Overwrite::path);
  if (known != overwrites_.end()) {
    const bool is_first_write = known->is_before_write && !overwrite.is_before_write;
    if (!is_first_write && (!known->is_averted() || overwrite.is_averted())) return;
    overwrites_.erase(known);
  }
  overwrites_.push_back(overwrite);
  if (!overwrite.is_before_write) findings.overwritten.push_back(overwrite.path);
  std::erase_if(read_, [&](const auto& read) { return lies_in(read.first, overwrite); });
  batch_.add(overwrite);
}

bool ProjectUse::add(const protocol::Ready& node, FileRead read) {
  const auto holds_it = [&](const Overwrite& overwrite) { return lies_in(read.path, overwrite); };
  if (std::ranges::any_of(overwrites_, holds_it)) return true;
  read.origin = Origin::kDriver;
  if (node.has_own_snapshot) {
    // What only a node has, such as the output of its setup, may well differ between nodes.
    const auto ours = source_.find(read.path);
    if (ours == source_.end() && (node.code_version.empty() || !read.path.ends_with(".py")))
      return true;
    if (ours == source_.end() || ours->second != read.digest) read.origin = Origin::kNode;
  }
  const auto [known, is_new] = read_.try_emplace(read.path, read.digest);
  if (known->second == read.digest) {
    if (is_new) batch_.add(std::move(read));
    return true;
  }
  // The next run then compares the old content with its own, and asks what to do with the results.
  batch_.add(FileRead{known->first, known->second});
  return false;
}

}  // namespace winnow::driver
