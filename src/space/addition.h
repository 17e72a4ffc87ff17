// A configuration that the user adds may lie outside the ranges. It still counts as in the space,
// until an edit changes the parameters or takes away one of its values that was in range.
#pragma once

#include "space/space.h"

namespace winnow::space {

struct Addition {
  Configuration params;
  List outside;  // The values of these names are not among those of their parameters.
};

/// Returns the names whose values the space would never choose.
List names_outside(const Space& space, const Configuration& params);
/// Returns the parameters that the configuration should have, but does not.
std::vector<std::string> names_lacking(const Space& space, const Configuration& params);
bool still_admits(const Space& space, const Configuration& params, const List& outside);

}  // namespace winnow::space
