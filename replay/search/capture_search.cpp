#include "replay/search/capture_search.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/source/edits.h"
#include "replay/worker/hint_finder.h"

namespace vkr {
namespace {

SourceTree included_files(const VariantSpec& base, VariantMaker& maker) {
  if (base.code.source != VariantCode::kGlsl) return {};
  SourceTree files = find_includes(base.code.file, maker.source()).files;
  files.erase(base.code.file.string());
  return files;
}

TuneState open_state(const CaptureFolder& folder, VariantMaker& maker,
                     const SearchOptions& options) {
  const ComparisonOptions& comparison = options.comparison;
  const bool uses_source = !options.is_automatic() && maker.source() != nullptr;
  return {folder,
          {comparison.replay, comparison.timing, comparison.check, options.space.base.code.file,
           uses_source ? maker.source()->files : SourceTree(),
           included_files(options.space.base, maker), options.is_automatic()},
          options.restart};
}

Shader base_shader(VariantMaker& maker, const SearchOptions& options, const VariantCode& edit) {
  maker.use_descriptions(options.descriptions);
  return edit == VariantCode() ? maker.captured() : maker.make({edit});
}

// The shader from which a space takes the names and values of constants. The source may have
// constants that the captured shader lacks, and may not compile without its macros.
Shader shader_with_names(const SpaceSpec& space, VariantMaker& maker) {
  VariantSpec first = space.base;
  for (const auto& [kind, given] : space.parameters)
    if (kind == SpaceSpec::kDefine && !given.value.starts_with('{'))
      first.code.defines.push_back({given.name, expand_values(given.value)[0]});
  try {
    return maker.make(first, true);
  } catch (const Error&) {
    if (first.code.defines.empty() && first.code.source == VariantCode::kSpirv) throw;
    return maker.captured();
  }
}

// A rewrite without a value stands for each that it proposes.
SpaceSpec with_proposed_values(SpaceSpec space, VariantMaker& maker,
                               const RewriteContext& context) {
  for (const Rewrite& given : std::exchange(space.rewrites, {})) {
    const RewriteKind& kind = rewrite_kind(given.name);
    std::vector<std::string> values{given.value};
    if (kind.value_name == std::string_view("N") && !given.value.empty()) {
      values = expand_values(given.value);
    } else if (given.value.empty()) {
      const Shader shader = shader_with_names(space, maker);
      try {
        values = kind.propose({context, Analysis(shader)});
      } catch (const Error& error) {
        throw Error(error.status(), strf("{} does not apply: {}", given.name, error.what()));
      }
    }
    for (const std::string& value : values) space.rewrites.push_back({given.name, value});
  }
  return space;
}

}  // namespace

CaptureSearch::CaptureSearch(const CaptureFolder& folder, VariantMaker& maker,
                             const SearchOptions& options, const Circumstances& circumstances)
    : description_(options.is_automatic() && circumstances.edit == VariantCode()
                       ? find_description(options.descriptions, folder.capture(), maker.captured())
                       : nullptr),
      base_(base_shader(maker, options, circumstances.edit)),
      comparison_(options.comparison),
      bench_(folder, maker, comparison_, circumstances.dropped),
      pool_(bench_, {options.is_automatic(), options.allow_suspect, circumstances.saves_state},
            open_state(folder, maker, options)),
      spaces_(maker, shader_with_names(options.space, maker), folder.capture().device.subgroup_size,
              options.max_candidates, options.is_automatic()),
      sources_{&spaces_} {
  const RewriteContext context{&folder, hint_finder(folder, comparison_.replay, true)};
  if (!options.is_automatic()) {
    spaces_.add_space(with_proposed_values(options.space, maker, context));
    return;
  }
  // Nothing says what the constants mean in the user's code.
  if (circumstances.edit == VariantCode())
    add_automatic_spaces(folder, maker.captured(), circumstances.pushes_vary);
  if (!options.tries_rewrites) return;
  sources_.push_front(
      &rewrites_.emplace(VariantSpec{circumstances.edit},
                         usual_rewrites(base_, context, circumstances.foldings, refusals_),
                         ScreeningOptions{true, true}, description_ != nullptr, refusals_));
}

void CaptureSearch::add_automatic_spaces(const CaptureFolder& folder, const Shader& captured,
                                         bool pushes_vary) {
  if (description_ == nullptr)
    return spaces_.infer_space(
        {folder.capture(), captured, !pushes_vary && !comparison_.judging.quick, notes_});
  if (description_->spaces.empty())
    notes_.add(strf("the description of {} allows no other constants", description_->title));
  // The description's conditions on these may not hold for other values.
  for (const auto& [offset, name] : description_->names.push_constants)
    comparison_.judging.fixed_push_offsets.insert(offset);
  try {
    // A formula that the layer cannot evaluate is refused before the search.
    for (const SpaceSpec& spec : description_->spaces) spaces_.add_space(spec).dispatch_formulas();
  } catch (const Error& error) {
    throw Error::bad_input("{}, in \"{}\": {}", description_->file.string(), description_->title,
                           error.what());
  }
}

bool CaptureSearch::is_new(const VariantSpec& spec) const {
  return !pool_.has_tried(spec) && std::ranges::count(first_, spec) == 0;
}

void CaptureSearch::try_first(const std::vector<VariantSpec>& specs) {
  for (const VariantSpec& spec : specs)
    if (is_new(spec)) first_.push_back(spec);
}

void CaptureSearch::borrow_constants(const Shader& shader) try {
  const VariantSpec spec{.settings = spaces_.settings_like(shader).value_or(VariantSettings())};
  if (!spec.empty() && is_new(spec) && spaces_.spend_candidate()) first_.push_back(spec);
} catch (const Error&) {
  // The constants do not fit this capture's shader.
  os::throw_if_interrupted();
}

bool CaptureSearch::is_finished() {
  return first_.empty() && std::ranges::none_of(sources_, [&](const CandidateSource* one) {
           return one->has_more(pool_);
         });
}

bool CaptureSearch::has_only_guesses_left() {
  return description_ == nullptr && !(rewrites_ && rewrites_->has_more(pool_));
}

void CaptureSearch::step() {
  if (!first_.empty()) {
    Notes unsuitable;
    pool_.screen(pool_.buildable(std::exchange(first_, {}), unsuitable), {true, true});
    return;
  }
  for (size_t turn = 0; turn < sources_.size(); ++turn) {
    CandidateSource* source = sources_.front();
    std::rotate(sources_.begin(), sources_.begin() + 1, sources_.end());
    // What may become a change is tried before what can only be suggested.
    const bool waits = source == &spaces_ && description_ == nullptr && !has_only_guesses_left();
    if (!waits && source->has_more(pool_)) return source->step(pool_);
  }
}

std::optional<Basis> CaptureSearch::basis_of(const VariantSpec& spec) const {
  if (spec.code != VariantCode()) return Basis::kVouched;
  if (spec.settings.empty()) return Basis::kEquivalent;
  return description_ != nullptr ? std::optional(Basis::kDescribed) : std::nullopt;
}

}  // namespace vkr
