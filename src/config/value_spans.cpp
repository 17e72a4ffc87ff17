#include "config/value_spans.h"

#include <map>

#include "base/json.h"

namespace winnow::config {
namespace {

class JsonScanner {
 public:
  JsonScanner(std::string_view text, std::span<const ValuePath> paths)
      : text_(text), spans_(paths.size()) {
    for (const ValuePath& path : paths) wanted_.emplace(path, wanted_.size());
  }

  std::vector<std::optional<TextSpan>> scan() {
    skip_value();
    return std::move(spans_);
  }

 private:
  char skip_to_token() {
    at_ = std::min(text_.find_first_not_of(" \t\n,:", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '}';
  }

  std::string_view take_string() {
    const std::size_t begin = at_++;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2U : 1U;
    return text_.substr(begin, ++at_ - begin);
  }

  void skip_value() {
    const char first = skip_to_token();
    const std::size_t begin = at_;
    if (first == '"') {
      take_string();
    } else if (first == '{' || first == '[') {
      ++at_;
      for (std::size_t index = 0; skip_to_token() != '}' && text_[at_] != ']'; ++index) {
        path_.push_back(first == '{' ? to_text(parse_json(take_string()).value_or(Value()))
                                     : std::to_string(index));
        skip_value();
        path_.pop_back();
      }
      ++at_;
    } else {
      at_ = std::min(text_.find_first_of(" \t\n,]}", at_), text_.size());
    }
    // Of two equal keys, readers take the last.
    if (const auto found = wanted_.find(path_); found != wanted_.end())
      spans_[found->second] = {begin, at_};
  }

  std::string_view text_;
  std::size_t at_ = 0;
  ValuePath path_;
  std::map<ValuePath, std::size_t> wanted_;
  std::vector<std::optional<TextSpan>> spans_;
};

}  // namespace

std::vector<std::optional<TextSpan>> find_in_json(std::string_view text,
                                                  std::span<const ValuePath> paths) {
  return JsonScanner(text, paths).scan();
}

}  // namespace winnow::config
