// `winnow apply` and `winnow add`.
#include "cli/commands.h"
#include "config/search.h"
#include "os/files.h"
#include "run/locate_sweep.h"
#include "run/saved_sweep.h"
#include "run/steering.h"
#include "run/waiting.h"

namespace winnow::cli {
namespace {

int show(const store::EditAnswer& answer) {
  if (answer.exit_code != kExitFinished) throw Error(answer.exit_code, answer.text);
  terminal::say(answer.text);
  return kExitFinished;
}

}  // namespace

int execute(const Apply& apply) {
  run::Source source = apply.source;
  if (source.directory == "") throw InputError("--dir needs a path");
  const store::SweepPaths paths = run::locate(source.directory ? source.directory : source.file);
  // In the place of a file there may be the name of a sweep, as for other commands.
  if (!source.directory && source.file &&
      (os::is_folder(*source.file) || !os::exists(*source.file)))
    source.file.reset();
  const auto answer = run::ask_driver(paths, run::apply_request(source, apply.resuming));
  if (!answer) throw SystemError("this sweep is not running; give the edit to winnow run");
  return show(*answer);
}

int execute(const Add& add) {
  std::span words(add.words);
  run::SweepName name;
  if (!words.empty() && (words[0].find('=') == std::string::npos || os::exists(words[0]))) {
    name = words[0];
    words = words.subspan(1);
  }
  if (words.empty()) throw InputError("give the values to add, as in winnow add lr=3e-4 layers=6");
  const store::SweepPaths paths = run::locate(name);
  if (const auto answer = run::ask_driver(paths, run::add_request(words))) return show(*answer);
  const store::SweepLock lock(paths);
  const space::Addition addition = config::read_addition(words, run::load_saved_space(lock));
  run::Runtime runtime;
  terminal::Console console(false, os::now());
  store::AddedTrial added;
  run::when_unlocked(runtime, console, [&] { added = store::Writer(lock).add(addition); });
  return show({kExitFinished, run::describe_added(added, addition, false)});
}

}  // namespace winnow::cli
