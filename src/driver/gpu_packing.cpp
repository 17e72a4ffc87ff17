#include "driver/gpu_packing.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace winnow::driver {
namespace {

using Limit = schedule::Packing::Limit;
using schedule::AutoGpu;

constexpr std::int64_t kAny = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kMostSizes = 32;
constexpr std::size_t kEnoughSizes = 3;
constexpr double kUsableMemory = 0.97;
constexpr double kFirstMargin = 1.5;  // One or two trials say little of the others.
constexpr double kFull = 0.9;
constexpr double kNearlyIdle = 0.05;
constexpr Seconds kSteady = 1;
constexpr Seconds kTimeToTakeMemory = 0.1;  // No program sets up a GPU sooner.
// A trial that takes no memory for this long may never do so. A script that has loaded a GPU's
// library is more likely to be preparing its data.
constexpr Seconds kPatience = 8;
constexpr Seconds kPatienceWithLibrary = 300;
constexpr Seconds kRecordInterval = 2;
constexpr int kMostNotices = 4;

// A rare giant is cheaper to run again alone than to keep room for.
template <class Number>
Number nearly_largest(std::vector<Number> values) {
  std::ranges::sort(values, std::greater());
  return values.empty() ? Number() : values[values.size() / 12];
}

}  // namespace

void GpuPacking::on_start(const Attempt& attempt, Seconds now) {
  for (std::int64_t rank = 0; const Worker& worker : attempt.workers) {
    for (const std::size_t index : worker.grant.devices) {
      Device& device = devices_[{worker.grant.node, index}];
      // An elastic node's id may stand for another machine by now.
      if (device.occupants.empty() && device.sampled_at < fleet_.member(worker.grant.node).since)
        device = {};
      device.occupants.push_back({{attempt.id, rank}, now});
      const AutoGpu kind = fleet_.cluster().shape(worker.grant.shape).auto_gpu;
      Usage& usage = usages_[attempt.id];
      usage.is_auto = kind != AutoGpu::kNo;
      usage.may_have_met_others =
          kind == AutoGpu::kPacked &&
          fleet_.cluster().node(worker.grant.node).packing(index).limit == Limit::kNone;
    }
    ++rank;
  }
}

std::optional<Notice> GpuPacking::on_load(NodeId node, const protocol::GpuLoad& load, Seconds now) {
  const std::vector<Gpu>& gpus = fleet_.member(node).offer.capacity.gpus;
  const auto gpu = std::ranges::find(gpus, load.id, &Gpu::id);
  if (gpu == gpus.end()) return std::nullopt;
  const Place place{node, static_cast<std::size_t>(gpu - gpus.begin())};
  Device& device = devices_[place];
  device.is_measured = load.is_measured && gpu->memory > 0;
  device.of_others = load.of_others;
  // What the driver or a desktop holds must not cost a trial with a stated size its place.
  const bool has_others = load.of_others > gpu->memory / 20;
  fleet_.cluster().set_held_by_others(node, place.second, has_others ? load.of_others : 0);
  for (const Occupant& one : device.occupants)
    usages_[one.worker.attempt].may_have_met_others |= has_others;
  const auto users = std::ranges::count_if(load.holders, [](auto& one) { return one.memory > 0; });
  for (const protocol::GpuLoad::Holder& holder : load.holders) {
    const auto occupant = std::ranges::find(device.occupants, holder.worker, &Occupant::worker);
    if (occupant == device.occupants.end()) continue;
    update(*occupant, holder, now);
    Usage& usage = usages_[holder.worker.attempt];
    const Seconds elapsed = now - std::max(device.sampled_at, occupant->started_at);
    usage.has_shared_time |= usage.is_auto && holder.memory > 0 && users > 1;
    usage.watched += elapsed;
    usage.busy += holder.memory > 0 ? elapsed * load.utilization / static_cast<double>(users) : 0;
    usage.peak = std::max(usage.peak, holder.memory);
    if (now >= usage.recorded_at + std::max(kRecordInterval, usage.watched / 20))
      record(holder.worker.attempt, usage, now);
  }
  if (load.is_measured) watch_time(device, load.utilization, now);
  device.sampled_at = now;
  return apply(place, now);
}

