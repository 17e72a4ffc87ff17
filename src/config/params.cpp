#include "config/params.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/number.h"
#include "base/text.h"

namespace winnow::config {
namespace {

constexpr std::size_t kMostParameters = 1000;

Value read_value(const Node& node) {
  if (node.kind == Node::Kind::kScalar) {
    if (std::isnan(node.scalar.number().value_or(0))) {
      node.fail("nan equals nothing, so it cannot identify a configuration; write \"nan\" as text");
    }
    return node.scalar;
  }
  if (node.plain() == Value(Table{{"null", true}})) return {};
  List list;
  Table table;
  for (const Node& child : node.children) {
    if (node.is_table()) {
      table.emplace_back(child.key, read_value(child));
    } else {
      list.push_back(read_value(child));
    }
  }
  return node.is_table() ? Value(std::move(table)) : Value(std::move(list));
}

class ParamsReader {
 public:
  explicit ParamsReader(std::vector<std::string>& warnings) : warnings_(warnings) {}

  space::Space take() { return std::move(space_); }

  void read_group(const Node& group, const std::string& prefix) {
    for (const Node& node : group.entries()) {
      const std::string name = prefix + node.key;
      if (node.kind == Node::Kind::kGroup) {
        warn_if_meant_as_range(node, name);
        read_group(node, name + ".");
      } else {
        declare(node, name);
        space_.parameters.push_back({name, read_domain(node, name)});
      }
    }
  }

 private:
  void declare(const Node& node, const std::string& name) {
    if (names_.size() == kMostParameters) {
      node.fail("a sweep may have " + count_of(kMostParameters, "parameter") + " at most");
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
    if (!clash.empty()) node.fail(quote(clash) + " cannot be both a parameter and a group of them");
  }

  void warn_if_meant_as_range(const Node& group, const std::string& name) {
    if ((group.find("min") == nullptr || group.find("max") == nullptr) &&
        group.find("values") == nullptr) {
      return;
    }
    warnings_.push_back(fmt::format(
        "{0}: a header or a dotted key only groups, so this defines {1}; for one parameter, write "
        "{2} = {{ ... }}",
        group.origin, quote(name + "." + group.children[0].key), printable(group.key)));
  }

  // On the command line, whatever TOML does not read is text.
  void warn_if_meant_as_value(const Node& list) {
    for (const Node& item : list.children) {
      const auto& text = item.scalar.or_empty<std::string>();
      std::string_view advice;
      if (text.find('.') != std::string::npos && parse_float(text))
        advice = "a number needs a digit on both sides of its point";
      if (text == "True" || text == "False") advice = "a boolean is true or false";
      if (text.starts_with('['))
        advice = "write a,b,c without brackets, or use --set params.NAME=[...]";
      if (text.find("..") != std::string::npos && is_digit(text[0]))
        advice = "a range cannot be part of a list";
      if (advice.empty()) continue;
      warnings_.push_back(
          fmt::format("{}: {} is taken as text; {}", list.origin, quote(text), advice));
      return;
    }
  }

  space::Domain read_domain(const Node& node, const std::string& name) {
    if (node.kind == Node::Kind::kArray) return read_list(node, name);
    if (!node.is_table() || node.find("null") != nullptr)
      return space::Domain(List{read_value(node)});
    if (node.find("low") != nullptr || node.find("high") != nullptr) {
      node.fail("the ends of a range are called 'min' and 'max'");
    }
    node.allow_keys("in parameter " + quote(name),
                    {"value", "values", "min", "max", "step", "log", "type"},
                    {"weights", "mean", "std", "expr", "when", "grid"});
    const Node* value = node.find("value");
    const Node* values = node.find("values");
    if (value == nullptr && values == nullptr) return read_range(node, name);
    if (node.children.size() > 1) {
      node.fail(fmt::format("{} has '{}', which cannot be combined with other keys", quote(name),
                            value != nullptr ? "value" : "values"));
    }
    return value != nullptr ? space::Domain(List{read_value(*value)}) : read_list(*values, name);
  }

  space::Domain read_list(const Node& node, const std::string& name) {
    if (node.kind != Node::Kind::kArray) node.fail("'values' must be a list");
    if (node.children.empty())
      node.fail(quote(name) + " is an empty list, so there is nothing to try");
    space::Domain domain(read_value(node).or_empty<List>());
    if (node.origin.starts_with("-p ")) warn_if_meant_as_value(node);
    if (domain.size() < std::ssize(node.children)) {
      warnings_.push_back(fmt::format("{}: {} lists a value more than once; it runs once",
                                      node.origin, quote(name)));
    }
    return domain;
  }

  static space::Domain read_range(const Node& node, const std::string& name) {
    const Node* min = node.find("min");
    const Node* max = node.find("max");
    if (min == nullptr || max == nullptr) {
      node.fail(quote(name) + " needs 'min' and 'max', or 'values', or 'value'");
    }
    space::Range range{.min = min->number(), .max = max->number()};
    if (const Node* step = node.find("step")) range.step = step->number();
    if (const Node* log = node.find("log")) range.log = log->flag();
    if (const Node* type = node.find("type")) {
      range.integer = type->one_of(std::to_array<std::string_view>({"int", "float"})) == 0;
    } else if (range.min == Value(0) && range.max == Value(1) && range.step.is_null()) {
      node.fail(quote(name) +
                " from 0 to 1 could be two integers or any fraction; write 0.0 and 1.0 for "
                "fractions, or give a step or a type");
    } else {
      range.integer = range.min.get<double>() == nullptr && range.max.get<double>() == nullptr &&
                      range.step.get<double>() == nullptr;
    }
    return node.locating([&] { return space::Domain(range); }, quote(name) + ": ");
  }

  std::vector<std::string>& warnings_;
  space::Space space_;
  std::set<std::string> names_;
  std::set<std::string> groups_;
};

}  // namespace

space::Space read_params(const Node& params, std::vector<std::string>& warnings) {
  ParamsReader reader(warnings);
  reader.read_group(params, "");
  return reader.take();
}

}  // namespace winnow::config
