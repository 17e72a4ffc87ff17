// Reads the numbers out of one record of an event file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::tensorboard {

struct Scalar {
  std::string tag;
  std::int64_t step = 0;
  double value = 0;  // A 32-bit float gives the shortest decimal that stands for it.
};

/// Takes simple values, as PyTorch writes them, and tensors of one number, as TensorFlow does.
/// Returns nothing if the record is not an event.
std::optional<std::vector<Scalar>> read_scalars(std::string_view record);

}  // namespace winnow::tensorboard