void GpuPacking::update(Occupant& occupant, const protocol::GpuLoad::Holder& holder, Seconds now) {
  occupant.memory = holder.memory;
  occupant.has_gpu_library = holder.has_gpu_library;
  if (holder.memory <= occupant.peak) return;
  if (holder.memory > occupant.peak + (occupant.peak / 20)) occupant.grew_at = now;
  occupant.touched_at = std::min(occupant.touched_at, now);
  occupant.peak = holder.memory;
  if (!usages_[holder.worker.attempt].is_auto) return;
  has_seen_use_ = true;
  std::erase_if(sizes_, [&](const Size& size) { return size.worker == holder.worker; });
  sizes_.push_back({holder.worker, occupant.peak, occupant.grew_at - occupant.touched_at});
  if (sizes_.size() > kMostSizes) sizes_.pop_front();
}

void GpuPacking::record(AttemptId attempt, Usage& usage, Seconds now) {
  if (usage.watched <= 0) return;
  usage.recorded_at = now;
  batch_.changes().emplace_back(GpuMeasured{attempt, usage.peak, usage.busy / usage.watched});
  batch_.expect(0, now);
}

bool GpuPacking::is_idle(const Occupant& occupant, Seconds now) {
  return occupant.peak == 0 &&
         now - occupant.started_at >= (occupant.has_gpu_library ? kPatienceWithLibrary : kPatience);
}

// Once a device has been full, a pause in its trials must not pass for time to spare. So it is then
// watched for longer, and gets one more at a time.
void GpuPacking::watch_time(Device& device, double utilization, Seconds now) {
  const auto is_at_work = [&](const Occupant& one) {
    return one.grew_at < now || is_idle(one, now);
  };
  const auto count = std::ssize(device.occupants);
  if (count < device.by_time ||
      !(device.has_turned_over || std::ranges::all_of(device.occupants, is_at_work)))
    return;
  device.watched += now - device.sampled_at;
  device.busy += (now - device.sampled_at) * utilization;
  const double mean = device.watched > 0 ? device.busy / device.watched : 0;
  const bool may_be_preparing =
      mean < kNearlyIdle && !device.has_turned_over &&
      std::ranges::any_of(device.occupants, [](const Occupant& one) { return one.peak > 0; });
  const Seconds window = kSteady * std::exp2(std::min<std::int64_t>(device.times_full, 6));
  if (device.watched < std::max(window, may_be_preparing ? kPatience : 0)) return;
  device.watched = device.busy = 0;
  device.use_of_one = mean / static_cast<double>(count);
  if (mean >= kFull) {
    ++device.times_full;
    return;
  }
  const double factor = may_be_preparing ? 2 : kUsableMemory / std::max(mean, 1.0 / 8);
  const auto filling = static_cast<std::int64_t>(static_cast<double>(count) * factor);
  device.by_time = std::max(count + 1, device.times_full > 0 ? 0 : filling);
  device.raised_at = now;
  device.has_turned_over = false;
}

void GpuPacking::note_sharing(Attempt& attempt) const {
  const auto usage = usages_.find(attempt.id);
  if (usage == usages_.end()) return;
  attempt.has_shared_gpu |= usage->second.may_have_met_others;
  attempt.has_shared_gpu_time = usage->second.has_shared_time;
}

std::optional<Notice> GpuPacking::on_end(const Attempt& attempt, const protocol::Ended& ended,
                                         Seconds now) {
  const auto usage = usages_.find(attempt.id);
  if (usage == usages_.end()) return std::nullopt;
  const bool has_completed = ended.ending == protocol::Ending::kByItself && ended.exit_code == 0;
  const bool has_result = has_completed || attempt.pruning() != nullptr;
  const auto size = std::ranges::find(sizes_, ended.worker, &Size::worker);
  if (size != sizes_.end()) size->is_final = has_result;
  // One that is too large for the device says nothing about those that fit.
  if (size != sizes_.end() && ended.ran_out_of == protocol::Memory::kGpu) sizes_.erase(size);
  has_seen_use_ =
      has_seen_use_ || (usage->second.is_auto && ended.ran_out_of == protocol::Memory::kGpu);
  std::optional<Notice> notice;
  const schedule::Grant& grant = attempt.worker(ended.worker.rank).grant;
  for (const std::size_t index : grant.devices) {
    Device& device = devices_[{grant.node, index}];
    std::erase_if(device.occupants,
                  [&](const Occupant& one) { return one.worker == ended.worker; });
    device.has_turned_over =
        device.has_turned_over || (has_result && attempt.started_at >= device.raised_at);
    const bool was_seen = usage->second.watched > 0 || ended.duration < kTimeToTakeMemory;
    has_completed_idle_ |=
        has_completed && was_seen && usage->second.is_auto && device.is_measured == true;
    notice = apply({grant.node, index}, now);
  }
  record(attempt.id, usage->second, now);
  const auto runs_on = [&](const Worker& one) {
    return !one.ended && &one != &attempt.worker(ended.worker.rank);
  };
  if (std::ranges::none_of(attempt.workers, runs_on)) usages_.erase(usage);
  return notice;
}

