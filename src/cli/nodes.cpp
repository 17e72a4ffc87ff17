// `winnow nodes`.
#include "base/json.h"
#include "base/text.h"
#include "cli/link.h"
#include "cli/load.h"
#include "report/pages.h"
#include "schedule/explain.h"

namespace winnow::cli {

int execute(const Nodes& nodes) {
  const config::Node document = load_document(nodes.source);
  const config::Pool pool = config::read_pool(document.find("pool"));
  const Hardware hardware = Link().survey(true);
  const config::Offer offer = config::make_offer(pool, hardware);
  const schedule::Capacity& capacity = offer.capacity;

  List gpus;
  for (const Gpu& gpu : capacity.gpus) {
    gpus.emplace_back(Table{{"id", gpu.id}, {"model", gpu.model}, {"memory_bytes", gpu.memory}});
  }
  std::vector<std::string> notes;
  if (!hardware.gpu_restriction.empty())
    notes.push_back("GPUs are limited by " + hardware.gpu_restriction);
  if (!hardware.gpu_problem.empty()) notes.push_back(hardware.gpu_problem);
  if (!offer.can_pin)
    notes.emplace_back("trials are not pinned, as it states more CPUs than it has");

  report::Output out;
  if (nodes.json) {
    const Table node{{"name", offer.name},
                     {"state", "ready"},
                     {"total", schedule::free_on(schedule::Node(capacity))},
                     {"gpus", std::move(gpus)},
                     {"labels", Value::list_of(capacity.labels)},
                     {"pins", offer.can_pin},
                     {"notes", Value::list_of(notes)}};
    out.line(to_indented_json(Table{{"nodes", List{Value(node)}}}));
  } else {
    out.line(offer.name + ": " + schedule::describe(capacity));
    for (const Value& gpu : gpus) out.line("  " + report::describe_gpu(gpu));
    if (!capacity.labels.empty()) out.line("  labels: " + printable(join(capacity.labels, ", ")));
    for (const std::string& note : notes) out.line("  note: " + printable(note));
  }
  out.flush();
  return kExitFinished;
}

}  // namespace winnow::cli
