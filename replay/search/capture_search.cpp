#include "replay/search/capture_search.h"

#include <algorithm>
#include <thread>

#include "replay/search/automatic_variant.h"
#include "replay/source/edits.h"

namespace vkr {
namespace {

constexpr size_t kBatchSize = 12;
// In an automatic search, a candidate that is not bit-exact must be this much faster to win.
constexpr double kRoundingPenalty = 1.02;

// The candidates of a batch are compiled at the same time.
size_t automatic_batch_size() {
  return std::clamp<size_t>(2 * std::thread::hardware_concurrency(), 8, 32);
}

SourceTree included_files(const VariantSpec& base, VariantMaker& maker) {
  if (base.source != VariantSpec::kGlsl) return {};
  SourceTree files = find_includes(base.file, maker.source()).files;
  files.erase(base.file.string());
  return files;
}

TuneState open_state(const CaptureFolder& folder, VariantMaker& maker,
                     const SearchOptions& options) {
  const ComparisonOptions& comparison = options.comparison;
  const bool uses_source = !options.is_automatic() && maker.source() != nullptr;
  return {folder,
          {comparison.replay, comparison.timing, comparison.check, options.space.base.file,
           uses_source ? maker.source()->files : SourceTree(),
           included_files(options.space.base, maker), options.is_automatic()},
          options.restart};
}

}  // namespace

CaptureSearch::CaptureSearch(const CaptureFolder& folder, VariantMaker& maker,
                             const SearchOptions& options, Circumstances circumstances)
    : maker_(maker),
      options_(options),
      base_(shader_with_names()),
      device_(folder.capture().device),
      description_(options.is_automatic()
                       ? find_description(options.descriptions, folder.capture(), base_)
                       : nullptr),
      comparison_(options.comparison),
      pool_(folder, maker, comparison_, open_state(folder, maker, options),
            circumstances.saves_state, options.is_automatic() ? kRoundingPenalty : 1,
            circumstances.dropped) {
  if (!options.is_automatic()) {
    add_space(options.space);
    return;
  }
  if (description_ == nullptr) {
    inference_.emplace(folder.capture(), base_,
                       !circumstances.pushes_vary && !options.comparison.judging.quick, notes_);
    if (!inference_->has_settings()) inference_.reset();
    return;
  }
  if (description_->spaces.empty())
    notes_.add(strf("the description of {} allows no other constants", description_->title));
  // The description's conditions on these may not hold for other values.
  for (const auto& [offset, name] : description_->names.push_constants)
    comparison_.judging.fixed_push_offsets.insert(offset);
  try {
    // A formula that the layer cannot evaluate is refused before the search.
    for (const SpaceSpec& spec : description_->spaces) add_space(spec).dispatch_formulas();
  } catch (const Error& error) {
    throw Error::bad_input("{}, in \"{}\": {}", description_->file.string(), description_->title,
                           error.what());
  }
}

Space& CaptureSearch::add_space(const SpaceSpec& spec) {
  return spaces_.emplace_back(spec, base_, device_.subgroup_size);
}

DispatchFormulas CaptureSearch::formulas_for(const VariantSpec& spec) {
  const Shader shader = maker_.make(spec);
  for (Space& one : spaces_)
    if (const auto found = one.variant(one.nearest(shader));
        found && normalized(*found, base_) == spec)
      return one.dispatch_formulas();
  throw Error::could_not("{} is in none of the spaces that were searched", spec.label());
}

// The shader from which the space takes the names and values of constants. The source may have
// constants that the captured shader lacks, and may not compile without its macros.
Shader CaptureSearch::shader_with_names() {
  VariantSpec first = options_.space.base;
  for (const auto& [kind, given] : options_.space.parameters)
    if (kind == SpaceSpec::kDefine && !given.value.starts_with('{'))
      first.defines.push_back({given.name, expand_values(given.value)[0]});
  try {
    return maker_.make(first, true);
  } catch (const Error&) {
    if (first.defines.empty() && first.source == VariantSpec::kSpirv) throw;
    return maker_.captured();
  }
}

void CaptureSearch::suggest(const Shader& shader) {
  constexpr size_t kMaxSuggestions = 8;
  if (suggestions_.size() == kMaxSuggestions) suggestions_.erase(suggestions_.begin());
  suggestions_.push_back(shader);
  if (search_) search_->suggest(space().nearest(shader));
}

void CaptureSearch::start_space() {
  Space& space = this->space();
  const TriedCandidate* best = pool_.best();
  const bool has_gain = best != nullptr && best->score < 1;
  const measure::Point start = space.nearest(has_gain ? maker_.make(best->spec) : base_);
  search_.emplace(
      space.sizes(),
      [&space](const measure::Point& point) { return space.variant(point).has_value(); },
      options_.max_candidates - std::min(pool_.size(), options_.max_candidates), start);
  // An automatic search knows that its start is right, and so begins with the neighbours.
  if (options_.is_automatic()) search_->record(start, has_gain ? best->score : 1);
  for (const Shader& shader : suggestions_) search_->suggest(space.nearest(shader));
  untaken_ = search_->planned();
  planned_ = pool_.size() + untaken_;
  left_some_out_ = left_some_out_ || !search_->exhaustive();
}

void CaptureSearch::step() {
  if (inference_) {
    if (const auto inferred = inference_->experiment(pool_, options_.allow_suspect))
      add_space(*inferred);
    inference_.reset();
    planned_ = pool_.size();
    return;
  }
  if (!search_) start_space();
  const std::vector<measure::Point> points =
      search_->next(options_.is_automatic() ? automatic_batch_size() : kBatchSize);
  screen(points);
  untaken_ -= points.size();
  if (!points.empty() && untaken_ > 0) return;
  search_.reset();
  ++finished_spaces_;
}

void CaptureSearch::screen(const std::vector<measure::Point>& points) {
  const bool is_automatic = options_.is_automatic();
  std::vector<VariantSpec> specs;
  std::vector<measure::Point> screened;
  for (const measure::Point& point : points) {
    std::optional<VariantSpec> spec = space().variant(point);
    if (is_automatic) spec = normalized(*spec, base_);
    if (!spec || (is_automatic && spec->empty())) continue;
    specs.push_back(*spec);
    screened.push_back(point);
  }
  const std::vector<TriedCandidate*> candidates = pool_.screen(specs, {is_automatic, is_automatic});
  for (size_t i = 0; i < candidates.size(); ++i)
    if (candidates[i]->result.is_right_and_timed())
      search_->record(screened[i], candidates[i]->score);
}

}  // namespace vkr
