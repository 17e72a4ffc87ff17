#include "run/preflight_scripts.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "os/capture.h"
#include "os/disk.h"
#include "os/files.h"
#include "os/host.h"
#include "os/spawn.h"
#include "search/search.h"

namespace winnow::run {
namespace {

namespace fs = std::filesystem;

bool has_script_suffix(const std::string& word) {
  const std::string suffix = lowercase(fs::path(word).extension().string());
  return std::ranges::count(
             std::to_array<std::string_view>(
                 {".py", ".sh", ".bash", ".r", ".jl", ".js", ".lua", ".pl", ".rb", ".m", ".ipynb"}),
             suffix) > 0;
}

bool is_interpreter(const std::string& program) {
  const std::string name = fs::path(program).filename();
  return name.starts_with("python") || name == "sh" || name == "bash" || name == "Rscript" ||
         name == "julia" || name == "node";
}

// Returns the words with placeholders unfilled. Shell text is only cut at spaces and operators.
std::vector<std::string> written_words(const config::DocumentNode& command) {
  std::vector<std::string> words;
  for (const config::DocumentNode& item : command.children) words.push_back(to_text(item.scalar));
  std::string text = command.scalar.or_empty<std::string>();
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("\t\n;&|()").find(c) != std::string_view::npos; },
      ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

// Holds the folder and the PATH that the first trial would start with.
struct StartContext {
  std::string workdir;
  std::optional<std::string> path;
};

StartContext first_start(const LoadedSweep& loaded) {
  const config::Sweep& sweep = loaded.sweep;
  search::Search search(sweep.space, sweep.search);
  const Table params =
      search.next([](const Digest&) { return false; }).value_or(search::Proposal()).params;
  const auto bindings = sweep.bindings(params, {TrialId{1}, 1}, loaded.paths.folder, "0");
  StartContext start{sweep.command.workdir(bindings), os::variable("PATH")};
  for (const std::string& variable : sweep.command.variables(bindings)) {
    if (variable.starts_with("PATH=")) start.path = variable.substr(5);
  }
  return start;
}

bool is_known_to_shell(const std::string& word) {
  return os::capture({"/bin/sh", "-c", "command -v -- \"$0\"", word}, 5).failure.empty();
}

std::string describe_missing(const std::string& program, const StartContext& start) {
  const std::string file = os::resolve(start.workdir, program);
  const bool is_path = program.find('/') != std::string::npos;
  if (is_path && os::file_size(file)) {
    return fmt::format("{} is not executable; chmod +x it, or put its interpreter first",
                       quote(program));
  }
  if (is_path) return "there is no program " + quote(os::shorten(os::absolute(file)));
  std::string hint;
  if (os::file_size(file)) hint = "; for the file of that name, write " + quote("./" + program);
  if (program == "python" && os::find_program("python3", start.path, start.workdir)) {
    hint = "; did you mean 'python3'?";
  }
  if (program.find(' ') != std::string::npos) hint = "; each argument must be an item of its own";
  return fmt::format("there is no program {} on PATH{}", quote(program), hint);
}

// Returns the function's file, or the file that its module would have in the working folder.
std::string script_of(const protocol::Function& function) {
  const std::string source = function.target.substr(0, function.target.rfind(':'));
  return source.ends_with(".py") ? source : replace_all(source, ".", "/") + ".py";
}

std::optional<std::string> find_missing_function(const config::Sweep& sweep,
                                                 const protocol::Function& function,
                                                 StartContext start) {
  start.workdir = sweep.command.working_folder();
  const std::string python = os::expand_home(function.python);
  const std::string& origin = sweep.document.find("function")->origin;
  if (!os::find_program(python, start.path, start.workdir)) {
    const config::DocumentNode* written = sweep.document.find("python");
    const std::string inside = (fs::path(function.python) / "bin/python").string();
    return (written != nullptr ? written->origin : origin) + ": " +
           (os::is_program(os::resolve(start.workdir, os::expand_home(inside)))
                ? quote(function.python) + " is a folder; did you mean " + quote(inside) + "?"
                : describe_missing(python, start));
  }
  const std::string script = os::resolve(start.workdir, script_of(function));
  if (!function.target.starts_with(script_of(function) + ":") || os::exists(script))
    return std::nullopt;
  return origin + ": there is no file " + quote(os::shorten(os::absolute(script)));
}

}  // namespace

std::optional<std::string> find_missing_program(const LoadedSweep& loaded) {
  if (std::ranges::none_of(loaded.sweep.pools, &config::Pool::is_local)) return std::nullopt;
  const config::Command& command = loaded.sweep.command;
  const config::DocumentNode& document = loaded.sweep.document;
  const StartContext start = first_start(loaded);
  const auto& placeholders = command.workdir_template().placeholders;
  const config::DocumentNode* workdir = document.find("workdir");
  if (workdir != nullptr && placeholders.empty() && !os::is_folder(start.workdir)) {
    return workdir->origin + ": there is no folder " + quote(os::shorten(start.workdir));
  }
  if (const auto& function = command.function())
    return find_missing_function(loaded.sweep, *function, start);
  std::optional<std::string> program = command.program();
  const config::DocumentNode& written = *document.find("command");
  std::vector<std::string> words = written_words(written);
  if (program == "/usr/bin/env" && words.size() > 1 && is_shell_safe(words[1]) &&
      words[1].find('=') == std::string::npos && !words[1].starts_with('-')) {
    words.erase(words.begin());
    program = words[0];
  }
  const auto is_template = [&](const std::string& path) {
    return std::ranges::count(command.templates(), fs::path(path).lexically_normal().string(),
                              &config::Command::TemplateFile::name) > 0;
  };
  if (!program || is_template(*program)) return std::nullopt;
  if (!os::find_program(*program, start.path, start.workdir) &&
      !(command.is_shell_text() && program->find('/') == std::string::npos &&
        is_known_to_shell(*program))) {
    const bool is_macro = loaded.is_wandb_file && program == "python";
    return written.origin + ": " + describe_missing(*program, start) +
           (is_macro ? " For ${interpreter}, pass --set python=python3" : "");
  }
  if (words.size() < 2 || !is_interpreter(*program) || !has_script_suffix(words[1]) ||
      is_template(words[1]) || words[1].starts_with('-') ||
      words[1].find('{') != std::string::npos ||
      (command.is_shell_text() && !is_shell_safe(words[1]))) {
    return std::nullopt;
  }
  const std::string script = os::resolve(start.workdir, words[1]);
  // Shells also look for a script on PATH.
  if (os::exists(script) || os::find_program(words[1], start.path, start.workdir))
    return std::nullopt;
  return written.origin + ": there is no script " + quote(os::shorten(os::absolute(script)));
}

Table digest_scripts(const LoadedSweep& loaded) {
  const auto& function = loaded.sweep.command.function();
  const std::string workdir =
      function ? loaded.sweep.command.working_folder() : first_start(loaded).workdir;
  Table digests;
  for (const config::Command::TemplateFile& file : loaded.sweep.command.templates()) {
    if (find(digests, file.source) == nullptr) digests.emplace_back(file.source, file.digest);
  }
  for (std::string word : function ? std::vector{script_of(*function)}
                                   : written_words(*loaded.sweep.document.find("command"))) {
    if (loaded.sweep.command.is_shell_text())
      std::erase_if(word, [](char c) { return c == '"' || c == '\''; });
    const std::string path = os::resolve(workdir, word);
    const auto size = os::file_size(path);
    if (!size || *size > 16 * kMiB || find(digests, word) != nullptr) continue;
    if (has_script_suffix(word) || os::read_file(path, 2) == "#!") {
      digests.emplace_back(word, Digest::of(os::read_file(path).value_or("")).hex());
    }
  }
  return digests;
}

}  // namespace winnow::run
