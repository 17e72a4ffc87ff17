#include "config/shell_script.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace winnow::config {
namespace {

using Quoting = ShellScript::Quoting;
using Site = ShellScript::Site;

constexpr char kPlaceholder = '\0';  // No script can hold this character.

// Follows the quoting rules of POSIX sh through a script, and notes each placeholder's quotes.
// It copies the script as it goes, changing only what would keep a variable from expanding.
class Scanner {
 public:
  explicit Scanner(std::string_view script) : rest_(script) { commands(kNoEnd); }

  std::string out;
  std::vector<Site> sites;

 private:
  static constexpr int kNoEnd = -1;
  static constexpr int kMaxDepth = 200;

  struct HereDocument {
    std::string delimiter;
    bool literal = false;
    bool strips_tabs = false;
  };

  // Scans unquoted text, up to `end`.
  void commands(int end) {
    while (!rest_.empty() && rest_[0] != end) {
      if (copy_if("'")) {
        verbatim('\'', Quoting::kSingle);
        copy(1);
      } else if (copy_if("\"")) {
        while (!rest_.empty() && !copy_if("\"")) expandable(Quoting::kDouble);
      } else if (rest_[0] == '#' && at_word_start()) {
        verbatim('\n', Quoting::kDouble);
      } else if (copy_if("(")) {
        nested([&] { commands(')'); });
      } else if (copy_if("\n")) {
        const bool outer = std::exchange(in_document_, true);
        for (const HereDocument& document : std::exchange(pending_, {})) body(document);
        in_document_ = outer;
      } else if (!copy_if("<<<") && copy_if("<<")) {
        start_here_document();
      } else if (!rest_.empty() && rest_[0] != end) {
        expandable(Quoting::kNone);
      }
    }
    copy(1);
  }

  // Scans one character, escape or substitution, in a place where `$` and backslash are special.
  void expandable(Quoting quoting) {
    if (rest_[0] == kPlaceholder) {
      placeholder(quoting);
    } else if (rest_.starts_with(std::string{'\\', kPlaceholder})) {
      rest_.remove_prefix(1);  // The backslash would escape the value's first character.
      if (quoting == Quoting::kDouble) out += "\\\\";
    } else if (rest_[0] == '\\') {
      copy(2);
    } else if (copy_if("$((")) {
      nested([&] { arithmetic(); });
    } else if (copy_if("$(")) {
      nested([&] { commands(')'); });
    } else if (copy_if("`")) {
      nested([&] { commands('`'); });
    } else {
      copy(1);
    }
  }

  void arithmetic() {
    for (int open = 2; open > 0 && !rest_.empty();) {
      open += (rest_[0] == '(' ? 1 : 0) - (rest_[0] == ')' ? 1 : 0);
      expandable(Quoting::kDouble);
    }
  }

  void verbatim(char end, Quoting quoting) {
    while (!rest_.empty() && rest_[0] != end) {
      if (rest_[0] == kPlaceholder) {
        placeholder(quoting);
      } else {
        copy(1);
      }
    }
  }

  // A quoted delimiter turns expansion off. Where the body may have placeholders, the quotes are
  // dropped, and `body` escapes what they protected.
  void start_here_document() {
    HereDocument document;
    document.strips_tabs = copy_if("-");
    copy(rest_.find_first_not_of(" \t"));
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\n;&|<>()"));
    for (const char c : word) {
      if (c != '\'' && c != '"' && c != '\\') document.delimiter += c;
    }
    if (!is_shell_safe(document.delimiter)) return;
    document.literal = document.delimiter != word;
    out += document.delimiter;
    rest_.remove_prefix(word.size());
    pending_.push_back(std::move(document));
  }

  void body(const HereDocument& document) {
    while (!rest_.empty()) {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      const std::size_t tabs = document.strips_tabs ? line.find_first_not_of('\t') : 0;
      if (line.substr(std::min(tabs, line.size())) == document.delimiter) {
        copy(line.size() + 1);
        return;
      }
      while (!rest_.empty() && !copy_if("\n")) {
        if (document.literal && std::string_view("$`\\").find(rest_[0]) != std::string_view::npos) {
          out += '\\';
          copy(1);
        } else {
          expandable(Quoting::kDouble);
        }
      }
    }
  }

  void placeholder(Quoting quoting) {
    const auto before = std::find_if_not(
        out.rbegin(), out.rend(), [](char c) { return is_word_char(c) || c == kPlaceholder; });
    const bool after_name = before != out.rend() && (*before == '$' || *before == '~');
    copy(1);
    sites.push_back(
        {quoting, after_name || rest_.starts_with('<') || rest_.starts_with('>'), in_document_});
  }

  template <class Scan>
  void nested(Scan scan) {
    if (depth_ == kMaxDepth) return;
    ++depth_;
    scan();
    --depth_;
  }

  [[nodiscard]] bool at_word_start() const {
    return out.empty() || std::string_view(" \t\n;&|(").find(out.back()) != std::string_view::npos;
  }

  void copy(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    out += taken;
    rest_.remove_prefix(taken.size());
  }

  bool copy_if(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    copy(start.size());
    return true;
  }

  std::string_view rest_;
  std::vector<HereDocument> pending_;
  bool in_document_ = false;
  int depth_ = 0;
};

class Renderer {
 public:
  std::string insert(const std::string& word, bool is_safe, Site site) {
    if (is_safe && site.quoting == Quoting::kSingle) return word;
    if (is_safe && site.quoting == Quoting::kDouble && !site.would_merge) return word;
    if (is_safe && site.quoting == Quoting::kNone) {
      const bool like_assignment = word[0] != '-' && word.find('=') != std::string::npos;
      return site.would_merge || like_assignment ? "'" + word + "'" : word;
    }
    const std::string name = fmt::format("_winnow_{}", ++variables_);
    assignments_ += fmt::format("{}={}; ", name, shell_quote(word));
    if (site.quoting == Quoting::kDouble) return "${" + name + "}";
    return site.quoting == Quoting::kNone ? "\"$" + name + "\"" : "'\"$" + name + "\"'";
  }

  [[nodiscard]] const std::string& assignments() const { return assignments_; }

 private:
  std::string assignments_;
  int variables_ = 0;
};

}  // namespace

ShellScript::ShellScript(const Template& source) : text_(source) {
  if (source.placeholders.empty()) return;
  const std::string script = join(source.literals, std::string_view(&kPlaceholder, 1));
  Scanner scanner(script);
  const auto literals = split(scanner.out, kPlaceholder);
  text_.literals.assign(literals.begin(), literals.end());
  sites_ = std::move(scanner.sites);
}

std::string ShellScript::render(const Bindings& bindings) const {
  Renderer renderer;
  std::string script = text_.literals[0];
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const bool is_port = text_.placeholders[i] == Placeholder(Builtin::kPort);
    std::vector<std::string> words = expand(text_.placeholders[i], bindings);
    for (std::string& word : words) {
      word = renderer.insert(word, (is_port || is_shell_safe(word)) && !sites_[i].in_document,
                             sites_[i]);
    }
    script.append(join(words, " ")).append(text_.literals[i + 1]);
  }
  return renderer.assignments() + script;
}

}  // namespace winnow::config
