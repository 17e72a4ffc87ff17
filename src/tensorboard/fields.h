// These are the numbers of the fields in TensorBoard's messages, from its files event.proto,
// summary.proto, tensor.proto and types.proto.
#pragma once

#include <cstdint>

namespace winnow::tensorboard {

namespace event {
inline constexpr std::uint32_t kWallTime = 1;
inline constexpr std::uint32_t kStep = 2;
inline constexpr std::uint32_t kFileVersion = 3;
inline constexpr std::uint32_t kSummary = 5;
}  // namespace event

namespace summary {
inline constexpr std::uint32_t kValue = 1;
}  // namespace summary

namespace value {
inline constexpr std::uint32_t kTag = 1;
inline constexpr std::uint32_t kSimple = 2;
inline constexpr std::uint32_t kTensor = 8;
inline constexpr std::uint32_t kMetadata = 9;
}  // namespace value

namespace tensor {
inline constexpr std::uint32_t kType = 1;
inline constexpr std::uint32_t kShape = 2;
inline constexpr std::uint32_t kContent = 4;  // The list of floats lies between this and the next.
inline constexpr std::uint32_t kDoubles = 6;
inline constexpr std::uint32_t kInt32s = 7;
inline constexpr std::uint32_t kInt64s = 10;
// These are values of the field kType.
inline constexpr std::int32_t kFloat = 1;
inline constexpr std::int32_t kDouble = 2;
inline constexpr std::int32_t kInt32 = 3;
inline constexpr std::int32_t kInt64 = 9;
}  // namespace tensor

}  // namespace winnow::tensorboard
