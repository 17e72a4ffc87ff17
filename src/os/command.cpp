#include "os/command.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "os/host.h"

namespace winnow::os {
namespace {

constexpr std::size_t kMostComplaints = 4096;
// Something that it started, such as ssh's shared connection, may keep its pipes open.
constexpr Seconds kLinger = 0.2;

}  // namespace

Command::Command(Loop& loop, const Program& program, Callbacks callbacks)
    : callbacks_(std::move(callbacks)),
      ends_with_us_(program.dies_with_parent),
      finish_(loop, [this] { finish(); }) {
  try {
    start(loop, program);
  } catch (const SystemError& error) {
    complaints_ = error.what();
    open_streams_ = 0;
    on_exit(false);
  }
}

Command::~Command() {
  if (ends_with_us_) signal(SIGKILL);
}

void Command::start(Loop& loop, Program program) {
  Pipe in = make_pipe();
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  program.in = in.read.get();
  program.out = out.write.get();
  program.err = err.write.get();
  program.new_session = true;
  child_.emplace(loop, program, [this](bool succeeded) { on_exit(succeeded); });
  const auto on_output = [this](std::string_view bytes) {
    if (succeeded_) heard_at_ = now();
    if (callbacks_.on_output) callbacks_.on_output(bytes);
  };
  stream_.emplace(loop, std::move(out.read), std::move(in.write),
                  Stream::Callbacks{.on_data = on_output,
                                    .on_end = [this] { on_stream_end(); },
                                    .on_drained = [this] { on_drained(); }});
  errors_.emplace(loop, std::move(err.read), Fd(),
                  Stream::Callbacks{.on_data = [this](auto bytes) { on_complaint(bytes); },
                                    .on_end = [this] { on_stream_end(); },
                                    .on_drained = {}});
}

void Command::write(std::string_view bytes) {
  if (stream_) stream_->write(bytes);
}

void Command::end_input() {
  input_ends_ = true;
  if (backlog() == 0) cut_input();
}

void Command::cut_input() {
  if (stream_) stream_->end_output();
}

void Command::signal(int signal) {
  if (child_) child_->signal(signal);
}

void Command::on_complaint(std::string_view bytes) {
  complaints_ += bytes;
  complaints_.erase(0, complaints_.size() - std::min(complaints_.size(), kMostComplaints));
  if (callbacks_.on_complaint) callbacks_.on_complaint();
}

void Command::on_drained() {
  if (input_ends_) cut_input();
  if (callbacks_.on_drained) callbacks_.on_drained();
}

void Command::on_stream_end() {
  if (--open_streams_ == 0 && succeeded_) finish_.fire_soon();
}

void Command::on_exit(bool succeeded) {
  succeeded_ = succeeded;
  heard_at_ = now();
  finish_.fire_soon();
}

void Command::finish() {
  if (finished_) return;
  if (open_streams_ > 0 && now() < heard_at_ + kLinger) {
    finish_.fire_by(heard_at_ + kLinger);
    return;
  }
  finished_ = true;
  stream_.reset();
  errors_.reset();
  const auto on_end = callbacks_.on_end;  // it may destroy this
  if (on_end) on_end(succeeded_.value_or(false));
}

}  // namespace winnow::os
