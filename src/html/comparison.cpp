#include "html/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "os/files.h"
#include "store/report_data.h"
#include "terminal/format.h"
#include "terminal/ranking.h"

namespace winnow::html {
namespace {

using Cell = std::function<std::string(const Value& summary)>;

constexpr const char* kNone = "-";

std::string readable_or_none(const Value& value) {
  return value.is_null() ? kNone : terminal::readable(value);
}

std::string describe_objectives(const Value& summary) {
  std::vector<std::string> all;
  for (const Value& one : summary["objectives"].or_empty<List>())
    all.push_back(to_text(one["goal"]) + " " + to_text(one["metric"]));
  return all.empty() ? kNone : join(all, ", ");
}

std::string describe_counts(const Value& summary) {
  std::vector<std::string> all;
  for (const auto& [state, count] : summary["counts"].or_empty<Table>()) {
    if (count.number() > 0)
      all.push_back(format_count(count.or_empty<std::int64_t>()) + " " + state);
  }
  return all.empty() ? "none" : join(all, ", ");
}

const Value& interval_of(const Value& summary) {
  return summary["best"]["confirmation"]["objective"];
}

std::string describe_interval(const Value& summary) {
  const Value& interval = interval_of(summary);
  if (interval.is_null()) return kNone;
  return fmt::format("{} ({} to {})", terminal::readable(interval["mean"]),
                     terminal::readable(interval["low"]), terminal::readable(interval["high"]));
}

std::string describe_best(const Value& summary) {
  std::vector<std::string> all;
  for (const auto& [metric, mean] : summary["best"]["objectives"].or_empty<Table>()) {
    const auto deviation = summary["best"]["objectives_std"][metric].number();
    all.push_back(terminal::readable(mean) +
                  (deviation ? fmt::format(" +/- {:.3g}", *deviation) : ""));
  }
  if (all.empty()) return kNone;
  return join(all, ", ") + " (trial " + to_text(summary["best"]["trials"].or_empty<List>().at(0)) +
         ")";
}

void flatten(const Value& value, const std::string& name, bool is_definition, Table& flat) {
  const Table& table = value.or_empty<Table>();
  const bool is_parameter =
      is_definition && name.starts_with("params.") &&
      std::ranges::any_of(table, [](const auto& entry) {
        return is_among(entry.first, {"min", "mean", "values", "value", "expr", "alpha"});
      });
  if (table.empty() || is_parameter) {
    flat.emplace_back(name, value);
    return;
  }
  for (const auto& [key, inner] : table)
    flatten(inner, name.empty() ? key : fmt::format("{}.{}", name, key), is_definition, flat);
}

class Comparer {
 public:
  explicit Comparer(const List& summaries) : summaries_(summaries) {}

  Comparison compare() {
    add("", [](const Value& one) { return os::shorten(to_text(one["directory"])); });
    add("objective", describe_objectives);
    add("best", describe_best);
    add("on fresh seeds", describe_interval);
    add("gain over baseline", [](const Value& one) {
      const Table& gains = one["best"]["gains"].or_empty<Table>();
      return gains.empty() ? kNone : terminal::readable(gains[0].second);
    });
    add("trials", describe_counts);
    add("time of all trials",
        [](const Value& one) { return format_duration(one["trial_time_s"].number().value_or(0)); });
    add("steps saved", [](const Value& one) {
      const auto share = one["steps_saved"].number();
      return share ? fmt::format("{:.0f}%", *share * 100) : kNone;
    });
    add(
        "code version", [](const Value& one) { return readable_or_none(one["code_version"]); },
        true);
    add_entries("best ", false, [](const Value& one) { return one["best"]["params"]; });
    add_entries("", true, [](const Value& one) { return one["definition"]; });
    return {std::move(rows_), verdict()};
  }

 private:
  void add(const std::string& label, const Cell& cell, bool only_if_different = false) {
    std::vector<std::string> row{label};
    for (const Value& summary : summaries_) row.push_back(cell(summary));
    const auto is_all = [&](const std::string& text) {
      return std::all_of(row.begin() + 1, row.end(), [&](auto& one) { return one == text; });
    };
    if (rows_.empty() || !(is_all(kNone) || (only_if_different && is_all(row[1]))))
      rows_.push_back(std::move(row));
  }

