#include "config/resources.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace winnow::config {
namespace {

using schedule::Dimension;

constexpr std::size_t kMaxOverrides = 100;
constexpr std::int64_t kMaxWorkers = 4096;
constexpr std::int64_t kMaxProbes = 20'000;

void check_keys(const DocumentNode& table, std::string_view where, std::string_view own_key) {
  table.allow_keys(where, {"cpus", "gpus", "gpu_memory", "gpu_model", "memory", "enforce_memory",
                           "custom", "labels", "per_node", "pin", "workers", own_key});
}

bool has_gpu_keys(const DocumentNode& table) {
  return table.find("gpus") != nullptr || table.find("gpu_memory") != nullptr;
}

bool is_auto(const DocumentNode& node) {
  return lowercase(to_text(node.scalar)) == "auto";
}

Amount read_gpus(const DocumentNode& node) {
  if (is_auto(node)) return {};
  if (const auto* text = node.scalar.get<std::string>();
      text != nullptr && std::ranges::none_of(*text, is_digit))
    node.fail("'gpus' must be a number or \"auto\", not " + quote(*text));
  const Amount gpus = node.amount();
  if (gpus > Amount::whole(1) && !gpus.is_whole()) {
    node.fail("'gpus' must be a whole number or a fraction of one GPU: a share never spans two");
  }
  return gpus;
}

std::vector<std::string> read_texts(const DocumentNode& node) {
  std::vector<std::string> texts;
  for (const DocumentNode& item : node.one_or_more()) texts.push_back(item.text());
  return texts;
}

// Trials are counted against a `per_node` together with all others that got it from the same table.
void apply(const DocumentNode& table, std::size_t group, Request& request) {
  schedule::Shape& shape = request.shape;
  const auto setting = [&](std::string_view key, Dimension dimension) {
    const DocumentNode* node = table.find(key);
    if (node != nullptr) request.origins[dimension] = node->origin;
    return node;
  };
  request.origin = table.origin;
  if (const DocumentNode* cpus = setting("cpus", Dimension::kCpus)) {
    shape.cpus = cpus->amount();
    if (shape.cpus.units == 0) cpus->fail("'cpus' must be at least 0.0001; or leave it out");
    request.cpus_given = true;
  }
  const DocumentNode* gpus = setting("gpus", Dimension::kGpus);
  if (gpus != nullptr) {
    shape.gpus = read_gpus(*gpus);
    shape.auto_gpu = is_auto(*gpus) ? schedule::AutoGpu::kPacked : schedule::AutoGpu::kNo;
  }
  // `gpus = 0` cancels what earlier tables say of GPUs. As a flag, it overrides its own table too.
  const auto cancel_gpus = [&] {
    shape.gpu_memory = 0;
    shape.gpu_models.clear();
  };
  const bool is_zero = gpus != nullptr && shape.gpus.units == 0 && !is_auto(*gpus);
  if (is_zero) cancel_gpus();
  if (const DocumentNode* size = setting("gpu_memory", Dimension::kGpus))
    shape.gpu_memory = size->size();
  if (const DocumentNode* model = setting("gpu_model", Dimension::kGpus))
    shape.gpu_models = read_texts(*model);
  if (is_zero && gpus->origin.starts_with("--")) cancel_gpus();
  if (const DocumentNode* size = setting("memory", Dimension::kMemory)) shape.memory = size->size();
  if (const DocumentNode* custom = setting("custom", Dimension::kCustom))
    read_custom(*custom, shape.custom);
  if (const DocumentNode* labels = setting("labels", Dimension::kLabels))
    shape.labels = read_labels(*labels);
  if (const DocumentNode* limit = table.find("per_node"))
    shape.per_node = {group, limit->integer(1)};
  if (const DocumentNode* workers = table.find("workers"))
    shape.workers = workers->integer(1, kMaxWorkers);
  if (const DocumentNode* pin = table.find("pin")) request.pin = pin->flag();
  if (const DocumentNode* enforce = table.find("enforce_memory"))
    request.enforce_memory = enforce->flag();
}

void check(const Request& request) {
  const DocumentNode place{.origin = request.origin};
  if (request.enforce_memory && request.shape.memory == 0) {
    place.fail("'enforce_memory' needs 'memory' to say how much");
  }
  if (!request.shape.gpu_models.empty() && request.shape.devices() == 0) {
    place.fail("'gpu_model' needs 'gpus' or 'gpu_memory' to say how much");
  }
}

}  // namespace

