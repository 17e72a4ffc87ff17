#include "wandb/translate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "wandb/command.h"
#include "wandb/hyperband.h"
#include "wandb/nodes.h"
#include "wandb/parameters.h"
#include "wandb/yaml.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;

constexpr auto kKeys = std::to_array<std::string_view>(
    {"method", "parameters", "program", "command", "metric", "metrics", "early_terminate",
     "run_cap", "name", "description", "project", "entity", "apiVersion", "kind", "controller",
     "job", "image_uri", "scheduler"});

// Removes a setting from the flags, and returns its last value.
std::optional<std::string> take_setting(config::Flags& flags, std::string_view key) {
  std::optional<std::string> value;
  for (const config::Setting& setting : flags.settings) {
    if (setting.key == key) value = setting.value;
  }
  std::erase_if(flags.settings, [&](const config::Setting& one) { return one.key == key; });
  return value;
}

class Translator {
 public:
  Translator(const DocumentNode& file, config::Flags flags, const config::LoadContext& context,
             Translation& result)
      : file_(file), flags_(std::move(flags)), context_(context), result_(result) {}

  void translate() {
    if (file_.find("parameters") == nullptr)
      file_.fail("this is no W&B sweep file: it has no 'parameters' at its top level");
    read_descriptions();
    const std::string method = read_method();
    Parameters parameters =
        translate_parameters(*file_.find("parameters"), method == "grid", warnings());
    document().origin = file_.origin;
    add_command(parameters.params);
    add_client();
    add_objectives(method);
    document().set({"params"}, std::move(parameters.params));
    add_search(method, parameters.is_finite);
    if (const DocumentNode* hyperband = given(file_, "early_terminate"))
      document().set({"early_stop"}, translate_hyperband(*hyperband, warnings()));
    document().set({"limits", "grace"}, config::scalar_node("30s", file_.origin));
    config::apply(flags_, document());
    find_missing(method);
  }

 private:
  DocumentNode& document() { return result_.document; }
  std::vector<std::string>& warnings() { return result_.warnings; }

  void read_descriptions() {
    warn_of_unknown_keys(file_, kKeys, warnings());
    for (const char* key : {"job", "image_uri", "scheduler"}) {
      if (const DocumentNode* entry = given(file_, key)) {
        warnings().push_back(
            fmt::format("{}: '{}' is for W&B's own launcher, and has no effect; see --pool",
                        entry->origin, key));
      }
    }
    for (const char* key : {"name", "description"}) {
      if (const DocumentNode* label = given(file_, key))
        result_.descriptions.push_back(to_text(label->plain()));
    }
  }

  [[nodiscard]] std::string read_method() const {
    const DocumentNode* method = given(file_, "method");
    if (method == nullptr) file_.fail("there is no method; add method: grid, random or bayes");
    if (lowercase(to_text(method->scalar)) != "custom") {
      std::ignore = method->one_of(std::to_array<std::string_view>({"grid", "random", "bayes"}));
    } else if (std::ranges::count(flags_.settings, "search.sampler", &config::Setting::key) == 0) {
      method->fail(
          "'custom' leaves the search to another program; for winnow's, pass --sampler auto");
    }
    return lowercase(method->text());
  }

  void add_command(const DocumentNode& params) {
    Program program;
    const DocumentNode* file = given(file_, "program");
    if (file != nullptr) program.file = file->text_or_number();
    if (auto flag = take_setting(flags_, "program")) program.file = std::move(flag);
    if (auto python = take_setting(flags_, "python")) program.interpreter = std::move(*python);
    if (!flags_.command.empty()) {
      for (std::string& word : flags_.command) word = placeholder_for(word).value_or(word);
      result_.command_words = flags_.command;
      return;
    }
    const DocumentNode* written = given(file_, "command");
    const DocumentNode usual =
        config::array_node((file != nullptr ? *file : file_).origin,
                           {"${env}", "${interpreter}", "${program}", "${args}"});
    const bool is_usual = written == nullptr || written->plain() == Value(List());
    Command command =
        translate_command(is_usual ? usual : *written, params, program, context_, warnings());
    if (command.lacks_program) return;
    document().set({"command"}, std::move(command.items));
    if (!command.env.children.empty()) document().set({"env"}, std::move(command.env));
    result_.command_words = std::move(command.literal);
  }