  void add_entries(const std::string& prefix, bool is_definition,
                   const std::function<Value(const Value&)>& part) {
    std::vector<Table> tables;
    std::vector<std::string> names;
    for (const Value& summary : summaries_) {
      flatten(part(summary), "", is_definition, tables.emplace_back());
      for (const auto& [name, value] : tables.back()) {
        const bool is_shown_above =
            is_definition &&
            (name == "name" || name == "objective.metric" || name == "objective.goal");
        if (!name.empty() && !is_shown_above && std::ranges::count(names, name) == 0)
          names.push_back(name);
      }
    }
    for (const std::string& name : names) {
      add(
          prefix + name,
          [&](const Value& one) {
            const Value* value =
                find(tables[static_cast<std::size_t>(&one - summaries_.data())], name);
            return value == nullptr
                       ? kNone
                       : (is_definition ? to_text(*value) : terminal::readable(*value));
          },
          is_definition);
    }
  }

  // Results on fresh seeds decide if all have them, since the best of a search is partly luck.
  [[nodiscard]] std::string verdict() const {
    const Value& objectives = summaries_[0]["objectives"];
    const auto all = [&](auto holds) { return std::ranges::all_of(summaries_, holds); };
    if (!all([&](const Value& one) { return one["objectives"] == objectives; }))
      return "Their objectives differ, so their results do not compare.";
    if (objectives.or_empty<List>().size() != 1) return "";
    if (!all([](const Value& one) { return !one["best"].is_null(); }))
      return "Not all of them have a result.";
    const Value& objective = objectives.or_empty<List>()[0];
    const std::string metric = to_text(objective["metric"]);
    const bool is_confirmed = all([](const Value& one) { return !interval_of(one).is_null(); });
    const auto loss_of = [&](const Value* one) {
      const Value& value =
          is_confirmed ? interval_of(*one)["mean"] : (*one)["best"]["objectives"][metric];
      return value.number().value_or(0) * (objective["goal"] == "min" ? 1 : -1);
    };
    std::vector<const Value*> order;
    for (const Value& one : summaries_) order.push_back(&one);
    std::ranges::stable_sort(order, {}, loss_of);
    const auto name = [&](std::size_t place) {
      return os::shorten(to_text((*order[place])["directory"]));
    };
    const double lead = loss_of(order[1]) - loss_of(order[0]);
    if (lead == 0) return fmt::format("{} and {} have the same best {}.", name(0), name(1), metric);
    const std::string text =
        fmt::format("{} is ahead of {} by {:.4g} in {}", name(0), name(1), lead, metric);
    if (!is_confirmed) return text + ". That may be luck; winnow confirm on each tells.";
    const auto reach = [&](std::size_t place) {
      const Value& interval = interval_of(*order[place]);
      return interval["high"].number().value_or(0) - interval["mean"].number().value_or(0);
    };
    return text + (lead > std::hypot(reach(0), reach(1))
                       ? " on fresh seeds, which is more than chance explains."
                       : " on fresh seeds, which chance could explain.");
  }

  const List& summaries_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace

Table summarize_sweep(store::Reader& reader) {
  const store::Overview overview = reader.overview();
  List objectives;
  for (const Objective& one : overview.metadata.objectives)
    objectives.emplace_back(Table{{"metric", one.metric}, {"goal", name_of(one.goal)}});
  const auto best = objectives.empty() ? std::vector<store::Ranked>() : reader.best(1);
  const store::Effort effort = reader.effort();
  const auto& savings = effort.savings;
  return {
      {"name", overview.metadata.name},
      {"directory", reader.paths().folder},
      {"objectives", std::move(objectives)},
      {"counts", terminal::as_object(overview.counts)},
      {"best", best.empty() ? Value() : Value(terminal::as_object(best[0]))},
      {"trial_time_s", effort.trial_seconds},
      {"steps_saved", savings ? Value(1 - (savings->steps_run / savings->steps_in_full)) : Value()},
      {"code_version", effort.code_version},
      {"definition", effort.definition}};
}

Comparison compare_sweeps(const List& summaries) {
  return Comparer(summaries).compare();
}

}  // namespace winnow::html
