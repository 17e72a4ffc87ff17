#include "config/param_spec.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  const config::DocumentNode definition = config::read_param_spec(input, "-p");
  ensure(!definition.children.empty(), "a parameter has a value or a range");
}
