// Sets sweeps side by side, for `winnow compare` and for a report of several.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/reader.h"

namespace winnow::html {

/// Returns the object that `winnow compare --json` lists for a sweep. Throws StoreError.
Table summarize_sweep(store::Reader& reader);

struct Comparison {
  /// Each row has a label, and a cell for each sweep. The first has their names.
  std::vector<std::vector<std::string>> rows;
  std::string verdict;
};

Comparison compare_sweeps(const List& summaries);

}  // namespace winnow::html
