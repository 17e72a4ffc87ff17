// What `run` prints on standard error. On a terminal, the live view is redrawn below everything
// else. Anywhere else progress is a plain line now and then, ever more rarely.
// A reader that does not keep up never stalls the sweep: text waits, and past 1 MiB is dropped.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/status.h"
#include "os/terminal.h"
#include "terminal/buffered_stream.h"
#include "terminal/screen.h"

namespace winnow::terminal {

class Console {
 public:
  /// A quiet one prints only failures. It waits for its reader until `deadline` at most.
  Console(bool quiet, Seconds now, Seconds deadline = kNever);
  ~Console() { flush(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void notice(const std::string& text);
  void failure(const Failure& failure, const std::string& directory);

  /// Returns when `show_progress` is next wanted, if ever. `changed` says that trials have started
  /// or ended since the last call of that.
  [[nodiscard]] std::optional<Seconds> progress_due(bool changed) const;
  /// It calls one of the two, or neither.
  void show_progress(const std::function<std::string()>& line,
                     const std::function<std::vector<std::string>(const os::Terminal&)>& view,
                     Seconds now);
  /// Takes the live view away, and waits until all is written.
  void flush();
  /// Writes what the reader has room for. Returns whether some is left.
  bool catch_up() { return stream_.catch_up(); }
  void set_deadline(Seconds deadline) { deadline_ = deadline; }
  /// Flushes, and prints nothing more but failures.
  void make_quiet();

 private:
  void print(const std::string& text);
  std::string erase();
  [[nodiscard]] Seconds line_due() const;

  Seconds deadline_;
  BufferedStream stream_;
  bool quiet_;
  bool live_;
  Seconds started_at_;
  Seconds shown_at_;
  Seconds printed_at_;  // The last plain line was printed then.
  Screen screen_;
  std::string last_progress_;
  std::string last_tail_;
};

}  // namespace winnow::terminal
