// Screen makes the bytes that keep a few lines up to date at the foot of a terminal.
//
// The cursor rests on an empty line above them, and no terminal mode is ever changed. So a resize,
// a typed key or the death of winnow cannot misplace the cursor or leave the terminal broken.
#pragma once

#include <span>
#include <string>

namespace winnow::terminal {

class Screen {
 public:
  explicit Screen(int fd) : fd_(fd) {}

  /// Each line must be narrower than the terminal, and there must be fewer lines than it has rows.
  std::string draw(std::span<const std::string> lines);
  /// Returns no bytes if nothing is drawn.
  std::string erase();
  [[nodiscard]] bool is_drawn() const { return is_drawn_; }
  /// Call this if another program has used the terminal since the last `draw`.
  void forget() { is_drawn_ = false; }

 private:
  int fd_;
  bool is_drawn_ = false;
};

}  // namespace winnow::terminal
