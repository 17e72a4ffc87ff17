#include "html/document.h"

#include "base/json.h"
#include "base/text.h"
#include "html/web.h"

namespace winnow::html {

std::string make_document(const Table& content) {
  constexpr std::string_view kMark = "{content}";
  const std::size_t at = kHtml.find(kMark);
  return std::string(kHtml.substr(0, at))
      .append(as_script_data(content))
      .append(kHtml.substr(at + kMark.size()));
}

std::string as_script_data(const Value& value) {
  return replace_all(to_json(value), "<", "\\u003c");
}

}  // namespace winnow::html
