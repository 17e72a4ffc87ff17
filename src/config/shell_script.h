// Renders a string command so that each value arrives as literal text whatever quotes surround it.
//
// A value that no shell gives a meaning to is written in place. Any other is assigned to a shell
// variable ahead of the script, and the placeholder becomes a reference to that variable, quoted to
// suit its surroundings. So even where those are misjudged, a value is never run as code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/template.h"

namespace winnow::config {

class ShellScript {
 public:
  explicit ShellScript(const Template& source);

  /// Returns the text for `sh -c`.
  [[nodiscard]] std::string render(const Bindings& bindings) const;

  enum class Quoting : std::uint8_t {
    kNone,
    kSingle,
    kDouble,  // This covers any place where variables expand but are not split.
  };
  struct Site {
    Quoting quoting;
    bool would_merge;  // A bare value would lengthen a $name or be a redirection's number.
    bool in_document;  // Any word could end a here-document.
  };

 private:
  Template text_;
  std::vector<Site> sites_;  // There is one for each placeholder.
};

}  // namespace winnow::config
