#include "config/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.h"
#include "base/json.h"
#include "base/text.h"
#include "config/function.h"
#include "config/params.h"
#include "config/spellings.h"
#include "config/toml.h"

namespace winnow::config {
namespace {

// Numbers and booleans need no quotes in a command or in [env].
std::string text_of(const DocumentNode& node) {
  return node.is_scalar() ? to_text(node.scalar) : node.text();
}

constexpr std::size_t kMaxTemplates = 100;

// An item is dropped where its parameter is absent, which may leave the flag before it without a
// value. `before` is empty for the program.
void check_dropping(const DocumentNode& item, const Template& word, const std::string& before,
                    const space::Space& space, std::vector<std::string>& warnings) {
  const auto may_be_absent = [&](const space::Parameter& parameter) {
    return parameter.when && std::ranges::count(word.placeholders, Placeholder(parameter.name)) > 0;
  };
  const auto absent = std::ranges::find_if(space.parameters(), may_be_absent);
  if (absent == space.parameters().end()) return;
  const bool after_flag = before.starts_with('-') && before.find('=') == std::string::npos;
  if (before.empty() || word.literals == std::vector<std::string>{"", ""}) {
    item.fail(
        fmt::format("{{{0}}} may be absent, so it cannot be an item of its own; write "
                    "\"{1}={{{0}}}\", which is "
                    "dropped where it is absent",
                    absent->name, after_flag ? printable(before) : "--" + absent->name));
  }
  if (!after_flag || word.literals[0].starts_with('-')) return;
  warnings.push_back(
      fmt::format("{}: where {} is absent, {} is dropped but {} stays; if they belong together, "
                  "make them one item",
                  item.origin, quote(absent->name), quote(text_of(item)), quote(before)));
}

bool is_dropped(const Template& word, const Bindings& bindings) {
  return std::ranges::any_of(word.placeholders, [&](const Placeholder& placeholder) {
    const auto* name = std::get_if<std::string>(&placeholder);
    return name != nullptr && find(bindings.params, *name) == nullptr;
  });
}

// Returns whether the item is nothing but the value of the option before it.
bool is_value_of(const Template& word, const Template& before) {
  const std::string& option = before.literals[0];
  return word.literals == std::vector<std::string>{"", ""} && before.placeholders.empty() &&
         option.starts_with('-') && option != "--" && option.find('=') == std::string::npos;
}

[[noreturn]] void refuse_file_name(const std::string& name, const std::string& origin) {
  throw InputError(origin + ": " + quote(name) +
                   " cannot be the name of a file of its own in the trial's folder");
}

}  // namespace

Command::Command(const DocumentNode& document, const space::Space& space,
                 std::span<const Objective> objectives, const LoadContext& context,
                 std::vector<std::string>& warnings)
    : context_(context),
      names_(space.names()),
      spellings_(read_spellings(document, space)),
      function_(read_function(document, objectives)),
      tracker_(read_tracker(document, context)) {
  if (const DocumentNode* params = document.find("params")) key_paths_ = key_paths_of(*params);
  if (!function_) read_command(document, space, warnings);
  if (const DocumentNode* env = document.find("env")) {
    env_ = read_env(*env, context_, [this](auto& node, auto& text) { return parse(node, text); });
  }
  if (const DocumentNode* metrics = document.find("metrics");
      metrics != nullptr && metrics->find("file") != nullptr) {
    const DocumentNode& file = *metrics->find("file");
    if (file.text().empty()) file.fail("'file' is empty");
    metrics_file_ =
        file.with_origin([&] { return Template::parse(file.text(), names_, context_); });
  }
  if (const DocumentNode* templates = document.find("templates")) {
    templates->for_each_leaf(
        [&](const std::string& name, const DocumentNode& node) { read_template(name, node); });
  }
  if (const DocumentNode* workdir = document.find("workdir")) {
    has_private_folders_ = false;
    workdir_ = parse(*workdir, workdir->text());
    if (std::ranges::count(workdir_.placeholders, Placeholder(Builtin::kPort)) > 0) {
      workdir->fail("{@port} cannot be part of 'workdir'");
    }
  }
  if (const DocumentNode* shared = document.find("shared")) read_shared(*shared);
  if (const DocumentNode* base = document.find("base_config")) read_base_config(*base, space);
  tracker_files_ = tracker_files(tracker_.has_value(), used_);
  check_template_names();
  if (function_ && !workdir_.placeholders.empty()) function_->folder = context_.base_folder;
  if (uses(Builtin::kFlags)) check_false_is_spelled(document, space, spellings_);
}

Template Command::parse(const DocumentNode& node, const std::string& text) {
  Template parsed = node.with_origin([&] { return Template::parse(text, names_, context_); });
  used_.insert(parsed.placeholders.begin(), parsed.placeholders.end());
  return parsed;
}

void Command::read_command(const DocumentNode& document, const space::Space& space,
                           std::vector<std::string>& warnings) {
  const DocumentNode* command = document.find("command");
  if (command == nullptr) {
    const DocumentNode* params = document.find("params");
    for (const char* key : {"command", "function"}) {
      if (params == nullptr || params->find(key) == nullptr) continue;
      params->find(key)->fail(fmt::format(
          "below [params] this is a parameter; move '{}' above the first [table]", key));
    }
    document.fail(
        R"(there is no command; add one such as command = ["python", "train.py", "{@flags}"], )"
        R"(or function = "train.py:objective")");
  }
  if (command->is_array()) {
    read_array(*command, space, warnings);
  } else {
    read_script(*command);
  }
}

void Command::read_array(const DocumentNode& command, const space::Space& space,
                         std::vector<std::string>& warnings) {
  if (command.children.empty() || text_of(command.children[0]).empty()) {
    command.fail("the command is empty");
  }
  for (const DocumentNode& item : command.children) {
    Template& word = words_.emplace_back(parse(item, text_of(item)));
    const bool is_program = words_.size() == 1;
    const bool alone = word.literals == std::vector<std::string>{"", ""} && !is_program;
    if (alone) make_flag(item, word.placeholders[0], text_of(*(&item - 1)));
    check_dropping(item, word, is_program ? "" : shell_quote(text_of(*(&item - 1))), space,
                   warnings);
    if (!alone && std::ranges::any_of(word.placeholders, is_many_words)) {
      item.fail(
          quote(text_of(item)) +
          " holds a placeholder for several arguments, which must be an item of its own, after "
          "the program; for a shell, write the whole command as one string");
    }
  }
  if (words_[0].placeholders.empty()) program_ = words_[0].literals[0];
}

void Command::read_script(const DocumentNode& command) {
  if (trim(command.text()).empty()) command.fail("the command is empty");
  Template script = parse(command, command.text());
  for (std::size_t i = 0; i < script.placeholders.size(); ++i) {
    const std::string& before = script.literals[i];
    const std::string& after = script.literals[i + 1];
    const bool is_last = after.empty() && i + 1 == script.placeholders.size();
    if (before.empty() || before.find_last_not_of(" \t") == before.size() - 1) continue;
    if (is_last || after.find_first_of(" \t\n;&|)") == 0)
      make_flag(command, script.placeholders[i], split(trim(before), ' ').back());
  }
  script_.emplace(script);
  const std::string_view text = trim(command.text());
  const std::string_view first = text.substr(0, text.find_first_of(" \t\n;&|"));
  const bool defines_function = trim(text.substr(first.size())).starts_with('(');
  if (is_shell_safe(first) && first.find('=') == std::string_view::npos && !defines_function) {
    program_ = first;
  }
}

void Command::make_flag(const DocumentNode& node, Placeholder& placeholder,
                        std::string_view before) {
  const auto* name = std::get_if<std::string>(&placeholder);
  const auto spelling = name != nullptr ? spellings_.find(*name) : spellings_.end();
  if (spelling == spellings_.end() || !spelling->second.is_flag()) return;
  if (before == "--" + spelling->first) {
    node.fail(
        fmt::format("with its 'booleans', {{{0}}} is a whole flag, so {1} would be passed even "
                    "for false; remove {1}, or choose lower, python or digit",
                    printable(spelling->first), printable(before)));
  }
  placeholder = Flag{spelling->first};
  used_.insert(placeholder);
}

// The file need not have a parameter that reaches the trial in another way, or only serves others.
void Command::read_base_config(const DocumentNode& key, const space::Space& space) {
  if (!uses(Builtin::kConfig)) {
    key.fail(std::string("nothing passes this file to the trials; put {@config} ") +
             (function_ ? "in [env]" : "in the command, where its path would stand"));
  }
  std::vector<std::string> optional;
  for (const space::Parameter& parameter : space.parameters()) {
    if (uses(parameter.name)) optional.push_back(parameter.name);
    if (parameter.expr) std::ranges::copy(parameter.expr->uses(), std::back_inserter(optional));
  }
  base_config_.emplace(key, space, optional, context_);
}

void Command::read_shared(const DocumentNode& shared) {
  if (!has_private_folders_)
    shared.fail("with a 'workdir', trials use all files in place; leave it or 'shared' out");
  const std::filesystem::path base = context_.base_folder;
  for (const DocumentNode& item : shared.one_or_more()) {
    const std::string& text = item.text();
    if (text.find_first_of("*?{") != std::string::npos || text.starts_with('~'))
      item.fail(quote(text) + " must be a plain path from the sweep file's folder");
    const std::filesystem::path path = (base / text / "").lexically_normal().parent_path();
    if (path == "/" || (base / "").string().starts_with((path / "").string()))
      item.fail(quote(text) + R"( holds the whole project; to share that, set workdir = ".")");
    shared_.push_back(path.lexically_relative(base));
  }
}

// Any template may use a placeholder that reserves a name, so this runs after all are read.
void Command::check_template_names() const {
  for (const TemplateFile& file : templates_) {
    if ((file.name == config_name() && uses(Builtin::kConfig)) ||
        std::ranges::count(tracker_files_, file.name, &TrackerFile::name) > 0)
      refuse_file_name(file.name, file.origin);
  }
}

void Command::read_template(const std::string& name, const DocumentNode& node) {
  for (const std::string_view part : split(name, '/')) {
    if (part.empty() || part == "." || part == "..") refuse_file_name(name, node.origin);
  }
  for (const TemplateFile& other : templates_) {
    if ((name + "/").starts_with(other.name + "/") || other.name.starts_with(name + "/")) {
      node.fail(quote(name) + " and " + quote(other.name) + " cannot both be files");
    }
  }
  if (templates_.size() == kMaxTemplates) node.fail("there may be 100 templates at most");
  const std::string& source = node.text();
  const std::string bytes = node.with_origin(
      [&] { return context_.read_file(std::filesystem::path(context_.base_folder) / source); });
  template_bytes_ += bytes.size();
  if (template_bytes_ > kMaxFileSize)
    node.fail("templates may have " + format_size(kMaxFileSize) + " in all");
  const std::string text = decode_text(bytes);
  if (text.find('\0') != std::string::npos)
    node.fail(quote(source) + " is not text: it has a NUL byte");
  TemplateFile& file =
      templates_.emplace_back(TemplateFile{name, source, node.origin, Digest::of(text).hex(), {}});
  // Each line is parsed alone, so that an error can name it. No placeholder spans two lines.
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    const DocumentNode place{.origin = fmt::format("{}:{}", printable(source), ++number)};
    file.text.append(parse(place, (number > 1 ? "\n" : "") + std::string(line)));
  }
}

