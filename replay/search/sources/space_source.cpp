#include "replay/search/sources/space_source.h"

#include <algorithm>
#include <thread>

#include "replay/search/sources/automatic_variant.h"

namespace vkr {
namespace {

constexpr size_t kBatchSize = 12;

// The candidates of a batch are compiled at the same time.
size_t automatic_batch_size() {
  return std::clamp<size_t>(2 * std::thread::hardware_concurrency(), 8, 32);
}

}  // namespace

SpaceSource::SpaceSource(VariantMaker& maker, Shader base, uint32_t device_subgroup_size,
                         size_t max_candidates, bool is_automatic)
    : maker_(maker),
      base_(std::move(base)),
      device_subgroup_size_(device_subgroup_size),
      candidates_left_(max_candidates),
      is_automatic_(is_automatic) {}

Space& SpaceSource::add_space(const SpaceSpec& spec) {
  return spaces_.emplace_back(spec, base_, device_subgroup_size_);
}

void SpaceSource::infer_space(SpaceInference inference) {
  if (inference.has_settings()) inference_.emplace(std::move(inference));
}

bool SpaceSource::has_more(CandidatePool& /*pool*/) const {
  return inference_ || finished_spaces_ < spaces_.size();
}

DispatchFormulas SpaceSource::formulas_for(const VariantSettings& settings) {
  const VariantSpec spec{.settings = settings};
  const Shader shader = maker_.make(spec);
  for (Space& one : spaces_)
    if (const auto found = one.variant(one.nearest(shader));
        found && normalized(*found, base_) == spec)
      return one.dispatch_formulas();
  throw Error::could_not("{} is in none of the spaces that were searched", spec.label());
}

std::optional<VariantSettings> SpaceSource::settings_like(const Shader& shader) {
  for (Space& one : spaces_) {
    std::optional<VariantSpec> found = one.variant(one.nearest(shader));
    if (found) found = normalized(*found, base_);
    if (!found) continue;
    const Shader own = maker_.make(*found);
    if (own.state.required_subgroup_size == shader.state.required_subgroup_size &&
        own.interface.workgroup_size == shader.interface.workgroup_size &&
        std::ranges::equal(own.interface.spec_constants, shader.interface.spec_constants, {},
                           &spirv::SpecConstant::bits, &spirv::SpecConstant::bits))
      return found->settings;
  }
  return std::nullopt;
}

bool SpaceSource::spend_candidate() {
  if (candidates_left_ == 0) return false;
  --candidates_left_;
  return true;
}

std::pair<measure::Point, double> SpaceSource::best_point(CandidatePool& pool) {
  const TriedCandidate* best =
      pool.best([](const TriedCandidate& one) { return one.spec.rewrites.empty(); });
  if (best == nullptr || best->score >= 1) return {space().nearest(base_), 1};
  return {space().nearest(maker_.make(best->spec)), best->score};
}

void SpaceSource::start_space(CandidatePool& pool) {
  Space& space = this->space();
  search_.emplace(
      space.sizes(),
      [&space](const measure::Point& point) { return space.variant(point).has_value(); },
      candidates_left_, best_point(pool).first);
  untaken_ = search_->planned();
  left_some_out_ = left_some_out_ || !search_->exhaustive();
}

void SpaceSource::step(CandidatePool& pool) {
  const size_t size_before = pool.size();
  if (inference_) {
    if (const auto inferred = inference_->experiment(pool)) add_space(*inferred);
    inference_.reset();
  } else {
    if (!search_) start_space(pool);
    // The best of an automatic search may be the captured shader, or come from another capture.
    if (is_automatic_) {
      const auto [point, score] = best_point(pool);
      search_->record(point, score);
    }
    const std::vector<measure::Point> points = search_->next(
        std::min(is_automatic_ ? automatic_batch_size() : kBatchSize, candidates_left_));
    screen(pool, points);
    left_some_out_ = left_some_out_ || candidates_left_ < untaken_;
    untaken_ = points.empty() ? 0 : untaken_ - points.size();
    if (untaken_ == 0) {
      search_.reset();
      ++finished_spaces_;
    }
  }
  candidates_left_ -= std::min(pool.size() - size_before, candidates_left_);
}

void SpaceSource::screen(CandidatePool& pool, const std::vector<measure::Point>& points) {
  std::vector<VariantSpec> specs;
  std::vector<measure::Point> screened;
  for (const measure::Point& point : points) {
    std::optional<VariantSpec> spec = space().variant(point);
    if (is_automatic_) spec = normalized(*spec, base_);
    if (!spec || (is_automatic_ && spec->empty())) continue;
    specs.push_back(*spec);
    screened.push_back(point);
  }
  const std::vector<TriedCandidate*> candidates =
      pool.screen(specs, {is_automatic_, is_automatic_});
  for (size_t i = 0; i < candidates.size(); ++i)
    if (candidates[i]->result.is_right_and_timed())
      search_->record(screened[i], candidates[i]->score);
}

}  // namespace vkr
