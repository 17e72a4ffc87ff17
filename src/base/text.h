// Splits and joins plain text, and makes users' text safe to show or to paste into a shell.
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
/// Changes ASCII letters only, as SQLite compares names.
std::string lowercase(std::string_view text);
/// Returns at least one part. The parts point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
/// Returns whether `c` is an ASCII letter, digit or underscore.
inline bool is_word_char(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Returns whether `word`, in any letter case, is one of `words`, which must be in lower case.
inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) {
    return std::ranges::equal(word, other, [](char a, char b) { return (a | ' ') == b; });
  });
}

/// Returns the length of the well-formed UTF-8 character at the front of `text`, or 0.
std::size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

/// Removes terminal escape sequences, such as colour codes.
std::string strip_escapes(std::string_view text);
/// Returns one line that is safe for a terminal: controls and stray bytes become `\n` or `\x1b`.
std::string printable(std::string_view text);
/// Prepares text for a message: printable, in single quotes, and shortened if it is long.
std::string quote(std::string_view text);

/// Returns whether a shell takes each character of `text` literally, inside any quotes or none.
bool is_shell_safe(std::string_view text);
std::string shell_quote(std::string_view word);
/// Returns a line that a POSIX shell splits back into `words`.
std::string shell_join(std::span<const std::string> words);

/// Joins the last few lines of another program's error output into one that is safe to print.
std::string stderr_summary(std::string_view output);

/// Returns text such as "19,440".
std::string format_count(std::int64_t count);
/// Returns text such as "1 trial" or "19,440 trials".
std::string count_of(std::int64_t count, std::string_view noun);
/// Returns "; did you mean 'gpus'?" for the nearest of `known`, or nothing when none is near.
std::string suggest(std::string_view given, std::span<const std::string> known);

}  // namespace winnow
