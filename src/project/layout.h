// Finds items in a layout, and translates between its paths and those that users know.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/project_files.h"
#include "protocol/layout.h"

namespace winnow::project {

using protocol::Item;
using protocol::Layout;

/// Adds a name to a path, either of which may be empty.
std::string below(std::string_view folder, std::string_view name);
/// Returns "" for a bare name.
std::string folder_of(std::string_view path);
/// Holds for the folder itself too. Every path is within "".
bool is_within(std::string_view path, std::string_view folder);
/// Returns what leads from the folder to a path within it.
std::string within(std::string_view path, std::string_view folder);

/// Puts each folder right before what it holds.
void sort_items(Layout& layout);
const Item* find_item(const Layout& layout, std::string_view path);

/// Returns the path as a trial would write it, such as "../lib/model.py".
std::string from_start(const Layout& layout, std::string_view path);
/// Reverses `from_start`.
std::string from_top(const Layout& layout, std::string_view path);

/// A linked folder of up to this many entries can be replaced by a link for each.
inline constexpr std::int64_t kMostExpanded = 50'000;

/// Leaves out what trials have written into the project itself, and replaces the link to a folder
/// in which they wrote by a folder of links.
Layout without_overwritten(Layout layout, std::span<const Overwrite> overwrites);

}  // namespace winnow::project
