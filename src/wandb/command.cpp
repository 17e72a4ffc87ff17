#include "wandb/command.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "config/params.h"
#include "config/python_text.h"
#include "config/tracker.h"
#include "wandb/nodes.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;

constexpr std::string_view kEnv = "/usr/bin/env";

// W&B writes the placeholder {@wandb.args} as ${args}.
std::string wandb_syntax(const config::Macro& macro) {
  return fmt::format("${{{}}}", macro.name.substr(macro.name.find('.') + 1));
}

std::vector<std::string> macros() {
  std::vector<std::string> all{"${env}", "${interpreter}", "${program}"};
  for (const config::Macro& macro : config::tracker_macros()) all.push_back(wandb_syntax(macro));
  return all;
}

class Translator {
 public:
  Translator(const DocumentNode& params, const Program& program, const config::LoadContext& context,
             std::vector<std::string>& warnings)
      : program_(program), context_(context), warnings_(warnings) {
    for (const auto& [name, path] : config::key_paths_of(params)) names_.push_back(name);
  }

  Command translate(const DocumentNode& written) {
    if (!written.is_array())
      written.fail("'command' must be a list with one item for each argument");
    command_.items = config::array_node(written.origin);
    command_.env.origin = written.origin;
    for (const DocumentNode& item : written.children) translate_item(item);
    return std::move(command_);
  }

 private:
  void translate_item(const DocumentNode& item) {
    // Such an item is not a parameter's value, so 2.0 stays as it is.
    const bool is_float = item.scalar.get<double>() != nullptr;
    const std::string text = is_float ? config::python_float(item.scalar.or_empty<double>())
                                      : config::python_text(item.plain());
    if (const auto placeholder = placeholder_for(text)) {
      add(item, *placeholder);
    } else if (text == "${env}") {
      add_literal(item, std::string(kEnv));
    } else if (text == "${interpreter}") {
      add_literal(item, program_.interpreter);
    } else if (text == "${program}") {
      command_.lacks_program = !program_.file;
      add_literal(item, program_.file.value_or(""));
    } else {
      translate_text(item, text);
    }
  }

  void translate_text(const DocumentNode& item, const std::string& text) {
    static const RE2 variable(R"((?s)(.*?)\$\{envvar:([A-Z0-9_]*)\})");
    re2::StringPiece rest(text);
    std::string result;
    std::string literal;
    std::string name;
    while (RE2::Consume(&rest, variable, &literal, &name)) {
      result += escape(literal);
      if (result.ends_with('$') || result.ends_with('{'))
        item.fail("winnow cannot put a variable right after " +
                  quote(result.substr(result.size() - 1)));
      result += fmt::format("{{@wandb.envvar.{}}}", name);
      if (context_.variable && context_.variable(name)) continue;
      warn(item, fmt::format("{0} is not set, so the command gets the text {0}", name));
    }
    const bool is_literal = result.empty();
    if (text.starts_with("${") && rest.ends_with("}") && is_literal) {
      warn(item,
           quote(text) + " is no macro, and is dropped as W&B does" + suggest(text, macros()));
      return;
    }
    for (const std::string& macro : macros()) {
      if (text.find(macro) != std::string::npos)
        warn(item, macro + " is passed as it is, since a macro must be an item of its own");
    }
    result += escape(std::string(rest));
    // In the command, PYTHONPATH would replace the path of the hook that records wandb.log.
    constexpr std::string_view kPath = "PYTHONPATH=";
    if (sets_variables_ && result.starts_with(kPath)) {
      put(command_.env, "PYTHONPATH", result.substr(kPath.size()), item);
      return;
    }
    add(item, result);
    if (is_literal) command_.literal.push_back(text);
  }

  void add_literal(const DocumentNode& item, const std::string& text) {
    add(item, escape(text));
    command_.literal.push_back(text);
  }

  void add(const DocumentNode& item, const std::string& text) {
    sets_variables_ = command_.items.children.empty()
                          ? text == kEnv || text == "env"
                          : sets_variables_ && text.find('=') != std::string::npos;
    command_.items.children.push_back(config::scalar_node(text, item.origin));
  }

  [[nodiscard]] std::string escape(std::string_view text) const {
    return config::Template::escape(text, names_);
  }
  void warn(const DocumentNode& item, const std::string& text) {
    warnings_.push_back(item.origin + ": " + text);
  }

  const Program& program_;
  const config::LoadContext& context_;
  std::vector<std::string>& warnings_;
  std::vector<std::string> names_;
  Command command_;
  bool sets_variables_ = false;  // This holds while the items are `env` and assignments.
};

}  // namespace

Command translate_command(const DocumentNode& written, const DocumentNode& params,
                          const Program& program, const config::LoadContext& context,
                          std::vector<std::string>& warnings) {
  return Translator(params, program, context, warnings).translate(written);
}

std::optional<std::string> placeholder_for(const std::string& item) {
  for (const config::Macro& macro : config::tracker_macros()) {
    if (item == wandb_syntax(macro)) return fmt::format("{{{}}}", macro.name);
  }
  return std::nullopt;
}

}  // namespace winnow::wandb
