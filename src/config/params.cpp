#include "config/params.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/number.h"
#include "base/secrets.h"
#include "base/text.h"
#include "config/tracker.h"
#include "config/values.h"
#include "config/zip.h"

namespace winnow::config {
namespace {

constexpr std::size_t kMaxParameters = 1000;
constexpr std::size_t kMaxConstraints = 1000;

// Checks the keys that give a parameter its values, and which others stand beside each.
void check_keys(const DocumentNode& node, const std::string& name) {
  if (node.find("low") != nullptr || node.find("high") != nullptr) {
    node.fail("the ends of a range are called 'min' and 'max'");
  }
  node.allow_keys("in parameter " + quote(name),
                  {"value", "values", "weights", "min", "max", "mean", "std", "step", "log", "type",
                   "expr", "when", "null", "grid", "round", "alpha", "beta", "booleans"});
  if (node.find("weights") != nullptr && node.find("values") == nullptr) {
    node.fail(quote(name) + " has 'weights', which need 'values'");
  }
  for (const char* sole : {"value", "values", "expr", "null"}) {
    for (const DocumentNode& other : node.children) {
      if (node.find(sole) == nullptr || other.key == sole || other.key == "when" ||
          other.key == "weights" || other.key == "booleans" ||
          (other.key == "grid" && node.find("expr") == nullptr))
        continue;
      other.fail(fmt::format("{} has '{}', which cannot be combined with '{}'", quote(name), sole,
                             other.key));
    }
  }
}

void check_no_secret(const DocumentNode& node, const space::Parameter& parameter) {
  const space::Domain& domain = parameter.domain;
  const std::string name = parameter.name.substr(parameter.name.rfind('.') + 1);
  for (std::int64_t i = 0; domain.is_listed() && i < domain.size(); ++i) {
    if (!is_secret_setting(name, domain.at(i).or_empty<std::string>())) continue;
    node.fail(quote(parameter.name) +
              " holds a secret, and parameters are stored and shown; pass it in [env], or as a "
              "fixed flag of the command");
  }
}

class SpaceReader {
 public:
  SpaceReader(bool is_lenient, bool may_overlap, std::vector<std::string>& warnings)
      : is_lenient_(is_lenient), may_overlap_(may_overlap), warnings_(warnings) {}

  space::Space read(const DocumentNode& params, const DocumentNode& search) {
    read_group(params, "");
    for (std::size_t index = 0; index < names_in_order_.size(); ++index) read_parameter(index);
    if (const DocumentNode* zip = search.find("zip")) apply_zips(*zip, nodes_, parameters_);
    for (std::size_t index = 0; index < parameters_.size(); ++index) warn_of_repeats(index);
    for (std::size_t index = 0; index < parameters_.size(); ++index) check_grid(index);
    std::vector<space::Expression> constraints;
    for (const DocumentNode& item : search.items_of("constraints")) {
      if (parameters_.empty()) item.fail("there is no parameter to constrain");
      if (constraints.size() == kMaxConstraints)
        item.fail("there may be 1,000 constraints at most");
      constraints.push_back(read_expression(item, parameters_.size()));
    }
    const DocumentNode* written = search.find("constraints");
    return (written != nullptr ? *written : params).with_origin([&] {
      return space::Space(std::move(parameters_), constraints);
    });
  }

 private:
  void read_group(const DocumentNode& group, const std::string& prefix) {
    for (const DocumentNode& node : group.entries()) {
      const std::string name = prefix + node.key;
      if (node.is_group()) {
        if (!is_lenient_) warn_if_meant_as_range(node, name);
        read_group(node, name + ".");
      } else {
        declare(node, name);
        names_in_order_.push_back(name);
        nodes_.push_back(&node);
      }
    }
  }

  void declare(const DocumentNode& node, const std::string& name) {
    if (names_.size() == kMaxParameters) {
      node.fail("a sweep may have " + count_of(kMaxParameters, "parameter") + " at most");
    }
    const auto parts = split(name, '.');
    if (std::ranges::count(parts, "") > 0 || name.starts_with('@') || printable(name) != name ||
        name.find_first_of("{}") != std::string::npos) {
      node.fail(quote(name) + " cannot be a parameter's name");
    }
    if (!names_.insert(name).second) node.fail(quote(name) + " is defined twice");
    std::string clash = groups_.contains(name) ? name : "";
    for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;) {
      const std::string& group = *groups_.insert(name.substr(0, dot)).first;
      if (names_.contains(group)) clash = group;
    }
    if (!clash.empty() && !may_overlap_)
      node.fail(quote(clash) + " cannot be both a parameter and a group of them");
  }

  void warn_if_meant_as_range(const DocumentNode& group, const std::string& name) {
    if ((group.find("min") == nullptr || group.find("max") == nullptr) &&
        group.find("values") == nullptr) {
      return;
    }
    warnings_.push_back(fmt::format(
        "{0}: a header or a dotted key only groups, so this defines {1}; for one parameter, write "
        "{2} = {{ ... }}",
        group.origin, quote(name + "." + group.children[0].key), printable(group.key)));
  }

  // On the command line, whatever is not a number, a boolean or null is text.
  void warn_of_range_in_list(const DocumentNode& list) {
    for (const DocumentNode& item : list.children) {
      const auto& text = item.scalar.or_empty<std::string>();
      if (text.find("..") == std::string::npos || !is_digit(text[0])) continue;
      warnings_.push_back(fmt::format("{}: {} is taken as text; a range cannot be part of a list",
                                      list.origin, quote(text)));
      return;
    }
  }

