// Plain text: cutting it up, and making users' text safe to show or to paste into a shell.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {

std::string_view trim(std::string_view text);
/// ASCII letters only, as SQLite compares names.
std::string lowercase(std::string_view text);
/// Always at least one part. The parts point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
/// An ASCII letter, digit or underscore.
inline bool is_word_char(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Whether the word is one of these, whatever its letter case. They must be in lower case.
inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) {
    return std::ranges::equal(word, other, [](char a, char b) { return (a | ' ') == b; });
  });
}

/// The length of the well-formed UTF-8 character at the front of `text`, or 0.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

/// `text` without terminal escape sequences, such as colour codes.
std::string strip_escapes(std::string_view text);
/// One line that a terminal only displays: controls and stray bytes become `\n` or `\x1b`.
std::string printable(std::string_view text);
/// For messages: printable, in single quotes, shortened if long.
std::string quote(std::string_view text);

/// Whether a shell takes each character of `text` literally, inside any quotes or none.
bool is_shell_safe(std::string_view text);
std::string shell_quote(std::string_view word);
/// A line that a POSIX shell splits back into `words`.
std::string shell_join(std::span<const std::string> words);

/// The last few lines of another program's complaint, as one that is safe to print.
std::string last_words(std::string_view output);

/// "19,440".
std::string format_count(std::int64_t count);
/// "1 trial", "19,440 trials".
std::string count_of(std::int64_t count, std::string_view noun);
/// "; did you mean 'gpus'?" for the nearest of `known`, or nothing when none is near.
std::string suggest(std::string_view given, std::span<const std::string> known);

}  // namespace winnow
