#include "metrics/file.h"
#include "metrics/reader.h"
#include "protocol/codec.h"
#include "target.h"

namespace winnow {
namespace {

std::string read_in_two(std::string_view output, std::size_t cut) {
  metrics::Reader reader({}, {.names = {"loss", "val loss", "x"}, .step = "epoch"});
  reader.feed(0, output.substr(0, cut));
  reader.feed(0, output.substr(cut));
  reader.finish();
  std::string bytes;
  for (const metrics::Reader::Message& message : reader.take_messages())
    std::visit([&](const auto& one) { protocol::encode<protocol::ToDriver>(one, bytes); }, message);
  return bytes;
}

}  // namespace

void fuzz(std::string_view input) {
  ensure(read_in_two(input, 0) == read_in_two(input, input.size() / 2),
         "it does not matter where output is cut");
  for (const std::string& name : metrics::names_in(input))
    ensure(metrics::is_valid_name(name), "a name is fit");
  for (const protocol::Reading& reading :
       metrics::parse_file(input, {.step = "epoch", .objectives = {"loss"}}).readings) {
    ensure(metrics::is_valid_name(reading.name), "a name is fit");
  }
}

}  // namespace winnow
