#include "base/encoding.h"

#include <locale>

#include "base/text.h"

namespace winnow {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? i + 1 : i]);
    units += static_cast<char16_t>((high * 256) + low);
  }
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  std::u8string text(units.size() * 3, 0);
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  std::use_facet<Converter>(std::locale::classic())
      .out(state, units.data(), units.data() + units.size(), read, text.data(),
           text.data() + text.size(), written);
  const bool whole = read == units.data() + units.size() && bytes.size() % 2 == 0;
  return std::string(text.data(), written) + (whole ? "" : "\xFF");
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string text;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = from_utf16(bytes.substr(2), bytes[0] == '\xFE');
  } else {
    text = bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace winnow
