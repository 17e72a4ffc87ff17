#include "agent/driver_link.h"

#include "transfer/outgoing.h"

namespace winnow::agent {
namespace {

// Reading goes on when `to` has drained.
void relay(os::Stream& from, os::Stream& to, std::string_view bytes) {
  to.write(bytes);
  if (to.backlog() > transfer::kMostBacklog) from.pause_reading(true);
}

}  // namespace

void DriverLink::connect(os::Fd in, os::Fd out) {
  disconnect();
  const auto on_end = [this] {
    if (is_relaying_ && holder_) return holder_->end_output();
    callbacks_.on_end();
  };
  const auto on_drained = [this] {
    if (is_relaying_ && holder_) return holder_->pause_reading(false);
    callbacks_.on_drained();
  };
  stream_.emplace(
      loop_, std::move(in), std::move(out),
      os::Stream::Callbacks{[this](auto bytes) { on_data(bytes); }, on_end, on_drained});
}

void DriverLink::disconnect() {
  stream_.reset();
  decoder_ = {};
  outbox_.clear();
}

void DriverLink::send(const protocol::ToDriver& message) {
  if (stream_ && !is_relaying_) protocol::encode(message, outbox_);
}

void DriverLink::flush() {
  if (stream_) stream_->write(outbox_);
  outbox_.clear();
}

std::size_t DriverLink::backlog() const {
  return (stream_ ? stream_->backlog() : 0) + outbox_.size();
}

void DriverLink::pause(bool paused) {
  if (std::exchange(is_paused_, paused) && !paused) deliver_.fire_soon();
}

void DriverLink::on_data(std::string_view bytes) {
  if (is_relaying_ && stream_ && holder_) return relay(*stream_, *holder_, bytes);
  decoder_.feed(bytes);
  deliver();
}

void DriverLink::deliver() {
  while (!is_paused_) {
    auto message = decoder_.next();
    if (!message) break;
    callbacks_.on_message(*message);
  }
  if (stream_) stream_->pause_reading(is_paused_);
}

void DriverLink::offer(os::Fd socket, const protocol::Setup& setup,
                       std::function<void()> on_taken) {
  on_taken_ = std::move(on_taken);
  const auto on_end = [this] {
    holder_.reset();
    if (is_relaying_) callbacks_.on_end();
  };
  const auto on_drained = [this] {
    if (stream_) stream_->pause_reading(false);
  };
  std::string greeting;
  protocol::encode<protocol::ToAgent>(protocol::Hello{}, greeting);
  protocol::encode<protocol::ToAgent>(setup, greeting);
  holder_
      .emplace(
          loop_, std::move(socket), os::Fd(),
          os::Stream::Callbacks{[this](auto bytes) { on_holder_data(bytes); }, on_end, on_drained})
      .write(greeting);
}

// A holder that does not take the connection sends nothing.
void DriverLink::on_holder_data(std::string_view bytes) {
  if (!stream_ || !holder_) return;
  if (!std::exchange(is_relaying_, true)) {
    flush();
    holder_->write(decoder_.unread());
    decoder_ = {};
    on_taken_();
  }
  if (stream_ && holder_) relay(*holder_, *stream_, bytes);
}

}  // namespace winnow::agent