  void add_client() {
    DocumentNode client{.origin = file_.origin};
    for (const char* key : {"project", "entity"}) {
      if (const DocumentNode* label = given(file_, key))
        put(client, key, label->text_or_number(), *label);
    }
    client.comment = "scripts get wandb.config, and wandb.log is recorded";
    document().set({"wandb"}, std::move(client));
  }

  void add_objectives(const std::string& method) {
    const DocumentNode* several = given(file_, "metrics");
    if (const DocumentNode* metric = given(file_, "metric")) {
      if (several != nullptr) several->fail("a sweep has 'metric' or 'metrics', but not both");
      document().set({"objective"}, objective(*metric, method));
    } else if (several != nullptr && method != "custom") {
      several->fail("'metrics' needs method: custom; for one objective, write 'metric'");
    } else if (several != nullptr) {
      DocumentNode list = config::array_node(several->origin);
      for (const DocumentNode& one : several->one_or_more())
        list.children.push_back(objective(one, method));
      document().set({"objective"}, std::move(list));
    }
  }

  DocumentNode objective(const DocumentNode& metric, const std::string& method) {
    const DocumentNode* name = metric.is_table() ? given(metric, "name") : nullptr;
    if (name == nullptr) metric.fail("a metric needs 'name', as in metric: {name: val_loss}");
    warn_of_unknown_keys(metric,
                         std::to_array<std::string_view>(
                             {"name", "goal", "target", "impute", "impute_while_running"}),
                         warnings());
    for (const char* key : {"impute", "impute_while_running"}) {
      const DocumentNode* impute = given(metric, key);
      const std::string how = impute != nullptr ? to_text(impute->plain()) : "false";
      if (how == "false" || (how == "worst" && impute->key == "impute")) continue;
      warnings().push_back(fmt::format(
          "{}: '{}' has no effect; winnow's search avoids failures and allows for running trials",
          impute->origin, key));
    }
    if (name->text_or_number().starts_with('_'))
      warnings().push_back(name->origin +
                           ": winnow does not hear W&B's own metrics, whose names start with _");
    const DocumentNode* goal = given(metric, "goal");
    // W&B takes any other word for minimize, also one that plainly means the opposite.
    const std::string aim =
        goal != nullptr ? lowercase(to_text(goal->plain())).substr(0, 3) : "min";
    if (goal != nullptr && aim != "min" && aim != "max")
      goal->fail("the goal must be minimize or maximize, not " + quote(to_text(goal->plain())));
    DocumentNode table{.origin = metric.origin};
    put(table, "metric", name->text_or_number(), *name);
    put(table, "goal", aim, metric);
    if (method == "bayes") put(table, "reduce", "best", metric);
    if (const DocumentNode* target = given(metric, "target")) table.set({"target"}, *target);
    return table;
  }

  void add_search(const std::string& method, bool is_finite) {
    DocumentNode search{.origin = file_.origin};
    // Left to choose, winnow would walk a small space in order.
    const std::string adaptive = is_finite ? "gp" : "auto";
    put(search, "sampler", method == "bayes" ? adaptive : method, *file_.find("method"));
    if (const DocumentNode* cap = given(file_, "run_cap"))
      put(search, "trials", cap->integer(1), *cap);
    document().set({"search"}, std::move(search));
  }

  void find_missing(const std::string& method) {
    if (document().find("command") == nullptr) {
      result_.missing.push_back(file_.origin +
                                ": there is no program; pass --set program=train.py, or a whole "
                                "command after --, as in -- python3 train.py");
    }
    if (document().find("objective") != nullptr) return;
    const DocumentNode* needing_metric =
        method == "bayes" ? file_.find("method") : given(file_, "early_terminate");
    if (needing_metric == nullptr) return;
    needing_metric->fail(
        (method == "bayes" ? method : needing_metric->key) +
        " needs a metric; add 'metric', or pass --minimize NAME or --maximize NAME");
  }

  const DocumentNode& file_;
  config::Flags flags_;
  const config::LoadContext& context_;
  Translation& result_;
};

}  // namespace

bool is_sweep_file(std::string_view path) {
  const std::string lower = lowercase(path);
  return lower.ends_with(".yaml") || lower.ends_with(".yml") || lower.ends_with(".json");
}

Translation translate(std::string_view bytes, const std::string& file_name, config::Flags flags,
                      const config::LoadContext& context, DocumentNode start) {
  Translation result;
  result.document = std::move(start);
  const DocumentNode file = parse_yaml(bytes, file_name, result.warnings);
  Translator(file, std::move(flags), context, result).translate();
  return result;
}

}  // namespace winnow::wandb
