#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <numeric>
#include <utility>

#include "base/prefix.h"

namespace winnow {
namespace {

unsigned byte_at(std::string_view text, std::size_t i) {
  return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
}

// Returns the length of the ECMA-48 sequence that starts with the ESC at the front of `text`.
std::size_t escape_length(std::string_view text) {
  std::size_t i = 2;
  if (byte_at(text, 1) == '[') {
    while (byte_at(text, i) >= 0x20 && byte_at(text, i) < 0x40) ++i;
    ++i;
  } else if (byte_at(text, 1) == ']') {  // A string runs up to BEL or ESC-backslash.
    i = std::min(text.find_first_of("\a\x1b", 2), text.size());
    i += byte_at(text, i) == '\a' ? 1U : 2U;
  } else if (byte_at(text, 1) == '(') {
    ++i;
  }
  return std::min(i, text.size());
}

// Swapping two neighbours counts as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, last[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::size_t utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  return utf::is_valid_codepoint(code) ? static_cast<std::size_t>(end - text.begin()) : 0;
}

bool is_utf8(std::string_view text) {
  while (const std::size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

std::string strip_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find('\x1b'); at != std::string_view::npos; at = text.find('\x1b')) {
    plain += text.substr(0, at);
    text.remove_prefix(at + escape_length(text.substr(at)));
  }
  return plain.append(text);
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const unsigned lead = byte_at(text, 0);
    const bool control = lead < 0x20 || lead == 0x7F || (lead == 0xC2 && byte_at(text, 1) < 0xA0);
    const std::size_t length = control ? 0 : utf8_length(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else if (lead == '\n') {
      shown += "\\n";
    } else if (lead == '\t') {
      shown += "\\t";
    } else {
      shown += fmt::format("\\x{:02x}", lead);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string quote(std::string_view text) {
  const std::string_view kept = utf8_prefix(text, 200);
  return fmt::format("'{}{}'", printable(kept), kept.size() < text.size() ? "..." : "");
}

bool is_shell_safe(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_word_char(c) || std::string_view("-+.,:/=@%").find(c) != std::string_view::npos;
  });
}

std::string shell_quote(std::string_view word) {
  if (is_shell_safe(word)) return std::string(word);
  return fmt::format("'{}'", replace_all(word, "'", R"('\'')"));
}

std::string shell_join(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3 && is_digit(digits[end - 4]); end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return digits;
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string suggest(std::string_view given, std::span<const std::string> known) {
  constexpr std::size_t kMaxLength = 200;
  if (given.size() > kMaxLength) return "";
  const std::string wanted = lowercase(given);
  std::string hint;
  std::size_t nearest = kMaxLength;
  for (const std::string& name : known) {
    const std::string other = lowercase(name);
    const std::size_t distance = edit_distance(wanted, other);
    const std::size_t length = std::max(name.size(), given.size());
    const bool is_cut_short =
        2 * distance <= length && (other.starts_with(wanted) || wanted.starts_with(other));
    const bool is_mistyped = distance <= std::max<std::size_t>(1, length / 3) && distance < length;
    if (distance < nearest && (is_cut_short || is_mistyped)) {
      nearest = distance;
      hint = fmt::format("; did you mean {}?", quote(name));
    }
  }
  return hint;
}

std::string stderr_summary(std::string_view output) {
  constexpr std::size_t kMaxLines = 3;
  constexpr std::size_t kMaxLineLength = 400;
  const std::string plain = strip_escapes(output);
  std::vector<std::string> lines;
  for (const std::string_view line : split(plain, '\n')) {
    std::string shown = printable(utf8_prefix(trim(line), kMaxLineLength));
    if (shown.ends_with('.')) shown.pop_back();  // More text follows on the same line.
    if (!shown.empty() && std::ranges::count(lines, shown) == 0) lines.push_back(std::move(shown));
  }
  return join(std::span(lines).last(std::min(lines.size(), kMaxLines)), "; ");
}

}  // namespace winnow