void read_custom(const DocumentNode& node, std::map<std::string, Amount>& amounts) {
  for (const DocumentNode& entry : node.entries()) {
    amounts[entry.key] = entry.amount();
    if (amounts[entry.key].units == 0) amounts.erase(entry.key);
  }
}

std::vector<std::string> read_labels(const DocumentNode& node) {
  if (!node.is_table()) return read_texts(node);
  std::vector<std::string> labels;
  for (const DocumentNode& entry : node.entries())
    labels.push_back(entry.key + "=" + to_text(entry.plain()));
  return labels;
}

Resources::Resources(const DocumentNode& table, const space::Space& space,
                     std::span<const space::Configuration> first, bool jobs_limited,
                     schedule::AutoGpu default_gpu, std::vector<std::string>& warnings) {
  base_.shape.cpus = Amount::whole(jobs_limited ? 0 : 1);
  check_keys(table, "in [resources]", "override");
  apply(table, 0, base_);
  mentions_gpus_ = has_gpu_keys(table);
  for (const DocumentNode& node : table.items_of("override")) {
    check_keys(node, "in [[resources.override]]", "when");
    if (overrides_.size() == kMaxOverrides) node.fail("there may be 100 overrides at most");
    const DocumentNode* when = node.find("when");
    if (when == nullptr) node.fail("an override needs 'when', such as when = \"layers > 4\"");
    const std::string& text = when->text();
    overrides_.push_back(
        {node, when->with_origin([&] { return space::Expression(text, space.names()); })});
    // An override's errors must not depend on whether it ever matches.
    Request scratch;
    apply(node, 0, scratch);
    mentions_gpus_ = mentions_gpus_ || has_gpu_keys(node);
  }
  if (!mentions_gpus_) base_.shape.auto_gpu = default_gpu;
  find_requests(space, first, warnings);
  std::ranges::for_each(requests_, check);
}

bool Resources::needs_gpus() const {
  return mentions_gpus_ && may_use_gpus();
}

bool Resources::may_use_gpus() const {
  return std::ranges::any_of(requests_, [](const Request& one) {
    return one.shape.devices() > 0 || one.shape.auto_gpu != schedule::AutoGpu::kNo;
  });
}

Request Resources::request_for(const space::Configuration& params) const {
  return combine(matches(params));
}

Resources::Matches Resources::matches(const space::Configuration& params) const {
  Matches matching;
  for (const Override& one : overrides_) {
    matching.push_back(one.table.with_origin([&] { return one.when.holds(params); }));
  }
  return matching;
}

Request Resources::combine(const Matches& matching) const {
  Request request = base_;
  for (std::size_t i = 0; i < overrides_.size(); ++i) {
    if (matching[i]) apply(overrides_[i].table, i + 1, request);
  }
  // NCCL refuses two ranks on one device.
  schedule::Shape& shape = request.shape;
  if (shape.workers > 1 && shape.auto_gpu != schedule::AutoGpu::kNo)
    shape.auto_gpu = schedule::AutoGpu::kWhole;
  return request;
}

void Resources::find_requests(const space::Space& space,
                              std::span<const space::Configuration> first,
                              std::vector<std::string>& warnings) {
  std::vector<std::string> used;
  for (const Override& one : overrides_)
    std::ranges::copy(one.when.uses(), std::back_inserter(used));
  bool complete = true;
  const space::Space probed = space.reduced_to(used, 1000, complete);
  const std::int64_t size = probed.size().value_or(kMaxProbes + 1);
  complete = complete && size <= kMaxProbes;
  std::set<Matches> found;
  for (std::int64_t i = 0; i < std::min(size, kMaxProbes); ++i) {
    const space::Candidate point =
        size <= kMaxProbes ? probed.build(probed.grid_counter().at(i)) : probed.sample(0, i);
    if (point.excluded_by == nullptr) found.insert(matches(point.params));
  }
  for (const space::Configuration& params : first) found.insert(matches(params));
  if (found.empty()) found.emplace(overrides_.size());
  for (std::size_t i = 0; i < overrides_.size(); ++i) {
    if (std::ranges::any_of(found, [&](const Matches& matching) { return matching[i]; })) continue;
    if (complete || !space.may_meet(overrides_[i].when)) {
      warnings.push_back(overrides_[i].table.origin + ": this override matches no configuration");
    } else {
      Matches alone(overrides_.size());
      alone[i] = true;
      found.insert(alone);
    }
  }
  for (const Matches& matching : found) requests_.push_back(combine(matching));
}

}  // namespace winnow::config