  static void check_step(const DocumentNode& node, const space::Parameter& parameter) {
    const DocumentNode* step = node.find("step");
    if (step == nullptr || parameter.domain.size() != 1) return;
    const Value range = node.plain();
    if (range["min"].is_null() || range["max"].is_null() ||
        range["min"].number() == range["max"].number())
      return;
    step->fail(fmt::format("the step of {} is wider than its range, which would give only {}",
                           quote(parameter.name), to_text(range["min"])));
  }

  // The expression may name only the parameters before `end`.
  [[nodiscard]] space::Expression read_expression(const DocumentNode& node, std::size_t end) const {
    const std::string& text = node.text();
    space::Expression expression =
        node.with_origin([&] { return space::Expression(text, names_in_order_); });
    for (const std::size_t position : expression.positions()) {
      if (position < end) continue;
      node.fail(position == end
                    ? quote(names_in_order_[end]) + " cannot depend on itself"
                    : fmt::format("{} can depend only on earlier parameters; move {} above it",
                                  quote(names_in_order_[end]), quote(names_in_order_[position])));
    }
    return expression;
  }

  void read_parameter(std::size_t index) {
    const DocumentNode& node = *nodes_[index];
    const std::string& name = names_in_order_[index];
    if (node.is_table()) check_keys(node, name);
    if (node.origin.starts_with("-p ")) warn_of_range_in_list(node);
    space::Parameter& parameter =
        parameters_.emplace_back(space::Parameter{name, read_domain(node, name)});
    if (!is_lenient_) check_step(node, parameter);
    check_no_secret(node, parameter);
    if (const DocumentNode* when = node.find("when"))
      parameter.when = read_expression(*when, index);
    if (const DocumentNode* expr = node.find("expr"))
      parameter.expr = read_expression(*expr, index);
    if (const DocumentNode* grid = node.find("grid")) parameter.grid = grid->flag();
  }

  void check_grid(std::size_t index) const {
    const space::Parameter& parameter = parameters_[index];
    if (!parameter.grid) return;
    if (!parameter.domain.size())
      nodes_[index]->fail("grid = true needs a list, or a range with both ends and a step");
    for (const std::size_t input :
         parameter.when ? parameter.when->positions() : std::vector<std::size_t>()) {
      if (parameters_[input].grid || parameters_[input].is_constant()) continue;
      nodes_[index]->fail(
          fmt::format("{} has grid = true, so {}, on which it depends, needs that too",
                      quote(parameter.name), quote(parameters_[input].name)));
    }
  }

  static space::Domain read_domain(const DocumentNode& node, const std::string& name) {
    if (const auto listed = read_listed(node, name))
      return space::Domain(listed->values, listed->weights);
    if (const DocumentNode* null = node.find("null"); null != nullptr && !null->flag()) {
      null->fail("for null, write { null = true }");
    }
    if (node.find("null") != nullptr || node.find("expr") != nullptr)
      return space::Domain(List{Value()});
    const DocumentNode* value = node.is_table() ? node.find("value") : &node;
    return value != nullptr ? space::Domain(List{read_value(*value)}) : read_range(node, name);
  }

  void warn_of_repeats(std::size_t index) {
    const space::Parameter& parameter = parameters_[index];
    const DocumentNode& node = *nodes_[index];
    const DocumentNode* list = node.is_table() ? node.find("values") : &node;
    if (list == nullptr || parameter.zip || node.find("weights") != nullptr ||
        parameter.domain.size() >= std::ssize(list->children)) {
      return;
    }
    warnings_.push_back(fmt::format("{}: {} lists a value more than once; it runs once",
                                    list->origin, quote(parameter.name)));
  }

  bool is_lenient_;
  bool may_overlap_;  // A parameter may also be a group of others.
  std::vector<std::string>& warnings_;
  std::vector<std::string> names_in_order_;
  std::vector<const DocumentNode*> nodes_;
  std::vector<space::Parameter> parameters_;
  std::set<std::string> names_;
  std::set<std::string> groups_;
};

}  // namespace

space::Space read_space(const DocumentNode& document, std::vector<std::string>& warnings) {
  const DocumentNode absent{.origin = document.origin};
  const auto section = [&](std::string_view name) -> const DocumentNode& {
    return document.find(name) != nullptr ? *document.find(name) : absent;
  };
  const bool is_lenient = document.find(tracker_key()) != nullptr;
  // For Hydra, `model` chooses a file and `model.lr` changes a value in it.
  const bool is_for_hydra =
      to_text(section("command").plain()).find("{@hydra}") != std::string::npos;
  return SpaceReader(is_lenient, is_lenient || is_for_hydra, warnings)
      .read(section("params"), section("search"));
}

KeyPaths key_paths_of(const DocumentNode& params) {
  KeyPaths paths;
  for (const DocumentNode& child : params.children) {
    if (!child.is_group()) {
      paths[child.key] = {child.key};
      continue;
    }
    for (auto& [name, path] : key_paths_of(child)) {
      path.insert(path.begin(), child.key);
      paths[child.key + "." + name] = std::move(path);
    }
  }
  return paths;
}

const DocumentNode* definition_of(const DocumentNode& params, std::string_view name) {
  for (const DocumentNode& child : params.children) {
    if (name == child.key) return &child;
    if (!child.is_group() || !name.starts_with(child.key + ".")) continue;
    if (const DocumentNode* inner = definition_of(child, name.substr(child.key.size() + 1)))
      return inner;
  }
  return nullptr;
}

}  // namespace winnow::config
