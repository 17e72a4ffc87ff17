// `winnow apply` and `winnow add` reach a driver through files, as `winnow stop` does. A request is
// TOKEN.edit, which whoever removes it first has taken, and its answer is TOKEN.answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/value.h"
#include "store/sweep_paths.h"

namespace winnow::store {

struct EditRequest {
  std::string token;
  Value content;  // It is null if it could not be read.
};

struct EditAnswer {
  int exit_code = 0;
  std::string text;
};

/// Returns the request's token, or nothing if the driver has just ended. Throws StoreError.
std::optional<std::string> post_edit(const SweepPaths& paths, const Value& content);
/// Returns false if the driver has taken the request.
bool withdraw_edit(const SweepPaths& paths, const std::string& token);
std::optional<EditAnswer> take_answer(const SweepPaths& paths, const std::string& token);

/// Returns them in the order in which they were posted.
std::vector<EditRequest> take_edits(const SweepPaths& paths);
void post_answer(const SweepPaths& paths, const std::string& token, const EditAnswer& answer);

}  // namespace winnow::store