Bytes GpuPacking::usual_size() const {
  std::vector<Bytes> peaks;
  peaks.reserve(sizes_.size());
  for (const Size& size : sizes_) peaks.push_back(size.peak);
  return nearly_largest(std::move(peaks));
}

std::int64_t GpuPacking::by_memory(const Device& device, Bytes capacity, Seconds now) const {
  const double size =
      static_cast<double>(usual_size()) * (sizes_.size() < kEnoughSizes ? kFirstMargin : 1);
  if (size == 0) return kAny;
  std::vector<Seconds> growths;
  growths.reserve(sizes_.size());
  for (const Size& one : sizes_) growths.push_back(one.growth);
  const Seconds growth = nearly_largest(std::move(growths));
  const bool knows_growth =
      std::cmp_greater_equal(std::ranges::count(sizes_, true, &Size::is_final), kEnoughSizes);
  double free =
      (static_cast<double>(capacity) * kUsableMemory) - static_cast<double>(device.of_others);
  for (const Occupant& one : device.occupants) {
    const bool has_grown =
        now - one.touched_at >= growth && (knows_growth || now - one.grew_at >= kSteady);
    free -= std::max(static_cast<double>(one.memory), has_grown || is_idle(one, now) ? 0 : size);
  }
  return std::ssize(device.occupants) +
         static_cast<std::int64_t>(std::min<double>(std::floor(free / size), kAny));
}

schedule::Packing GpuPacking::decide(const Device& device, Bytes capacity, Seconds now) const {
  if (has_completed_idle_ && !has_seen_use_) return {kAny, Limit::kNone};
  if (device.is_measured == false) return {1, Limit::kUnmeasurable};
  const std::int64_t fitting = std::max<std::int64_t>(by_memory(device, capacity, now), 1);
  const bool is_known = device.times_full > 0 || device.by_time > 1;
  if (fitting <= device.by_time && is_known) return {fitting, Limit::kMemory};
  return {std::min(fitting, device.by_time),
          device.times_full > 0 ? Limit::kTime : Limit::kMeasuring};
}

std::optional<Notice> GpuPacking::apply(Place place, Seconds now) {
  const auto [node, index] = place;
  const std::vector<Gpu>& gpus = fleet_.member(node).offer.capacity.gpus;
  if (index >= gpus.size()) return std::nullopt;
  const Device& device = devices_[place];
  const schedule::Packing packing = decide(device, gpus[index].memory, now);
  if (packing != fleet_.cluster().node(node).packing(index)) {
    fleet_.cluster().set_packing(node, index, packing);
    fleet_.note_change(node);
  }
  const bool has_auto = packing.limit == Limit::kNone ||
                        std::ranges::any_of(device.occupants, [&](const Occupant& one) {
                          return usages_[one.worker.attempt].is_auto;
                        });
  const bool is_decided =
      packing.limit == Limit::kNone || packing.limit == Limit::kUnmeasurable ||
      (usual_size() > 0 && (packing.limit != Limit::kMeasuring || packing.most > 1));
  const bool is_news = !said_ || packing.most >= 2 * said_->most || 2 * packing.most <= said_->most;
  if (!has_auto || !is_decided || !is_news || ++notices_ > kMostNotices) return std::nullopt;
  said_ = packing;
  return Notice{.kind = Notice::Kind::kPacking,
                .node = fleet_.member(node).offer.name,
                .detail = gpus[index].id,
                .gpu = {packing, usual_size(), device.use_of_one}};
}

}  // namespace winnow::driver
