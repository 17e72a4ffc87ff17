// Defines the commands and flags, with their help. This is the only file that uses CLI11.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/commands.h"
#include "help/command_spec.h"
#include "os/files.h"
#include "wandb/translate.h"

namespace winnow::cli {
namespace {

constexpr const char* kVersion = "winnow " WINNOW_VERSION;

using Read = std::function<void(const std::string&)>;

// If an option is given twice, the last value counts.
CLI::Option* option(CLI::App& app, const std::string& names, const std::string& type,
                    const std::string& help, const Read& read) {
  const CLI::callback_t take = [read](const CLI::results_t& given) {
    read(given.back());
    return true;
  };
  return app.add_option(names, take, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

CLI::Option* text(CLI::App& app, const std::string& names, const std::string& type,
                  const std::string& help, auto& target) {
  return option(app, names, type, help, [&target](const std::string& given) { target = given; });
}

// Numbers are parsed here, because CLI11 would read 010 as octal.
CLI::Option* number(CLI::App& app, const std::string& names, const std::string& help,
                    std::int64_t least, auto& target) {
  return option(app, names, "N", help, [&target, names, least](const std::string& given) {
    const auto value = parse_integer(given);
    if (!value || *value < least) {
      throw InputError(fmt::format("{} takes a whole number from {}, not {}",
                                   split(names, ',').back(), least, quote(given)));
    }
    target = value.value_or(least);
  });
}

template <class Enum>
CLI::Option* choice(CLI::App& app, const std::string& name, const std::string& help, auto& target) {
  const std::string words =
      join(std::vector<std::string>(kNames<Enum>.begin(), kNames<Enum>.end()), "|");
  return option(app, name, words, help, [&target, name, words](const std::string& given) {
    const auto value = from_name<Enum>(lowercase(given));
    if (!value) throw InputError(fmt::format("{} takes {}, not {}", name, words, quote(given)));
    target = value.value_or(Enum());
  });
}

void repeated(CLI::App& app, const std::string& names, const std::string& type,
              const std::string& help, const Read& read) {
  app.add_option(names)
      ->description(help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each(read);
}

// Adds a flag that stands for a key of the sweep file.
void setting(CLI::App& app, const std::string& names, const std::string& type,
             const std::string& key, const std::string& help, run::Source& source) {
  option(app, names, type, help, [&source, names, key](const std::string& given) {
    source.flags.settings.push_back(
        {fmt::format("{} {}", split(names, ',').back(), printable(given)), key, given});
  });
}

// Adds a flag without a value. Any --set of the keys below its own comes after it.
void switch_on(CLI::App& app, const std::string& name, const std::string& key,
               const std::string& value, const std::string& help, run::Source& source) {
  app.add_flag_callback(
         name,
         [&source, name, key, value] {
           source.flags.settings.insert(source.flags.settings.begin(), {name, key, value});
         },
         help)
      ->disable_flag_override();
}

void add_limits(CLI::App& app, run::Source& source) {
  setting(app, "-j,--jobs", "N", "limits.jobs", "Trials at once, at most", source);
  setting(app, "--time-limit", "DURATION", "limits.time", "Have exited by then, such as 1h30m",
          source);
}

void add_pool_options(CLI::App& app, run::Source& source) {
  text(app, "--pool", "FILE", "Take the [[pool]] tables from this file", source.pool_file);
  setting(app, "--node-cpus", "N", "pool.cpus", "CPUs to offer, in place of those found", source);
  setting(app, "--node-gpus", "N", "pool.gpus", "GPUs to offer", source);
  setting(app, "--node-memory", "SIZE", "pool.memory", "Memory to offer", source);
}

CLI::Option* add_goal(CLI::App& app, const std::string& name, const std::string& goal,
                      const std::string& help, run::Source& source) {
  const CLI::callback_t take = [&source, name, goal](const CLI::results_t& metrics) {
    if (std::ranges::count(metrics, metrics[0]) < std::ssize(metrics)) {
      throw InputError(name +
                       " takes one metric; for several objectives, write [[objective]] for each in "
                       "a sweep file");
    }
    const std::string origin = name + " " + printable(metrics[0]);
    source.flags.settings.push_back({origin, "objective.metric", metrics[0], true});
    source.flags.settings.push_back({origin, "objective.goal", goal, true});
    return true;
  };
  return app.add_option(name, take, help)
      ->type_name("METRIC")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_settings(CLI::App& app, run::Source& source) {
  repeated(app, "-p,--param", "NAME=SPEC",
           "A parameter: a,b,c or 1..8 or 0..1:0.1 or 1e-5..1e-1:log, or as in Hydra",
           [&source](const std::string& given) { source.flags.params.push_back(given); });
  repeated(app, "--set", "KEY=VALUE", "Any key of the sweep file, such as limits.retries=2",
           [&source](const std::string& given) {
             source.flags.settings.push_back(config::parse_setting(given));
           });
  setting(app, "--booleans", "switch|negate|lower|python|digit", "booleans",
          "How the command spells true and false", source);
  add_goal(app, "--minimize", "min", "Look for the lowest value of this metric", source)
      ->excludes(add_goal(app, "--maximize", "max", "Look for the highest", source));
  setting(app, "--trials", "N", "search.trials", "Configurations to try in all", source);
  setting(app, "--trainings", "N", "search.trainings",
          "Steps to run in all, in full trainings' worth", source);
  switch_on(app, "--early-stop", "early_stop", "{ type = 'auto' }",
            "Stop poor trials early, and resume those that deserve it", source);
  switch_on(app, "--baseline", "search.baseline", "true",
            "First run the script with its own defaults, and show gains over that", source);
  switch_on(app, "--confirm", "search.confirm", "true",
            "At the end, race the best few on fresh seeds", source);
  setting(app, "--sampler", "auto|grid|random|sobol|tpe|gp", "search.sampler",
          "How configurations are chosen", source);
  setting(app, "--seed", "N", "search.seed", "The seed of the search and of trials", source);
  setting(app, "--cpus", "N", "resources.cpus", "CPUs for each trial; may be a fraction", source);
  setting(app, "--gpus", "N", "resources.gpus", "GPUs for each trial: a number, a fraction or auto",
          source);
  setting(app, "--memory", "SIZE", "resources.memory", "Memory for each trial, such as 4GiB",
          source);
  add_pool_options(app, source);
  add_limits(app, source);
}

void add_edit_options(CLI::App& app, run::Options& run, const std::string& about_file) {
  run::Source& source = run.source;
  text(app, "FILE", "", about_file, source.file);
  add_settings(app, source);
  text(app, "--dir", "DIR", "The sweep directory; NAME.winnow by default", source.directory);
  app.add_flag("--retry-failed", run.resuming.retry_failed, "Queue failed trials again");
  choice<store::Accept>(app, "--accept-changes", "What to do with results from before a change",
                        run.resuming.accept);
}

void add_run_options(CLI::App& app, run::Options& run) {
  add_edit_options(app, run,
                   "The sweep file, ours or W&B's, or - for stdin; or give a command after --");
  app.add_flag("--fresh", run.resuming.fresh, "Move the sweep directory aside and start anew");
  app.add_flag("-q,--quiet", run.quiet, "Print only errors and failed trials");
}

constexpr std::string_view kBeforeExample = "Example:\n  ";

help::CommandSpec describe(const CLI::App& app) {
  help::CommandSpec command{app.get_name(), app.get_description(),
                            app.get_footer().substr(kBeforeExample.size())};
  for (const CLI::Option* one : app.get_options()) {
    const std::string type = one->get_items_expected_max() == 0 ? "" : one->get_type_name();
    if (one->get_positional()) {
      command.arguments.push_back(
          {{type.empty() ? one->get_name() : type}, one->get_required(), one->get_description()});
    } else if (one != app.get_help_ptr()) {
      command.flags.push_back(
          {join(one->get_snames(), ""), one->get_lnames().at(0), {type}, one->get_description()});
    }
  }
  return command;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", kVersion);
    app_.footer("For a command's flags and an example: winnow COMMAND --help");
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(34);
    add_run_commands();
    add_query_commands();
    add_steering_commands();
    add_control_commands();
    add_help_commands();
  }

  Command parse(std::vector<std::string> words) {
    check_command(words);
    run::Source* source = source_of(words[0]);
    const bool takes_command = source != nullptr || words[0] == "checkout";
    const auto dashes = takes_command ? std::ranges::find(words, "--") : words.end();
    if (dashes != words.end()) {
      checkout_.command = {dashes + 1, words.end()};
      if (checkout_.command.empty()) throw InputError("the command after -- is missing");
      if (source != nullptr) set_command(checkout_.command, source->flags);
      words.erase(dashes, words.end());
    }
    const std::string name = words[0];
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::CallForHelp&) {
      return Print{app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return Print{std::string(version.what()) + "\n"};
    } catch (const CLI::ExtrasError&) {
      refuse_extras(name, takes_command);
    } catch (const CLI::ParseError& error) {
      if (std::string_view(error.what()) == "--trial is required")
        throw InputError(fmt::format("name the trial with -t, as in winnow {} -t 7", name));
      throw InputError(fmt::format("{}; see winnow {} --help", printable(error.what()), name));
    }
    return chosen_;
  }

 private:
  CLI::App& add(const std::string& name, const std::string& help, const std::string& example) {
    return *app_.add_subcommand(name, help)
                ->group("Commands")
                ->footer(std::string(kBeforeExample) + example);
  }

  template <class Options>
  CLI::App& add(const std::string& name, const std::string& help, const std::string& example,
                Options& options) {
    CLI::App& command = add(name, help, example);
    command.callback([this, &options] { chosen_ = options; });
    if constexpr (requires { options.sweep; }) {
      text(command, "SWEEP", "", "A sweep file or directory; by default the only one here",
           options.sweep);
    }
    if constexpr (requires { options.json; })
      command.add_flag("--json", options.json, "Print JSON");
    return command;
  }

  run::Source* source_of(const std::string& command) {
    if (command == "import") return &import_.source;
    if (command == "plan") return &plan_.source;
    if (command == "apply") return &apply_.source;
    return command == "run" ? &run_.source : nullptr;
  }

  void add_run_commands() {
    CLI::App& run = add("run", "Run a sweep, or resume it",
                        "winnow run -p lr=0.1,0.01 -p layers=1..4 --minimize loss -- "
                        "python train.py {@flags}",
                        run_);
    add_run_options(run, run_);
    run.add_flag("--detach", run_.detach, "Go on without the terminal once a trial has started");
    run.add_flag("--events", run_.events, "Print a line of JSON for each event");
    add_run_options(
        add("plan", "Show what run would do, and do nothing", "winnow plan sweep.toml", plan_),
        plan_);
    add_confirm();
    text(add("init", "Write a commented sweep file to start from", "winnow init", init_), "FILE",
         "", "Its name, by default sweep.toml; - for standard output", init_.file);
    CLI::App& import = add("import", "Print the sweep file for what W&B, Hydra or Optuna has",
                           "winnow import sweep.yaml --trials 50 > sweep.toml", import_);
    text(import, "FILE", "", "A W&B or Hydra file, train.py:objective, or an Optuna study",
         import_.source.file);
    import.add_flag("--results", import_.results, "Print the trials of a study or Ray Tune folder")
        ->needs("FILE");
    add_settings(import, import_.source);
    add_call();
    CLI::App& nodes = add("nodes", "Show what each node offers", "winnow nodes --json", nodes_);
    text(nodes, "FILE", "", "A sweep file, for its pool", nodes_.source.file);
    add_pool_options(nodes, nodes_.source);
  }

  void add_confirm() {
    CLI::App& confirm =
        add("confirm", "Race the best configurations on fresh seeds, to see if one wins",
            "winnow confirm --top 3 --repeats 5", confirm_);
    number(confirm, "--top", "So many of the best, beside the baseline; 3 by default", 1,
           confirm_.top);
    number(confirm, "--repeats", "Seeds for each, at most; 5 by default", 2, confirm_.repeats);
    add_pool_options(confirm, confirm_.options.source);
    add_limits(confirm, confirm_.options.source);
    confirm.add_flag("-q,--quiet", confirm_.options.quiet, "Print only errors and failed trials");
  }

  void add_call() {
    protocol::Function& function = call_.function;
    CLI::App& call = add("call", "Call a Python function once, as a trial would",
                         R"(winnow call train.py:objective '{"lr": 0.1}')", call_);
    text(call, "FUNCTION", "", "As in a sweep file", function.target)->required();
    text(call, "PARAMS", "", "A JSON object; by default $WINNOW_PARAMS", call_.params);
    text(call, "--python", "PROGRAM", "The interpreter; python3 by default", function.python);
    text(call, "--from", "DIR", "Import it in this folder", function.folder);
    repeated(call, "--objective", "NAME", "The name for a bare number; repeat it for a tuple",
             [&function](const std::string& name) { function.objectives.push_back(name); });
  }

  void add_query_commands() {
    CLI::App& status = add("status", "Show progress, resources, and why the next trial waits",
                           "winnow status --watch", status_);
    status.add_flag("-w,--watch", status_.watch, "Follow the sweep until it ends")
        ->excludes("--json");

    CLI::App& trials = add("trials", "List trials with their parameters and metrics",
                           "winnow trials --where \"state == 'completed'\" --sort loss", trials_);
    text(trials, "--where", "EXPR", "Only those for which this holds", trials_.selection.where);
    text(trials, "--sort", "COLUMN", "Lowest first; -COLUMN for highest", trials_.selection.sort);
    number(trials, "--limit", "At most this many", 0, trials_.selection.limit);
    choice<terminal::RowFormat>(trials, "--format", "How to print them", trials_.format);

    CLI::App& best = add("best", "Show the best configuration, or the Pareto set",
                         "winnow best --require 'accuracy > 0.9' --format args", best_);
    number(best, "--top", "This many, best first", 1, best_.top);
    choice<BestFormat>(best, "--format", "How to print it", best_.format);
    text(best, "--require", "EXPR", "Exit 1 unless this holds for the best", best_.require);
    best.add_flag("--all", best_.all, "Also rank trials that are no longer in the space");
    best.add_flag("--importance", best_.importance, "Show how much each parameter matters instead")
        ->excludes("--top", "--require", "--all");

    CLI::App& show =
        add("show", "Show one trial, and how to reproduce it", "winnow show -t 7", show_);
    number(show, "-t,--trial", "The trial's id", 1, show_.trial.value)->required();

    CLI::App& checkout =
        add("checkout", "Write out the code that a trial ran, and run a command in it",
            "winnow checkout -t 7 --to seventh", checkout_);
    number(checkout, "-t,--trial", "The trial's id", 1, checkout_.trial.value)->required();
    text(checkout, "--to", "DIR", "A new or empty folder", checkout_.folder)->required();

    CLI::App& logs = add("logs", "Print a trial's output", "winnow logs -t 7 --follow", logs_);
    number(logs, "-t,--trial", "The trial's id", 1, logs_.trial.value)->required();
    number(logs, "--attempt", "Of this attempt, not the last", 1, logs_.attempt);
    number(logs, "--rank", "Of this worker, not rank 0", 0, logs_.rank);
    logs.add_flag("-f,--follow", logs_.follow, "Go on printing until the attempt ends");

    CLI::App& report = add("report", "Write an HTML report that works offline",
                           "winnow report -o report.html", report_);
    report.add_option("SWEEP", report_.sweeps, "A sweep file or directory, or several to compare")
        ->type_name("");
    text(report, "-o,--output", "FILE", "By default NAME-report.html; - for standard output",
         report_.file);
    add("compare", "Set the results and the settings of sweeps side by side",
        "winnow compare old.winnow sweep.winnow", compare_)
        .add_option("SWEEP", compare_.sweeps, "Two or more sweep files or directories")
        ->type_name("");

    CLI::App& exporting = add("export", "Write curves and parameters for TensorBoard",
                              "winnow export --tensorboard runs/sweep", export_);
    text(exporting, "--tensorboard", "DIR", "A new or empty folder, or an earlier export",
         export_.tensorboard)
        ->required();
    text(exporting, "--where", "EXPR", "Only the trials for which this holds", export_.where);

    CLI::App& sql = add("sql", "Query the sweep's database",
                        "winnow sql 'select lr, min(loss) from results group by lr'", sql_);
    text(sql, "QUERY", "", "One SQL statement that reads the views", sql_.query);
    choice<terminal::RowFormat>(sql, "--format", "How to print the rows", sql_.format);
    sql.callback([this] {
      if (sql_.query.empty()) sql_.query = std::exchange(sql_.sweep, std::nullopt).value_or("");
      if (sql_.query.empty()) throw InputError("a query is needed; see winnow sql --help");
      chosen_ = sql_;
    });
  }

  void add_steering_commands() {
    option(add("wait", "Wait for a sweep to end, and exit as it did", "winnow wait --timeout 2h",
               wait_),
           "--timeout", "DURATION", "Exit 124 if it is still running by then",
           [this](const std::string& given) {
             const config::DocumentNode place{.origin = "--timeout"};
             wait_.timeout = place.with_origin([&] { return parse_duration(given); });
           });
    add_edit_options(add("apply", "Give a running sweep an edited file, or other flags",
                         "winnow apply --trials 200 --jobs 8", apply_),
                     apply_, "The edited sweep file; without one, the flags amend what is running");
    CLI::App& command = add("add", "Run one more configuration, ahead of the search",
                            "winnow add lr=3e-4 layers=6", add_);
    command
        .add_option("VALUES", add_.words,
                    "NAME=VALUE for each parameter, after the sweep's name if needed")
        ->type_name("");
  }

  void add_control_commands() {
    CLI::App& stop =
        add("stop", "Stop a running sweep, or one trial", "winnow stop --drain", stop_);
    stop.add_flag("--drain", stop_.drain, "Let running trials finish")
        ->excludes(number(stop, "-t,--trial", "Cancel only this trial", 1, stop_.trial));

    CLI::App& discard = add("discard", "Set trials aside, so that they can run again",
                            "winnow discard --where 'layers == 4'", discard_);
    text(discard, "--where", "EXPR", "Those for which this holds", discard_.where)->required();

    CLI::App& clean = add("clean", "Remove the files of all but the best finished trials",
                          "winnow clean --keep-best 3", clean_);
    number(clean, "--keep-best", "Configurations whose files stay", 0, clean_.keep_best)
        ->required();
  }

  void add_help_commands() {
    CLI::App& completion = add("completion", "Print the script that lets a shell complete winnow",
                               "winnow completion fish > ~/.config/fish/completions/winnow.fish");
    choice<help::Shell>(completion, "SHELL", "The shell to complete in", shell_)->required();
    completion.callback([this] { chosen_ = Print{help::completion(describe_all(), shell_)}; });
    add("manual", "Print the man page", "winnow manual | man -l -").callback([this] {
      chosen_ = Print{help::man_page(describe_all())};
    });
  }

  help::ProgramSpec describe_all() {
    help::ProgramSpec program{WINNOW_VERSION, app_.get_description()};
    for (const CLI::App* command : app_.get_subcommands({})) {
      program.commands.push_back(describe(*command));
      program.commands.back().takes_command = source_of(command->get_name()) != nullptr;
    }
    return program;
  }

  void check_command(std::vector<std::string>& words) {
    if (words.empty()) throw InputError("a command is needed\n\n" + std::string(trim(app_.help())));
    if (words[0] == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    const std::string& name = words[0];
    std::vector<std::string> known{"--help", "--version", "-h"};
    for (const CLI::App* command : app_.get_subcommands({})) known.push_back(command->get_name());
    if (std::ranges::count(known, name) > 0) return;
    const std::string hint = name.ends_with(".toml") || wandb::is_sweep_file(name)
                                 ? "; did you mean winnow run " + printable(name) + "?"
                                 : suggest(name, known);
    throw InputError("unknown command " + quote(name) +
                     (hint.empty() ? "; see winnow --help" : hint));
  }

  static void set_command(std::vector<std::string> words, config::Flags& flags) {
    flags.command_is_shell_text = words.size() == 1 &&
                                  words[0].find_first_of(" \t\n") != std::string::npos &&
                                  !os::exists(words[0]);
    flags.command = std::move(words);
  }

  [[noreturn]] void refuse_extras(const std::string& name, bool takes_command) {
    const std::vector<std::string> extras = app_.remaining(true);
    const std::string extra = extras.empty() ? "" : extras[0];
    if (!extra.starts_with('-')) {
      throw InputError("unexpected argument " + quote(extra) +
                       (takes_command ? "; the trials' command goes after --" : ""));
    }
    const std::string flag(split(extra, '=')[0]);
    std::vector<std::string> known;
    for (const CLI::App* command : app_.get_subcommands()) {
      for (const CLI::Option* one : command->get_options()) known.push_back(one->get_name());
    }
    const bool has_format = std::ranges::count(known, "--format") > 0;
    const std::string hint = flag == "--json" && has_format ? "; write --format json"
                             : flag == "--state" && name == "trials"
                                 ? "; write --where \"state == 'failed'\""
                                 : suggest(flag, known);
    throw InputError(fmt::format("winnow {} has no flag {}{}", name, quote(flag),
                                 hint.empty() ? "; see winnow " + name + " --help" : hint));
  }

  CLI::App app_{"Runs hyperparameter sweeps: lazily, within your resources, and always resumable.",
                "winnow"};
  Command chosen_;
  Run run_;
  Plan plan_;
  Confirm confirm_;
  Init init_;
  Import import_;
  Export export_;
  Call call_;
  Nodes nodes_;
  Status status_;
  Trials trials_;
  Best best_;
  Show show_;
  Logs logs_;
  Sql sql_;
  Report report_;
  Compare compare_;
  Stop stop_;
  Wait wait_;
  Apply apply_;
  Add add_;
  Discard discard_;
  Clean clean_;
  Checkout checkout_;
  help::Shell shell_ = help::Shell::kBash;
};

}  // namespace

Command parse_command_line(std::vector<std::string> words) {
  // CLI11 answers by throwing, and a static program's first throw takes 10 ms to sort its tables.
  if (words.size() == 1 && words[0] == "--version") return Print{std::string(kVersion) + "\n"};
  return Parser().parse(std::move(words));
}

}  // namespace winnow::cli
