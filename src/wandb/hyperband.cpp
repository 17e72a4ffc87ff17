#include "wandb/hyperband.h"

#include <algorithm>
#include <array>

#include "base/number.h"
#include "base/text.h"
#include "wandb/nodes.h"

namespace winnow::wandb {
namespace {

using config::DocumentNode;

constexpr int kMaxBands = 100;
constexpr double kBeyondAnyRun = 1e9;

// Each band comes from the last, as in W&B's engine, whose rounding errors then are ours too.
template <class Next>
List bands_from(double band, std::int64_t count, Next next) {
  std::vector<std::int64_t> bands;
  for (; count > 0 && band >= 1; --count) {
    if (band < kBeyondAnyRun) bands.push_back(static_cast<std::int64_t>(band));
    band = next(band);
  }
  std::ranges::sort(bands);
  bands.erase(std::ranges::unique(bands).begin(), bands.end());
  return {bands.begin(), bands.end()};
}

}  // namespace

DocumentNode translate_hyperband(const DocumentNode& early_terminate,
                                 std::vector<std::string>& warnings) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"type", "min_iter", "max_iter", "s", "eta", "strict"});
  warn_of_unknown_keys(early_terminate, kKeys, warnings);
  const DocumentNode* type = given(early_terminate, "type");
  if (type == nullptr || lowercase(to_text(type->scalar)) != "hyperband")
    (type != nullptr ? *type : early_terminate).fail("early_terminate needs type: hyperband");
  const DocumentNode* min_iter = given(early_terminate, "min_iter");
  const DocumentNode* max_iter = given(early_terminate, "max_iter");
  const DocumentNode* s = given(early_terminate, "s");
  const DocumentNode* rate = given(early_terminate, "eta");
  const double eta = rate != nullptr ? rate->real() : 3;
  if (!(eta > 1 && eta < kBeyondAnyRun)) rate->fail("'eta' must be above 1");

  DocumentNode stop{.origin = early_terminate.origin};
  put(stop, "type", "asha", *type);
  if (max_iter != nullptr) {
    if (s == nullptr) max_iter->fail("'max_iter' needs 's', the number of bands below it");
    const List bands = bands_from(static_cast<double>(max_iter->integer(1)) / eta,
                                  std::min<std::int64_t>(s->integer(1), kMaxBands),
                                  [&](double band) { return band / eta; });
    if (bands.empty()) max_iter->fail("there is no band between 1 and 'max_iter' divided by 'eta'");
    stop.set({"rungs"}, config::array_node(max_iter->origin, bands));
    if (min_iter != nullptr)
      warnings.push_back(min_iter->origin + ": beside 'max_iter', 'min_iter' has no effect");
  } else if (min_iter == nullptr) {
    early_terminate.fail("early_terminate needs 'min_iter', or 'max_iter' and 's'");
  } else if (exact_integer(eta)) {
    put(stop, "min_step", min_iter->integer(1), *min_iter);
  } else {
    const List bands = bands_from(static_cast<double>(min_iter->integer(1)), kMaxBands,
                                  [&](double band) { return band * eta; });
    stop.set({"rungs"}, config::array_node(min_iter->origin, bands));
  }
  put(stop, "eta", rate != nullptr ? rate->scalar : 3, early_terminate);
  const DocumentNode* strict = given(early_terminate, "strict");
  put(stop, "strict", strict == nullptr || strict->flag(), early_terminate);
  return stop;
}

}  // namespace winnow::wandb
