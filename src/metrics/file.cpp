#include "metrics/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/encoding.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "metrics/csv_file.h"

namespace winnow::metrics {
namespace {

// JavaScript and pandas write null for NaN, but so does a logger for a metric that it lacks.
std::optional<double> number_of(const Value& value) {
  if (const auto* flag = value.get<bool>()) return *flag ? 1 : 0;
  if (const auto* text = value.get<std::string>()) return parse_float(trim(*text));
  return value.number();
}

class FileReader {
 public:
  explicit FileReader(const protocol::MetricRules& rules) : step_name_(rules.step) {
    for (const std::string& name : rules.objectives) objective_problems_[name] = "";
  }

  Reports take() {
    for (const auto& entry : objective_problems_) note_problem(entry.second);
    return std::move(reports_);
  }

  bool read_document(const Value& document) {
    if (document.get<Table>() != nullptr) {
      const bool named = !step_name_.empty() && !document[step_name_].is_null();
      read_object(document.or_empty<Table>(), "", document[named ? step_name_ : "step"]);
      return true;
    }
    const auto* records = document.get<List>();
    return records != nullptr &&
           std::ranges::all_of(*records, [&](const Value& one) { return read_document(one); });
  }

  // Only a later value of the objective takes the doubt away.
  void note_bad_line(std::string_view line) {
    for (const auto& entry : objective_problems_) {
      const std::string key = entry.first.substr(entry.first.rfind('.') + 1);
      if (line.find(key) != std::string_view::npos) reports_.may_lack_last = true;
    }
  }

  void note_problem(std::string problem) {
    if (reports_.problem.empty()) reports_.problem = std::move(problem);
  }

 private:
  void read_object(const Table& object, const std::string& prefix, const Value& step) {
    for (const auto& [key, value] : object) {
      const std::string name = prefix + key;
      if (name == "step" || !is_valid_name(name)) continue;
      if (const auto* inner = value.get<Table>()) {
        read_object(*inner, name + ".", step);
      } else if (const auto* series = value.get<List>()) {
        const List& steps = step.or_empty<List>();
        for (std::size_t i = 0; i < series->size(); ++i) {
          if ((*series)[i].get<Table>() != nullptr) read_document((*series)[i]);
          add(name, (*series)[i], steps.size() == series->size() ? steps[i] : Value());
        }
      } else {
        add(name, value, step);
      }
    }
  }

  void add(const std::string& name, const Value& value, const Value& step) {
    const auto at = number_of(step);
    const auto number = number_of(value);
    if (const auto problem = objective_problems_.find(name); problem != objective_problems_.end()) {
      if (number) reports_.may_lack_last = false;
      problem->second = number ? ""
                               : fmt::format("the last value of {} is {}, which is no number",
                                             quote(name), quote(to_text(value)));
    }
    if (number) {
      reports_.readings.push_back(
          {name, *number, std::isfinite(at.value_or(NAN)) ? at : std::nullopt});
    } else if (parse_float(replace_all(value.or_empty<std::string>(), ",", "."))) {
      note_problem(fmt::format("{} has {}, which needs a decimal point", quote(name),
                               quote(to_text(value))));
    }
  }

  std::string_view step_name_;
  Reports reports_;
  std::map<std::string, std::string> objective_problems_;  // The keys are the objectives' names.
};

}  // namespace

Reports parse_file(std::string_view bytes, const protocol::MetricRules& rules, bool is_whole) {
  if (bytes.size() > kLargestFile)
    return {{}, "it is larger than " + format_size(kLargestFile), true};
  const std::string text = decode_text(bytes);
  if (is_csv_name(rules.file) && !trim(text).empty())
    return parse_csv(is_whole ? text : text.substr(0, text.rfind('\n') + 1), rules);
  FileReader reader(rules);
  if (trim(text).empty()) reader.note_problem("it is empty");
  if (const auto whole = parse_json(text)) {
    if (!reader.read_document(*whole))
      reader.note_problem("it must hold JSON objects, such as {\"loss\": 0.31}");
    return reader.take();
  }
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || reader.read_document(parse_json(line).value_or(Value()))) continue;
    reader.note_bad_line(line);
    const bool indented = trim(line) == "{" || trim(line) == "[";
    reader.note_problem(
        indented ? "it is not valid JSON"
                 : fmt::format("line {} is not a JSON object: {}", number, quote(trim(line))));
    if (indented) break;  // The inner lines of indented JSON are not records.
  }
  return reader.take();
}

}  // namespace winnow::metrics
