#include "run/live_edit.h"

#include "config/live_edit.h"
#include "store/reader.h"
#include "terminal/format.h"

namespace winnow::run {
namespace {

constexpr std::size_t kMostRecalled = 10'000;  // A model learns from this many configurations.

// Once the store has changed, the driver cannot go on as it was.
template <class Work>
auto without_way_back(Work work) {
  try {
    return work();
  } catch (const StoreLocked&) {
    throw StoreError("another program locked sweep.db in the middle of an edit");
  }
}

}  // namespace

std::vector<PastConfig> read_history(store::Writer& writer, const config::Sweep& sweep) {
  const std::size_t curves = sweep.early_stop ? search::EarlyStop::kWindow : 0;
  const auto configs =
      static_cast<std::int64_t>(sweep.search.is_adaptive() ? kMostRecalled : curves);
  return configs > 0 ? writer.history(configs, curves) : std::vector<PastConfig>();
}

store::ResumePlan apply_edit(const RunningSweep& running, LoadedSweep edited,
                             const Resuming& resuming, const store::Invocation& invocation) {
  store::ResumeRequest request = resume_request_of(edited, resuming);
  request.metadata.scripts = running.request.metadata.scripts;
  request.metadata.code_version = running.request.metadata.code_version;
  request.live = running.driver.prepare_edit(invocation.started_at);
  store::ResumePlan plan = store::Reader(running.lock, false).resume_plan(request);
  if (running.request.metadata.only_added && !driver::has_work(edited.sweep, plan.resume_state)) {
    keep_only_additions(edited.sweep, request);
    plan = store::Reader(running.lock, false).resume_plan(request);
  }
  if (plan.reread || plan.discards_all)
    throw InputError(
        "this edit would void the trials that are running; stop the sweep, and run it again");
  if (!plan.differences.empty() && !resuming.accept) {
    throw InputError("no finished trial would be left in the space:\n" +
                     terminal::describe_differences(plan.differences) +
                     "\nPass --accept-changes keep to go on all the same.");
  }
  plan.resume_state = running.writer.begin_run(request, plan, invocation);
  running.end_jobs();
  running.request.metadata = request.metadata;
  running.request.search = request.search;
  std::vector history =
      without_way_back([&] { return read_history(running.writer, edited.sweep); });
  config::take_edit(running.loaded.sweep, std::move(edited.sweep));
  running.driver.on_edit(
      {plan.resume_state, std::move(history), plan.reranks, invocation.started_at});
  return plan;
}

store::AddedTrial add_trial(const RunningSweep& running, const space::Addition& addition,
                            Seconds now) {
  const store::ResumeRequest& last = running.request;
  const store::ResumeRequest request{.space = last.space,
                                     .metadata = last.metadata,
                                     .search = last.search,
                                     .live = running.driver.prepare_edit(now)};
  const store::AddedTrial added = running.writer.add(addition);
  if (added.earlier_state && !added.was_outside) return added;
  without_way_back([&] {
    const store::ResumePlan plan = store::Reader(running.lock, false).resume_plan(request);
    running.writer.revise(plan, now);
    running.end_jobs();
    running.driver.on_edit({plan.resume_state, read_history(running.writer, running.loaded.sweep)});
  });
  return added;
}

}  // namespace winnow::run
