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

// As written, with placeholders unfilled. Shell text is only cut at spaces and operators.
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

// Where the first trial would start.
struct Place {
  std::string workdir;
  std::optional<std::string> path;
};

Place first_place(const LoadedSweep& loaded) {
  const config::Sweep& sweep = loaded.sweep;
  search::Search search(sweep.space, sweep.search);
  const Table params =
      search.next([](const Digest&) { return false; }).value_or(search::Proposal()).params;
  const auto bindings = sweep.bindings(params, {TrialId{1}, 1}, loaded.paths.folder, "0");
  Place place{sweep.command.workdir(bindings), os::variable("PATH")};
  for (const std::string& variable : sweep.command.variables(bindings)) {
    if (variable.starts_with("PATH=")) place.path = variable.substr(5);
  }
  return place;
}

bool is_shell_word(const std::string& word) {
  return os::capture({"/bin/sh", "-c", "command -v -- \"$0\"", word}, 5).failure.empty();
}

std::string describe_missing(const std::string& program, const Place& place) {
  const std::string file = os::resolve(place.workdir, program);
  const bool is_path = program.find('/') != std::string::npos;
  if (is_path && os::file_size(file)) {
    return fmt::format("{} is not executable; chmod +x it, or put its interpreter first",
                       quote(program));
  }
  if (is_path) return "there is no program " + quote(os::shorten(os::absolute(file)));
  std::string hint;
  if (os::file_size(file)) hint = "; for the file of that name, write " + quote("./" + program);
  if (program == "python" && os::find_program("python3", place.path, place.workdir)) {
    hint = "; did you mean 'python3'?";
  }
  if (program.find(' ') != std::string::npos) hint = "; each argument must be an item of its own";
  return fmt::format("there is no program {} on PATH{}", quote(program), hint);
}

// The file, or the module's if it is in the working folder.
std::string script_of(const protocol::Function& function) {
  const std::string place = function.target.substr(0, function.target.rfind(':'));
  return place.ends_with(".py") ? place : replace_all(place, ".", "/") + ".py";
}

std::optional<std::string> find_missing_function(const config::Sweep& sweep,
                                                 const protocol::Function& function, Place place) {
  place.workdir = sweep.command.working_folder();
  const std::string python = os::expand_home(function.python);
  const std::string& origin = sweep.document.find("function")->origin;
  if (!os::find_program(python, place.path, place.workdir)) {
    const config::DocumentNode* written = sweep.document.find("python");
    const std::string inside = (fs::path(function.python) / "bin/python").string();
    return (written != nullptr ? written->origin : origin) + ": " +
           (os::is_program(os::resolve(place.workdir, os::expand_home(inside)))
                ? quote(function.python) + " is a folder; did you mean " + quote(inside) + "?"
                : describe_missing(python, place));
  }
  const std::string script = os::resolve(place.workdir, script_of(function));
  if (!function.target.starts_with(script_of(function) + ":") || os::exists(script))
    return std::nullopt;
  return origin + ": there is no file " + quote(os::shorten(os::absolute(script)));
}

}  // namespace

std::optional<std::string> find_missing_program(const LoadedSweep& loaded) {
  if (std::ranges::none_of(loaded.sweep.pools, &config::Pool::is_local)) return std::nullopt;
  const config::Command& command = loaded.sweep.command;
  const config::DocumentNode& document = loaded.sweep.document;
  const Place place = first_place(loaded);
  const auto& placeholders = command.workdir_template().placeholders;
  const config::DocumentNode* workdir = document.find("workdir");
  if (workdir != nullptr && placeholders.empty() && !os::is_folder(place.workdir)) {
    return workdir->origin + ": there is no folder " + quote(os::shorten(place.workdir));
  }
  if (const auto& function = command.function())
    return find_missing_function(loaded.sweep, *function, place);
  std::optional<std::string> program = command.program();
  const config::DocumentNode& written = *document.find("command");
  std::vector<std::string> words = written_words(written);
  if (program == "/usr/bin/env" && words.size() > 1 && is_shell_safe(words[1]) &&
      words[1].find('=') == std::string::npos && !words[1].starts_with('-')) {
    words.erase(words.begin());
    program = words[0];
  }
  const auto is_template = [&](const std::string& path) {
    return std::ranges::count(command.forms(), fs::path(path).lexically_normal().string(),
                              &config::Command::TemplateFile::name) > 0;
  };
  if (!program || is_template(*program)) return std::nullopt;
  if (!os::find_program(*program, place.path, place.workdir) &&
      !(command.is_shell_text() && program->find('/') == std::string::npos &&
        is_shell_word(*program))) {
    const bool is_macro = loaded.is_wandb_file && program == "python";
    return written.origin + ": " + describe_missing(*program, place) +
           (is_macro ? " For ${interpreter}, pass --set python=python3" : "");
  }
  if (words.size() < 2 || !is_interpreter(*program) || !has_script_suffix(words[1]) ||
      is_template(words[1]) || words[1].starts_with('-') ||
      words[1].find('{') != std::string::npos ||
      (command.is_shell_text() && !is_shell_safe(words[1]))) {
    return std::nullopt;
  }
  const std::string script = os::resolve(place.workdir, words[1]);
  // Shells also look for a script on PATH.
  if (os::exists(script) || os::find_program(words[1], place.path, place.workdir))
    return std::nullopt;
  return written.origin + ": there is no script " + quote(os::shorten(os::absolute(script)));
}

Table digest_scripts(const LoadedSweep& loaded) {
  const auto& function = loaded.sweep.command.function();
  const std::string workdir =
      function ? loaded.sweep.command.working_folder() : first_place(loaded).workdir;
  Table digests;
  for (const config::Command::TemplateFile& form : loaded.sweep.command.forms()) {
    if (find(digests, form.source) == nullptr) digests.emplace_back(form.source, form.digest);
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
