#include "tensorboard/records.h"

#include <bit>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <cstdint>

namespace winnow::tensorboard {
namespace {

constexpr std::size_t kLengthSize = 8;
constexpr std::size_t kChecksumSize = 4;
constexpr std::size_t kHeaderSize = kLengthSize + kChecksumSize;

// This is CRC-32C, masked as TensorFlow does it.
std::uint32_t checksum_of(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xA282EAD8U;
}

template <class Integer>
Integer load(std::string_view bytes) {
  Integer number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return boost::endian::little_to_native(number);
}

template <class Integer>
std::string bytes_of(Integer number) {
  boost::endian::native_to_little_inplace(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Returns whether the first `size` bytes are followed by their checksum.
bool is_intact(std::string_view bytes, std::size_t size) {
  return checksum_of(bytes.substr(0, size)) == load<std::uint32_t>(bytes.substr(size));
}

}  // namespace

void append_record(std::string_view content, std::string& file) {
  const std::string length = bytes_of(std::uint64_t{content.size()});
  file.append(length).append(bytes_of(checksum_of(length)));
  file.append(content).append(bytes_of(checksum_of(content)));
}

bool RecordReader::read_some(const ReadAt& read_at, Bytes file_size, const Visit& visit) {
  if (is_damaged_ || offset_ >= file_size) return false;
  const Bytes start = offset_;
  std::string chunk = read_at(offset_, std::min(kMiB, file_size - offset_));
  for (std::string_view rest = chunk; rest.size() >= kHeaderSize;) {
    is_damaged_ = !is_intact(rest, kLengthSize);
    const auto length = load<std::uint64_t>(rest);
    if (is_damaged_ || length > static_cast<std::uint64_t>(file_size)) break;
    const std::size_t whole = kHeaderSize + length + kChecksumSize;
    if (static_cast<Bytes>(whole) > file_size - offset_) break;
    if (static_cast<Bytes>(length) > kLargestRecord) {
      offset_ += static_cast<Bytes>(whole);
      break;
    }
    if (whole > rest.size() && offset_ == start)
      rest = chunk = read_at(offset_, static_cast<Bytes>(whole));
    if (whole > rest.size()) break;
    is_damaged_ = !is_intact(rest.substr(kHeaderSize), length);
    if (is_damaged_) break;
    visit(rest.substr(kHeaderSize, length), offset_);
    offset_ += static_cast<Bytes>(whole);
    rest.remove_prefix(whole);
  }
  return offset_ > start;
}

}  // namespace winnow::tensorboard
