// A string command, in which each value arrives as literal text whatever quotes surround it.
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

  /// The text for `sh -c`.
  [[nodiscard]] std::string render(const Bindings& bindings) const;

  enum class Quoting : std::uint8_t {
    kNone,
    kSingle,
    kDouble,  // or anywhere else where variables expand but are not split
  };
  struct Site {
    Quoting quoting;
    bool would_merge;  // bare, it would lengthen a $name before it or be a redirection's number
    bool in_document;  // a here-document, which any word could end
  };

 private:
  Template text_;
  std::vector<Site> sites_;  // one per placeholder
};

}  // namespace winnow::config
