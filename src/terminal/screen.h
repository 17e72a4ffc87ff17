// The bytes that keep a few lines up to date at the foot of a terminal.
//
// The cursor rests on an empty line above them, and no mode of the terminal is ever changed. So
// neither a resize, nor a typed key, nor our sudden death leaves it lost or the terminal odd.
#pragma once

#include <span>
#include <string>

namespace winnow::terminal {

class Screen {
 public:
  explicit Screen(int fd) : fd_(fd) {}

  /// Each line must be narrower than the terminal, and there must be fewer than it has rows.
  std::string draw(std::span<const std::string> lines);
  /// Empty if nothing is drawn.
  std::string erase();
  [[nodiscard]] bool is_drawn() const { return is_drawn_; }
  /// For when others have used the terminal since.
  void forget() { is_drawn_ = false; }

 private:
  int fd_;
  bool is_drawn_ = false;
};

}  // namespace winnow::terminal
