// A temporary folder that is removed with all it holds.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.h"
#include "os/files.h"

namespace winnow::test {

class Scratch {
 public:
  explicit Scratch(const std::string& parent = std::filesystem::temp_directory_path())
      : path_(parent + "/winnow-test-XXXXXX") {
    ensure(::mkdtemp(path_.data()) != nullptr, "a temporary folder can be made");
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Makes the folders on the way.
  void write(const std::string& name, std::string_view content) const {
    const std::filesystem::path file = path_ + "/" + name;
    os::make_folder(file.parent_path());
    os::write_file(file, content);
  }

 private:
  std::string path_;
};

}  // namespace winnow::test
