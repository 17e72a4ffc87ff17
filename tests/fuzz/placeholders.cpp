#include "base/text.h"
#include "config/shell_script.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  if (input.find('\0') != std::string_view::npos) return;  // the sweep file refuses it
  const Table params{{"a", "$(no)'"}, {"b.c", List{-1e-9, input}}};
  const config::Bindings bindings{params, {}, 0, "/d", "1"};
  const auto text = config::Template::parse(input, std::vector<std::string>{"a", "b.c", "absent"});
  const std::string plain = text.render(bindings);
  ensure(input.find('{') != std::string_view::npos || plain == input,
         "text without braces stays as it is");
  const std::string script = config::ShellScript(text).render(bindings);
  ensure(script.find('\0') == std::string::npos, "every placeholder of a script is filled");
}
