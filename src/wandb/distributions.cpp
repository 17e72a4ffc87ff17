#include "wandb/distributions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "space/steps.h"
#include "wandb/nodes.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;

constexpr auto kDistributions = std::to_array<std::string_view>(
    {"constant", "categorical", "categorical_w_probabilities", "int_uniform", "uniform",
     "q_uniform", "log_uniform", "log_uniform_values", "q_log_uniform", "q_log_uniform_values",
     "inv_log_uniform", "inv_log_uniform_values", "normal", "q_normal", "log_normal",
     "q_log_normal", "beta", "q_beta"});

Value whole_if_possible(double number) {
  const auto whole = exact_integer(number);
  return whole ? Value(*whole) : Value(number);
}

class RangeTranslator {
 public:
  RangeTranslator(const DocumentNode& parameter, const std::string& name, bool for_grid,
                  std::vector<std::string>& warnings)
      : node_(parameter),
        name_(name),
        distribution_(distribution_of(parameter, name)),
        for_grid_(for_grid),
        warnings_(warnings),
        range_{.kind = DocumentNode::Kind::kInline, .origin = parameter.origin} {}

  DocumentNode translate() {
    if (has("normal")) {
      normal();
    } else if (has("beta")) {
      allow("a", "b");
      set("alpha", positive("a"));
      set("beta", positive("b"));
    } else {
      uniform();
    }
    if (for_grid_ && distribution_ != "int_uniform" && distribution_ != "q_uniform") {
      node_.fail(
          fmt::format("{} is {}, which a grid cannot walk; list its values, or use q_uniform",
                      quote(name_), distribution_));
    }
    if (is_quantized() && !for_grid_) quantize();
    return std::move(range_);
  }

 private:
  [[nodiscard]] bool has(std::string_view part) const {
    return distribution_.find(part) != std::string::npos;
  }
  [[nodiscard]] bool is_quantized() const { return distribution_.starts_with("q_"); }

  void set(const char* key, Value value) { put(range_, key, std::move(value), node_); }
  void warn(const std::string& text) { warnings_.push_back(node_.origin + ": " + text); }

  void allow(std::string_view first, std::string_view second) const {
    std::vector<std::string_view> keys{"distribution", first, second};
    if (is_quantized()) keys.emplace_back("q");
    const std::string quantized = "q_" + (has("int_") ? "uniform" : distribution_);
    if (const DocumentNode* q = node_.find("q");
        q != nullptr && std::ranges::count(kDistributions, quantized) > 0) {
      q->fail(fmt::format("{} is {}, which takes no 'q'; write distribution: {}", quote(name_),
                          distribution_, quantized));
    }
    node_.allow_keys(fmt::format("in {}, which is {}", quote(name_), distribution_), keys);
  }

  [[nodiscard]] double number(std::string_view key, std::optional<double> otherwise = {}) const {
    if (otherwise && node_.find(key) == nullptr) return *otherwise;
    const DocumentNode& entry = required(node_, key, name_);
    const double value = entry.real();
    if (!std::isfinite(value)) entry.fail(quote(key) + " must be finite");
    return value;
  }

  [[nodiscard]] double positive(std::string_view key) const {
    const double value = number(key, 1);
    if (value <= 0) node_.find(key)->fail(quote(key) + " must be above 0");
    return value;
  }

  [[nodiscard]] double power_of_e(std::string_view key, double exponent) const {
    const double power = std::exp(exponent);
    if (!std::isnormal(power)) {
      node_.find(key)->fail(fmt::format(
          "for {}, {} is an exponent, and e^{} is out of range{}", distribution_, quote(key),
          exponent, has("uniform") ? "; did you mean " + distribution_ + "_values?" : ""));
    }
    // Math libraries differ in the last bit.
    return parse_float(fmt::format("{:.11e}", power)).value_or(power);
  }

  void normal() {
    allow("mu", "sigma");
    const double mu = number("mu", 0);
    set("mean", has("log") ? power_of_e("mu", mu) : mu);
    set("std", positive("sigma"));
    if (has("log")) set("log", true);
  }

  void uniform() {
    allow("min", "max");
    const double min = number("min");
    const double max = number("max");
    if (min >= max) {
      node_.fail(fmt::format("{}: min ({}) must be below max ({}){}", quote(name_), min, max,
                             min == max ? "; for one value, write 'value'" : ""));
    }
    if (distribution_ == "int_uniform") {
      integers();
    } else if (distribution_ == "q_uniform" && for_grid_) {
      grid_steps(min, max);
    } else if (has("log") && !has("_values")) {
      exponents(min, max);
    } else {
      if (has("log") && min <= 0) {
        node_.find("min")->fail(fmt::format("for {}, min must be above 0; exponents go with {}",
                                            distribution_,
                                            replace_all(distribution_, "_values", "")));
      }
      set("min", min);
      set("max", max);
    }
    if (has("log")) set("log", true);
  }

