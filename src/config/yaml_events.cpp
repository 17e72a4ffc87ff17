#include "config/yaml_events.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "config/toml.h"

namespace winnow::config {
namespace {

// The library reads ahead to the end of whatever brackets it is in, and keeps all that it finds.
constexpr std::ptrdiff_t kMaxOpenBrackets = 1000;

// Refuses what would make the library read far ahead, or misread silently.
void check_lines(std::span<const std::string_view> lines, const std::string& name) {
  std::ptrdiff_t brackets = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const DocumentNode place{.origin = fmt::format("{}:{}", name, i + 1)};
    for (const char c : lines[i]) {
      if (c == '[' || c == '{') ++brackets;
      if (c == ']' || c == '}') brackets = std::max<std::ptrdiff_t>(brackets - 1, 0);
      if (brackets > kMaxOpenBrackets)
        place.fail(fmt::format("values may nest {} deep at most", kMaxDepth));
      if (c == '\0' || c == '\x04') place.fail("this is not text: it has a control character");
    }
    static const RE2 no_break_space(R"( *(-|[\w.-]+:)?\x{A0}.*)");
    if (RE2::FullMatch(lines[i], no_break_space))
      place.fail("this line has a no-break space where YAML needs an ordinary one");
  }
}

std::string_view likely_cause(std::string_view line) {
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos)
    return "; indent with spaces, not tabs";
  if (line.find("${") != std::string_view::npos && line.find('[') != std::string_view::npos)
    return "; between [ and ], a macro needs quotes";
  return "";
}

}  // namespace

void read_yaml_events(const std::string& text, const std::string& name, YamlHandler& handler) {
  const auto lines = split(text, '\n');
  check_lines(lines, name);
  // The library would let an open quote run to the end of the input, but not over this mark.
  std::istringstream stream(text + (text.ends_with('\n') ? "...\n" : "\n...\n"));
  try {
    YAML::Parser parser(stream);
    // On some mistakes the library finds empty documents without end.
    constexpr int kMaxDocuments = 4;
    for (int count = 0; parser.HandleNextDocument(handler); ++count) {
      if (count == kMaxDocuments)
        throw YAML::ParserException(YAML::Mark::null_mark(), "unexpected text");
    }
  } catch (const YAML::Exception& error) {
    const bool is_unclosed = error.msg == YAML::ErrorMsg::DOC_IN_SCALAR;
    int line = is_unclosed || error.mark.is_null() ? handler.line() : error.mark.line + 1;
    if (error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW ||
        error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW)
      line = handler.open_line();
    const auto number = std::clamp<std::size_t>(static_cast<std::size_t>(line), 1, lines.size());
    if (is_unclosed)
      throw InputError(fmt::format("{}:{}: a quote here or below is never closed", name, number));
    throw InputError(fmt::format("{}:{}: this is not valid YAML{}\n  {}\n  {}", name, number,
                                 likely_cause(lines[number - 1]), quote(trim(lines[number - 1])),
                                 printable(error.msg)));
  }
}

}  // namespace winnow::config