std::vector<std::string> Command::argv(const Bindings& bindings) const {
  if (function_) return call_of(*function_, bindings.params);
  if (script_) return {"/bin/sh", "-c", script_->render(bindings)};
  std::vector<std::string> all;
  for (const Template& word : words_) {
    if (!word.placeholders.empty() && is_many_words(word.placeholders[0])) {
      std::ranges::move(expand(word.placeholders[0], bindings), std::back_inserter(all));
    } else if (!is_dropped(word, bindings)) {
      all.push_back(word.render(bindings));
    } else if (&word != words_.data() && is_value_of(word, *(&word - 1))) {
      all.pop_back();
    }
  }
  return all;
}

std::vector<std::string> Command::variables(const Bindings& bindings) const {
  std::vector<std::string> all =
      tracker_ ? tracker_variables(bindings) : std::vector<std::string>();
  for (const EnvEntry& entry : env_) all.push_back(entry.render(bindings));
  return all;
}

protocol::Function Command::function_for(const Table& params) const {
  protocol::Function function = function_.value_or(protocol::Function());
  function.folder = working_folder();
  for (const EnvEntry& entry : env_) {
    const bool may_use_params = is_read_on_loading(entry.name);
    const auto is_known_at_import = [&](const Placeholder& one) {
      return std::holds_alternative<Variable>(one) ||
             (may_use_params && std::holds_alternative<std::string>(one));
    };
    if (std::ranges::all_of(entry.value.placeholders, is_known_at_import)) {
      function.variables.push_back(entry.render({params, {}, 0, "", "", &key_paths_, &spellings_}));
    } else {
      function.per_trial_variables.push_back(entry.name);
    }
  }
  return function;
}