  void integers() {
    const std::int64_t min = node_.find("min")->integer();
    const std::int64_t max = node_.find("max")->integer();
    set("min", min);
    set("max", max);
    if (min != 0 || max != 1) return;
    set("type", "int");
    if (node_.find("distribution") == nullptr && !for_grid_)
      warn(quote(name_) + " is only ever 0 or 1; for fractions, write 0.0 and 1.0");
  }

  // W&B counts the steps in floating point, and so sometimes reaches max after all.
  void grid_steps(double min, double max) {
    const double q = positive("q");
    const bool is_whole = exact_integer(min) && exact_integer(q);
    const Value first = is_whole ? whole_if_possible(min) : min;
    const Value step = is_whole ? whole_if_possible(q) : q;
    const auto steps = node_.with_origin(
        [&] { return space::Steps(first, whole_if_possible(std::ceil(max + q)), step, is_whole); });
    const Value last = steps.at(steps.nearest(std::ceil((max - min) / q) - 1));
    set("min", first);
    set("max", last);
    set("step", step);
    if (last.number() != max) range_.comment = fmt::format("W&B's grid stops short of {}", max);
  }

  void exponents(double min, double max) {
    const bool inverse = has("inv_");
    const double low = inverse ? power_of_e("max", -max) : power_of_e("min", min);
    const double high = inverse ? power_of_e("min", -min) : power_of_e("max", max);
    set("min", low);
    set("max", high);
    range_.comment = fmt::format("{} with exponents {} to {}", distribution_, min, max);
    // Nobody means a range within 1..e, or one that goes past e^25.
    if ((min >= 0 && max < 1) || (min > 0 && (max <= 1 || min <= 0.1)) || max > 25) {
      warn(fmt::format(
          "{} takes exponents, so {} is drawn from {} to {}; for {} to {}, write {}_values",
          distribution_, quote(name_), format_rounded(low), format_rounded(high), min, max,
          distribution_));
    }
  }

  void quantize() {
    const double q = positive("q");
    const Value range = range_.plain();
    const double least = range["min"].number().value_or(0);
    const double most = range["max"].number().value_or(0);
    // Exponents that large have been warned of, and their multiples are too many to count.
    if (has("log") && most / q > 1e18) return;
    set("round", whole_if_possible(q));
    if (has("beta") && q >= 1) {
      warn(
          fmt::format("with q = {}, {} is only ever 0 or 1; give it a smaller q", q, quote(name_)));
    } else if (has("uniform") && std::floor((least / q) + 0.5) == std::ceil((most / q) - 0.5)) {
      warn(fmt::format("with q = {}, {} has only one value; give it a smaller q", q, quote(name_)));
    } else if (least > 0 && least < q / 2) {
      warn(fmt::format("{} is rounded to a multiple of q = {}, so it can be 0, below its min",
                       quote(name_), q));
    }
  }

  const DocumentNode& node_;
  const std::string& name_;
  std::string distribution_;
  bool for_grid_;
  std::vector<std::string>& warnings_;
  DocumentNode range_;
};

}  // namespace

std::string distribution_of(const DocumentNode& parameter, const std::string& name) {
  if (const DocumentNode* stated = parameter.find("distribution")) {
    std::string lower = lowercase(stated->text());
    if (std::ranges::count(kDistributions, lower) > 0) return lower;
    const std::vector<std::string> known(kDistributions.begin(), kDistributions.end());
    const std::string hint = suggest(stated->text(), known);
    stated->fail("unknown distribution " + quote(stated->text()) +
                 (hint.empty() ? "; there are " + join(known, ", ") : hint));
  }
  if (parameter.find("value") != nullptr) return "constant";
  if (parameter.find("values") != nullptr)
    return parameter.find("probabilities") != nullptr ? "categorical_w_probabilities"
                                                      : "categorical";
  const DocumentNode* min = parameter.find("min");
  const DocumentNode* max = parameter.find("max");
  if (min == nullptr || max == nullptr) {
    parameter.allow_keys("in " + quote(name), {"value", "values", "min", "max", "distribution",
                                               "parameters", "probabilities", "q", "mu", "sigma"});
    parameter.fail(quote(name) + " needs 'value', 'values', 'min' and 'max', or a 'distribution'");
  }
  const bool is_whole =
      min->scalar.get<std::int64_t>() != nullptr && max->scalar.get<std::int64_t>() != nullptr;
  return is_whole ? "int_uniform" : "uniform";
}

const DocumentNode& required(const DocumentNode& parameter, std::string_view key,
                             const std::string& name) {
  const DocumentNode* entry = parameter.find(key);
  if (entry == nullptr) parameter.fail(quote(name) + " needs " + quote(key));
  return *entry;
}

DocumentNode translate_range(const DocumentNode& parameter, const std::string& name, bool for_grid,
                             std::vector<std::string>& warnings) {
  return RangeTranslator(parameter, name, for_grid, warnings).translate();
}

}  // namespace winnow::wandb
