#include "studies/json_lines.h"

#include <fmt/core.h>

#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "os/disk.h"
#include "os/files.h"

namespace winnow::studies {
namespace {

constexpr std::size_t kLongestLine = 4 * kMiB;

}  // namespace

NextBytes bytes_of_file(const std::string& path) {
  const auto file = std::make_shared<os::Fd>(os::open_to_read(path));
  if (!*file) throw InputError("it cannot be read: " + os::error_text(errno));
  return [file, offset = Bytes{0}]() mutable {
    std::string piece = os::read_at(*file, offset, 256 * kKiB);
    offset += std::ssize(piece);
    return piece;
  };
}

void for_each_object(const NextBytes& next_bytes, const std::function<void(const Value&)>& visit) {
  std::size_t number = 0;
  std::optional<std::size_t> bad_line;
  const auto read_line = [&](std::string_view line) {
    ++number;
    if (trim(line).empty()) return;
    if (bad_line)
      throw InputError(fmt::format("line {} is damaged: it is no JSON object", *bad_line));
    const Value object = parse_json(line).value_or(Value());
    if (object.get<Table>() == nullptr) bad_line = number;
    try {
      if (!bad_line) visit(object);
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", number, error.what()));
    }
  };
  std::string rest;
  for (std::string piece = next_bytes(); !piece.empty(); piece = next_bytes()) {
    rest += piece;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = rest.find('\n', start)) != std::string::npos; start = end + 1)
      read_line(std::string_view(rest).substr(start, end - start));
    rest.erase(0, start);
    if (rest.size() > kLongestLine)
      throw InputError(
          fmt::format("line {} is longer than {}", number + 1, format_size(kLongestLine)));
  }
  read_line(rest);
}

}  // namespace winnow::studies