std::string Command::working_folder() const {
  const std::string& folder = workdir_.literals[0];
  if (folder.empty() || !workdir_.placeholders.empty()) return context_.base_folder;
  return std::filesystem::path(context_.base_folder) / folder;
}

std::string Command::workdir(const Bindings& bindings, const std::string& node_folder) const {
  std::string start = node_folder.empty() ? working_folder() : node_folder;
  const std::string folder = workdir_.placeholders.empty() ? "" : workdir_.render(bindings);
  return folder.empty() ? start : (std::filesystem::path(start) / folder).string();
}

std::vector<protocol::File> Command::files(const Bindings& bindings) const {
  std::vector<protocol::File> all;
  if (uses(Builtin::kConfig)) {
    all.push_back({std::string(config_name()),
                   base_config_ ? base_config_->render(bindings.params)
                                : to_indented_json(nest(bindings.params)) + "\n"});
  }
  for (const TrackerFile& file : tracker_files_)
    all.push_back({std::string(file.name), file.content(bindings)});
  for (const TemplateFile& file : templates_)
    all.push_back({file.name, file.text.render(bindings)});
  return all;
}

std::vector<std::string> Command::file_names() const {
  std::vector<std::string> names;
  names.reserve(tracker_files_.size() + templates_.size());
  if (base_config_) names.push_back(base_config_->file_name());
  for (const TrackerFile& file : tracker_files_) names.emplace_back(file.name);
  for (const TemplateFile& file : templates_) names.push_back(file.name);
  return names;
}

