#include "agent/lease.h"

#include <algorithm>

#include "os/host.h"

namespace winnow::agent {
namespace {

constexpr double kPingsPerTerm = 6;
constexpr Seconds kTimeToBegin = 20;

}  // namespace

Lease::Lease(os::Loop& loop, Seconds term, Callbacks callbacks)
    : term_(term),
      callbacks_(std::move(callbacks)),
      alarm_(loop, [this] { check(); }),
      ends_(os::now() + term + kTimeToBegin) {
  alarm_.fire_by(ends_);
}

void Lease::begin() {
  ping_at_ = os::now();
  ends_ = ping_at_ + term_;
  check();
}

bool Lease::renew(const protocol::Pong& pong) {
  check();
  if (!expired_) ends_ = std::max(ends_, std::min(pong.sent_at, os::now()) + term_);
  return !expired_;
}

void Lease::check() {
  if (expired_) return;
  const Seconds now = os::now();
  if (now >= ends_) {
    expired_ = true;
    callbacks_.on_expired();
    return;
  }
  if (now >= ping_at_) {
    ping_at_ = now + (term_ / kPingsPerTerm);
    callbacks_.ping({now});
  }
  alarm_.fire_by(std::min(ends_, ping_at_));
}

}  // namespace winnow::agent
