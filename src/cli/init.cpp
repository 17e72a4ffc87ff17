// Implements `winnow init`.
#include <cerrno>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/starter.h"
#include "os/disk.h"
#include "wandb/translate.h"

namespace winnow::cli {

int execute(const Init& init) {
  if (init.file == "-") {
    terminal::Output out;
    out.write(kStarter);
    out.flush();
    return kExitFinished;
  }
  if (wandb::is_sweep_file(init.file)) {
    throw InputError("init writes TOML; give the file a name that ends in .toml");
  }
  const os::Fd file = os::create_new_file(init.file);
  if (!file && errno == EEXIST) {
    throw InputError(quote(init.file) +
                     " is there already; name another, as in winnow init new.toml");
  }
  if (!file || !os::write_all(file.get(), kStarter)) {
    const std::string why = os::error_text(errno);
    if (file) os::remove_file(init.file);
    throw InputError("cannot write " + quote(init.file) + ": " + why);
  }
  terminal::say("wrote " + printable(init.file) +
                "; edit it, then see what would run with: winnow plan " +
                printable(shell_quote(init.file)));
  return kExitFinished;
}

}  // namespace winnow::cli
