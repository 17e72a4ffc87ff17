#include "config/sweep.h"
#include "config/toml.h"
#include "target.h"

namespace winnow {
namespace {

std::string render(std::string_view content, const std::string& suffix) {
  const config::LoadContext context{"sweep", "/work", false,
                                    [&](const std::string&) { return std::string(content); }};
  const std::string definition =
      "command = ['t', '{@config}']\nparams.a.b = 7\nbase_config = 'c" + suffix + "'";
  const config::Sweep sweep = config::read_sweep(config::parse_toml(definition, "s"), context);
  return sweep.command.files(sweep.bindings({{"a.b", 7}}, {}, "/d", "1")).at(0).content;
}

}  // namespace

void fuzz(std::string_view input) {
  for (const std::string suffix : {".json", ".toml", ".yaml"}) {
    std::string once;
    try {
      once = render(input, suffix);
    } catch (const InputError&) {
      continue;
    }
    // The YAML library takes some text that is no YAML, which need not read the same again.
    if (suffix == ".yaml") continue;
    try {
      ensure(render(once, suffix) == once, "the result has the value already");
    } catch (const InputError&) {
      ensure(false, "the result is a valid file");
    }
  }
}

}  // namespace winnow
