// Encodes messages as bytes. A frame is a 32-bit length, the message's position in its variant,
// then its fields. Numbers are little-endian and 64 bits wide; text and lists start with their
// length.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "protocol/keeper_messages.h"
#include "protocol/layout.h"
#include "protocol/messages.h"

namespace winnow::protocol {

inline constexpr std::size_t kLargestFrame = 64 * kMiB;

/// The peer does not speak this protocol. The stream is of no further use.
struct BadFrame : SystemError {
  BadFrame() : SystemError("an agent and its driver do not understand each other") {}
};

/// Appends one frame to `out`. `Message` is a Layout, or one of the variants of messages.
template <class Message>
void encode(const Message& message, std::string& out);

/// Reassembles frames from a stream that arrives in pieces of any size.
template <class Message>
class Decoder {
 public:
  void feed(std::string_view bytes);
  /// Returns the next whole message, if there is one. Throws BadFrame.
  std::optional<Message> next();
  [[nodiscard]] std::string_view unread() const {
    return std::string_view(buffer_).substr(consumed_);
  }

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace winnow::protocol