std::string Command::metrics_file(const Bindings& bindings) const {
  return metrics_file_ ? metrics_file_->render(bindings) : "";
}

bool Command::shares_metrics_file() const {
  const bool shares_folder = !has_private_folders_ && workdir_.placeholders.empty();
  return metrics_file_ && metrics_file_->placeholders.empty() &&
         (shares_folder || metrics_file_->literals[0].starts_with('/'));
}

std::vector<std::string> Command::unpassed_params(const space::Space& space) const {
  const auto passes_all = [](const Placeholder& one) {
    return std::holds_alternative<const Macro*>(one) ||
           (is_many_words(one) && !std::holds_alternative<Flag>(one));
  };
  if (function_ || tracker_ || uses(Builtin::kJson) || uses(Builtin::kConfig) ||
      std::ranges::any_of(used_, passes_all))
    return {};
  const std::vector<space::Parameter>& parameters = space.parameters();
  std::vector<bool> passed(parameters.size());
  std::vector<std::string> names;
  for (std::size_t index = parameters.size(); index-- > 0;) {
    const space::Parameter& parameter = parameters[index];
    if (!passed[index] && !uses(parameter.name)) {
      names.insert(names.begin(), parameter.name);
    } else if (parameter.expr) {
      for (const std::size_t input : parameter.expr->positions()) passed[input] = true;
    }
  }
  return names;
}

void Command::check_lacking(const DocumentNode& place, const Table& baseline,
                            const space::Space& space) const {
  for (const space::Parameter& parameter : space.parameters()) {
    if (parameter.when || find(baseline, parameter.name) != nullptr) continue;
    std::ptrdiff_t dropped = 0;
    for (std::size_t i = 1; i < words_.size(); ++i) {
      const Template& word = words_[i];
      const bool is_named = word.literals[0].starts_with('-') || word.literals[0].ends_with('=');
      const bool is_value = words_[i - 1].literals[0].starts_with('-') &&
                            !word.literals[0].starts_with('-') &&
                            words_[i - 1].placeholders.empty();
      if (is_value ? is_value_of(word, words_[i - 1]) || word.literals[0].ends_with('=') : is_named)
        dropped += std::ranges::count(word.placeholders, Placeholder(parameter.name));
      dropped += std::ranges::count(word.placeholders, Placeholder(Flag{parameter.name}));
    }
    if (std::cmp_less_equal(used_.count(parameter.name), dropped)) continue;
    place.fail(fmt::format(
        "the baseline has no value for {0}, and {{{1}}} stands where it cannot be left out; give "
        "it "
        "one, as in --set search.baseline.{1}=VALUE, or pass the parameters with {{@flags}}",
        quote(parameter.name), printable(parameter.name)));
  }
}

Table Command::changed_booleans() const {
  Table styles;
  for (const auto& [name, spelling] : spellings_) {
    if (!spelling.booleans) continue;
    const bool is_value = !spelling.is_flag() && uses(name);
    if ((uses(Builtin::kFlags) && spelling.booleans != Booleans::kSwitch) || uses(Flag{name}) ||
        ((uses(Builtin::kArgs) || is_value) && spelling.booleans != Booleans::kLower))
      styles.emplace_back(name, name_of(*spelling.booleans));
  }
  return styles;
}

}  // namespace winnow::config
