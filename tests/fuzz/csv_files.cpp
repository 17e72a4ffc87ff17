#include "metrics/file.h"
#include "metrics/growing_file.h"
#include "target.h"

void winnow::fuzz(std::string_view input) {
  const protocol::MetricRules rules{.file = "m.csv", .objectives = {"loss"}};
  metrics::GrowingFile file("loss", {}, false);
  for (const std::size_t size : {input.size() / 3, input.size() / 2})
    file.update(metrics::parse_file(input.substr(0, size), rules, false).readings);
  const metrics::Reports whole = metrics::parse_file(input, rules);
  for (const protocol::Reading& reading : whole.readings)
    ensure(metrics::is_valid_name(reading.name), "a name is fit");
  ensure(!whole.may_lack_last || !whole.problem.empty(), "a doubt has a cause");
  file.finish(whole.readings, true);
  metrics::parse_file(input, {.file = "m.tsv"});
}
