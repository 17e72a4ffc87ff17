#include "config/hooks.h"

#include "base/text.h"

namespace winnow::config {

Hooks read_hooks(const DocumentNode& table) {
  table.allow_keys("in [hooks]", kNames<Hook>);
  Hooks hooks;
  for (std::size_t i = 0; i < hooks.size(); ++i) {
    const DocumentNode* node = table.find(kNames<Hook>.at(i));
    if (node == nullptr) continue;
    std::vector<std::string>& argv = hooks.at(i);
    if (node->is_array()) {
      for (const DocumentNode& word : node->children) argv.push_back(word.text_or_number());
    } else if (!trim(node->text()).empty()) {
      argv = {"/bin/sh", "-c", node->text()};
    }
    if (argv.empty() || argv[0].empty()) node->fail(quote(node->key) + " needs a command");
  }
  return hooks;
}

}  // namespace winnow::config
