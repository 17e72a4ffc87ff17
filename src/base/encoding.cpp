#include "base/encoding.h"

#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "base/text.h"

namespace winnow {
namespace {

namespace conv = boost::locale::conv;

// A static program cannot load iconv's modules, so Boost converts. Damaged input is returned as it
// is, and its byte order mark then fails any check for UTF-8.
std::string from_utf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) return std::string(bytes);
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (units[0] != u'\uFEFF') {
    for (char16_t& unit : units) boost::endian::endian_reverse_inplace(unit);
  }
  try {
    return conv::utf_to_utf<char>(units.substr(1), conv::stop);
  } catch (const conv::conversion_error&) {
    return std::string(bytes);
  }
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::string text = is_utf16 ? from_utf16(bytes) : std::string(bytes);
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace winnow
