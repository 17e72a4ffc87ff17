// TerminalText builds lines that suit one terminal's width, character set and use of colour.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "os/terminal.h"

namespace winnow::terminal {

enum class Style : std::uint8_t { kPlain, kBold, kFaint, kGood, kBad, kNote };

struct Span {
  std::string text;  // The text must be printable.
  Style style = Style::kPlain;
};
using Spans = std::vector<Span>;

class TerminalText {
 public:
  explicit TerminalText(os::Terminal terminal) : terminal_(terminal) {}

  [[nodiscard]] std::size_t width() const { return terminal_.columns - 1; }
  [[nodiscard]] std::size_t width_of(const std::string& text) const;
  /// Shortens the text to `most` columns, and marks it if it was cut.
  [[nodiscard]] std::string cut(const std::string& text, std::size_t most) const;

  [[nodiscard]] std::string line(const Spans& spans) const;
  /// Lines cells up under the first row, the header. A column that is empty below it is left out.
  [[nodiscard]] std::vector<std::string> table(std::span<const Spans> rows) const;
  [[nodiscard]] Spans bar(double share, std::size_t length) const;
  [[nodiscard]] std::string sparkline(std::span<const double> values) const;

 private:
  [[nodiscard]] std::string in_locale(const std::string& text) const;

  os::Terminal terminal_;
};

}  // namespace winnow::terminal
