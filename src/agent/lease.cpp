#include "agent/lease.h"

#include <algorithm>

#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr double kPingsPerTerm = 6;
constexpr Seconds kLongestInterval =
    10;  // The driver also goes by pings to see that it is cut off.
constexpr Seconds kTimeToBegin = 20;

}  // namespace

Lease::Lease(os::Loop& loop, Seconds term, protocol::SendToDriver send,
             std::function<void()> on_expired)
    : term_(term),
      send_(std::move(send)),
      on_expired_(std::move(on_expired)),
      timer_(loop, [this] { check(); }),
      expires_at_(os::now() + term + kTimeToBegin) {
  timer_.fire_by(expires_at_);
}

void Lease::begin() {
  ping_at_ = os::now();
  expires_at_ = ping_at_ + term_;
  check();
}

bool Lease::renew(const protocol::Pong& pong) {
  check();
  if (!expired_) expires_at_ = std::max(expires_at_, std::min(pong.sent_at, os::now()) + term_);
  return !expired_;
}

void Lease::check() {
  if (expired_) return;
  const Seconds now = os::now();
  if (now >= expires_at_) {
    expired_ = true;
    on_expired_();
    return;
  }
  if (now >= ping_at_) {
    ping_at_ = now + std::min(term_ / kPingsPerTerm, kLongestInterval);
    send_(protocol::Ping{now});
  }
  timer_.fire_by(std::min(expires_at_, ping_at_));
}

}  // namespace winnow::agent
