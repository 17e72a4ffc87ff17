#include "terminal/terminal_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "os/host.h"

namespace winnow::terminal {
namespace {

constexpr auto kCodes =
    std::to_array<std::string_view>({"", "\x1b[1m", "\x1b[2m", "\x1b[32m", "\x1b[31m", "\x1b[33m"});
constexpr std::size_t kWidestCell = 20;  // The last column may be wider.

std::string_view first_character(std::string_view text) {
  return text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
}

}  // namespace

std::string TerminalText::in_locale(const std::string& text) const {
  if (terminal_.unicode) return text;
  std::string ascii;
  for (std::string_view rest = text; !rest.empty();) {
    ascii += static_cast<unsigned char>(rest[0]) < 0x80 ? rest[0] : '?';
    rest.remove_prefix(first_character(rest).size());
  }
  return ascii;
}

std::size_t TerminalText::width_of(const std::string& text) const {
  return os::display_width(in_locale(text));
}

std::string TerminalText::cut(const std::string& text, std::size_t most) const {
  std::string shown = in_locale(text);
  if (os::display_width(shown) <= most) return shown;
  if (most == 0) return "";
  std::size_t end = 0;
  for (std::size_t used = 0; end < shown.size();) {
    const std::string character(first_character(std::string_view(shown).substr(end)));
    used += os::display_width(character);
    if (used >= most) break;
    end += character.size();
  }
  return shown.substr(0, end) + (terminal_.unicode ? "…" : "~");
}

std::string TerminalText::line(const Spans& spans) const {
  std::string out;
  std::size_t left = width();
  for (const auto& [text, style] : spans) {
    const std::string shown = cut(text, left);
    left -= std::min(left, width_of(text));
    if (terminal_.color && style != Style::kPlain && !shown.empty()) {
      out.append(kCodes.at(static_cast<std::size_t>(style))).append(shown).append("\x1b[0m");
    } else {
      out += shown;
    }
  }
  return out;
}

std::vector<std::string> TerminalText::table(std::span<const Spans> rows) const {
  std::vector<Spans> lines(rows.size());
  for (std::size_t column = 0; column < rows[0].size(); ++column) {
    const auto is_empty = [&](const Spans& row) { return row[column].text.empty(); };
    if (std::ranges::all_of(rows.subspan(1), is_empty)) continue;
    const bool is_last = column + 1 == rows[0].size();
    std::size_t widest = 0;
    for (const Spans& row : rows) widest = std::max(widest, width_of(row[column].text));
    widest = std::min(widest, is_last ? width() : kWidestCell);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string text = cut(rows[i][column].text, widest);
      lines[i].push_back({text, rows[i][column].style});
      if (!is_last)
        lines[i].push_back({std::string(widest + 2 - std::min(widest, width_of(text)), ' ')});
    }
  }
  std::vector<std::string> drawn;
  for (const Spans& spans : lines) drawn.push_back(line(spans));
  return drawn;
}

Spans TerminalText::bar(double share, std::size_t length) const {
  const auto full = static_cast<std::size_t>(
      std::round(std::clamp(share, 0.0, 1.0) * static_cast<double>(length)));
  const std::size_t rest = length - full;
  return {
      {terminal_.unicode ? fmt::format("{:█<{}}", "", full) : std::string(full, '#'), Style::kGood},
      {terminal_.unicode ? fmt::format("{:░<{}}", "", rest) : std::string(rest, '.'),
       Style::kFaint}};
}

std::string TerminalText::sparkline(std::span<const double> values) const {
  constexpr auto kBlocks =
      std::to_array<std::string_view>({"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
  constexpr std::string_view kSigns = "_.,-~=*^";
  const auto [low, high] = std::ranges::minmax(values);
  std::string text;
  for (const double value : values) {
    const double share = low < high ? ((value / 2) - (low / 2)) / ((high / 2) - (low / 2)) : 0.5;
    const auto level = static_cast<std::size_t>(std::round(share * 7));
    text += terminal_.unicode ? kBlocks.at(level) : kSigns.substr(level, 1);
  }
  return text;
}

}  // namespace winnow::terminal
