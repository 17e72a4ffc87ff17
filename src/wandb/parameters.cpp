#include "wandb/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/text.h"
#include "config/values.h"
#include "wandb/distributions.h"
#include "wandb/nodes.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;

std::vector<double> read_probabilities(const DocumentNode& list, std::size_t count) {
  if (!list.is_array() || list.children.size() != count) {
    list.fail("'probabilities' must be a list of " +
              count_of(static_cast<std::int64_t>(count), "number") + ", one for each value");
  }
  std::vector<double> shares;
  double sum = 0;
  for (const DocumentNode& item : list.children) {
    sum += shares.emplace_back(item.real());
    if (shares.back() < 0) item.fail("a probability cannot be negative");
  }
  if (!(std::abs(sum - 1) < 2e-5))
    list.fail(fmt::format("'probabilities' must sum to 1, not {:.6g}", sum));
  return shares;
}

class Translator {
 public:
  Translator(bool for_grid, std::vector<std::string>& warnings)
      : for_grid_(for_grid), warnings_(warnings) {}

  Parameters translate(const DocumentNode& parameters) {
    DocumentNode params = group(parameters, "");
    return {std::move(params), is_finite_};
  }

 private:
  DocumentNode group(const DocumentNode& parameters, const std::string& prefix) {
    if (!parameters.is_table() || parameters.children.empty())
      parameters.fail("'parameters' must be a map from names to parameters, with at least one");
    DocumentNode result{.origin = parameters.origin};
    for (const DocumentNode& entry : parameters.children) {
      result.children.push_back(parameter(entry, prefix + entry.key));
      result.children.back().key = entry.key;
    }
    std::ranges::sort(result.children, {}, &DocumentNode::key);
    return result;
  }

  DocumentNode parameter(const DocumentNode& node, const std::string& name) {
    if (!node.is_table()) {
      node.fail(fmt::format("{} needs a key that says what it is, such as '{}'", quote(name),
                            node.is_array() ? "values" : "value"));
    }
    if (const DocumentNode* inner = node.find("parameters")) {
      node.allow_keys("in the group " + quote(name), {"parameters"});
      return group(*inner, name + ".");
    }
    const std::string distribution = distribution_of(node, name);
    const std::string where = fmt::format("in {}, which is {}", quote(name), distribution);
    if (distribution == "constant") {
      node.allow_keys(where, {"value", "distribution"});
      return constant(required(node, "value", name), name);
    }
    if (distribution.starts_with("categorical")) {
      const bool is_weighted = distribution != "categorical";
      if (!is_weighted) node.allow_keys(where, {"values", "distribution"});
      node.allow_keys(where, {"values", "probabilities", "distribution"});
      return choices(required(node, "values", name),
                     is_weighted ? &required(node, "probabilities", name) : nullptr, name);
    }
    DocumentNode range = translate_range(node, name, for_grid_, warnings_);
    const bool has_steps = range.find("step") != nullptr || distribution == "int_uniform" ||
                           (range.find("round") != nullptr && range.find("mean") == nullptr);
    is_finite_ = is_finite_ && has_steps;
    return range;
  }

  DocumentNode constant(const DocumentNode& value, const std::string& name) {
    warn_of_text(value, name);
    if (value.is_scalar()) return value;
    DocumentNode definition{.kind = DocumentNode::Kind::kInline, .origin = value.origin};
    definition.set({"value"}, value);
    return definition;
  }

  // A value that is listed again is drawn more often.
  DocumentNode choices(const DocumentNode& values, const DocumentNode* probabilities,
                       const std::string& name) {
    if (!values.is_array() || values.children.empty())
      values.fail("'values' of " + quote(name) + " must be a list of at least one value");
    if (probabilities != nullptr && for_grid_)
      probabilities->fail("a grid takes every value, so 'probabilities' need method: random");
    const std::size_t count = values.children.size();
    const std::vector<double> shares = probabilities != nullptr
                                           ? read_probabilities(*probabilities, count)
                                           : std::vector<double>(count, 1);
    DocumentNode distinct = config::array_node(values.origin);
    std::vector<double> weights;
    std::unordered_map<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < count; ++i) {
      const DocumentNode& item = values.children[i];
      std::ignore = config::read_value(item);  // This refuses NaN, which would pass for null below.
      const auto [position, is_new] = positions.emplace(canonical(item.plain()), weights.size());
      if (is_new) {
        warn_of_text(item, name);
        distinct.children.push_back(item);
        weights.push_back(0);
      }
      weights[position->second] += shares[i];
    }
    if (for_grid_ || (probabilities == nullptr && weights.size() == count)) return distinct;
    DocumentNode definition{.kind = DocumentNode::Kind::kInline, .origin = values.origin};
    definition.set({"values"}, std::move(distinct));
    definition.set({"weights"},
                   config::array_node(values.origin, List(weights.begin(), weights.end())));
    return definition;
  }

  void warn_of_text(const DocumentNode& value, const std::string& name) {
    if (value.scalar != Value("None")) return;
    warnings_.push_back(fmt::format(
        "{}: None is text to YAML, and reaches wandb.config as 'None'; for no value of {}, write "
        "null",
        value.origin, quote(name)));
  }

  bool for_grid_;
  std::vector<std::string>& warnings_;
  bool is_finite_ = true;
};

}  // namespace

Parameters translate_parameters(const DocumentNode& parameters, bool for_grid,
                                std::vector<std::string>& warnings) {
  return Translator(for_grid, warnings).translate(parameters);
}

}  // namespace winnow::wandb
