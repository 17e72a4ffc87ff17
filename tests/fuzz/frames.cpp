#include "protocol/codec.h"
#include "target.h"

namespace winnow {
namespace {

template <class Message>
std::string recode(std::string_view bytes) {
  protocol::Decoder<Message> decoder;
  decoder.feed(bytes);
  std::string again;
  try {
    while (const auto message = decoder.next()) protocol::encode(*message, again);
  } catch (const protocol::BadFrame&) {
    return again;
  }
  return again;
}

template <class Message>
void check(std::string_view bytes) {
  const std::string once = recode<Message>(bytes);
  ensure(recode<Message>(once) == once, "a message survives the trip");
}

}  // namespace

void fuzz(std::string_view input) {
  // Also behind its right length, which mutations would seldom hit.
  const std::string_view body = input.substr(0, 255);
  const std::string framed = std::string{static_cast<char>(body.size()), 0, 0, 0}.append(body);
  for (const std::string_view bytes : {input, std::string_view(framed)}) {
    check<protocol::ToAgent>(bytes);
    check<protocol::ToDriver>(bytes);
    check<protocol::ToKeeper>(bytes);
    check<protocol::FromKeeper>(bytes);
  }
}

}  // namespace winnow
