#include "base/secret_mask.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"

namespace winnow {

SecretMask::SecretMask(std::vector<std::string> secrets) : secrets_(std::move(secrets)) {
  std::erase_if(secrets_, [](const std::string& secret) { return secret.size() < kShortest; });
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

std::string SecretMask::apply(std::string text) const {
  for (const std::string& secret : secrets_) {
    if (text.find(secret) != std::string::npos) text = replace_all(text, secret, "***");
  }
  return text;
}

// A secret that reaches into the open end is held back whole, so that none is cut in two.
std::size_t SecretMask::length_of_open_end(std::string_view text) const {
  const std::size_t longest = secrets_.front().size();
  const auto opens = [&](std::size_t at) {
    return std::ranges::any_of(secrets_, [rest = text.substr(at)](const std::string& secret) {
      return secret.size() > rest.size() && secret.starts_with(rest);
    });
  };
  std::size_t start = text.size() - std::min(text.size(), longest);
  while (start < text.size() && !opens(start)) ++start;
  std::size_t whole = start;
  for (const std::string& secret : secrets_)
    whole = std::min(whole, text.find(secret, start - std::min(start, secret.size() - 1)));
  return text.size() - whole;
}

std::string_view SecretMask::feed(std::string_view piece) {
  if (secrets_.empty()) return piece;
  masked_.assign(held_).append(piece);
  const std::size_t closed = masked_.size() - length_of_open_end(masked_);
  held_.assign(masked_, closed);
  masked_.resize(closed);
  masked_ = apply(std::move(masked_));
  return masked_;
}

std::string SecretMask::finish() {
  return apply(std::exchange(held_, ""));
}

}  // namespace winnow
