#include "replay/store/set_variants.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/edits.h"
#include "replay/worker/hint_finder.h"

namespace vkr {
namespace {

bool is_selected(const Selector& selector, const Capture& capture) {
  return selector.matches(shape_key(capture), capture.labels);
}

bool is_file(const VariantSpec& variant) {
  return variant.code.source == VariantCode::kSpirv || variant.code.source == VariantCode::kGlsl;
}

}  // namespace

SetVariants::SetVariants(CaptureSet set, std::vector<VariantSpec> variants,
                         const Selector& selector, ReplayOptions replay)
    : set_(std::move(set)), replay_(std::move(replay)) {
  std::erase(variants, VariantSpec());
  const bool is_set = set_.is_set;
  if ((!is_set || variants.empty()) && selector.name.empty() && selector.shader.empty()) return;
  std::vector<CaptureFolder> folders;
  std::vector<Path> damaged;
  for (const Path& one : std::exchange(set_.captures, {})) {
    try {
      folders.emplace_back(one);
    } catch (const Error&) {
      damaged.push_back(one);
    }
  }
  std::vector<const CaptureFolder*> selected;
  for (const CaptureFolder& folder : folders)
    if (is_selected(selector, folder.capture())) selected.push_back(&folder);
  if (selected.empty() && damaged.empty())
    throw Error::bad_input("no capture of {} matches {}", set_.path.string(), selector.describe());
  if (is_set && !variants.empty()) {
    share_edits(folders);
    choose(selected, variants);
  }
  // A variant that fits none is tried on all, so that each says why.
  if (set_.captures.empty()) {
    left_out_.clear();
    for (const CaptureFolder* folder : selected) set_.captures.push_back(folder->path());
  }
  set_.captures.insert(set_.captures.end(), damaged.begin(), damaged.end());
}

void SetVariants::choose(const std::vector<const CaptureFolder*>& selected,
                         const std::vector<VariantSpec>& variants) {
  std::vector<const CaptureFolder*> fitting;
  std::map<const CaptureFolder*, std::string> reasons;
  for (const CaptureFolder* folder : selected)
    if (std::ranges::any_of(variants, [&](const VariantSpec& variant) {
          return (reasons[folder] = why_not_for(*folder, variant)).empty();
        }))
      fitting.push_back(folder);
  const bool by_source = std::ranges::any_of(variants, [](const VariantSpec& variant) {
    return variant.code.source == VariantCode::kGlsl;
  });
  std::map<std::string, std::string> shaders;
  for (const CaptureFolder* folder : selected) {
    if (std::ranges::none_of(fitting, [&](const CaptureFolder* other) {
          return have_same_code(*folder, *other, by_source);
        })) {
      left_out_[reasons[folder]].push_back(folder->path().filename());
      continue;
    }
    set_.captures.push_back(folder->path());
    shaders.emplace(folder->capture().shader, display_name(folder->capture()));
  }
  if (shaders.size() > 1 && std::ranges::any_of(variants, is_file)) {
    std::string list;
    for (const auto& [hash, name] : shaders) list += strf("\n  --shader {}  ({})", hash, name);
    throw Error::bad_input("{} has several shaders whose place the file could take; name one:{}",
                           set_.path.string(), list);
  }
}

// A variant that applies to one of two such captures is meant for the other too. Failing there is
// then an error, and no reason to leave the capture out.
bool SetVariants::have_same_code(const CaptureFolder& a, const CaptureFolder& b,
                                 bool by_source) const {
  const auto main_text = [&](const CaptureFolder& folder) -> std::optional<std::string> {
    const auto source = sources_.find(folder.path());
    if (source == sources_.end()) return std::nullopt;
    const auto main = source->second.originals.find(source->second.recipe.call.main.string());
    return main != source->second.originals.end() ? std::optional(main->second) : std::nullopt;
  };
  return a.capture().shader == b.capture().shader ||
         (by_source && main_text(a) && main_text(a) == main_text(b));
}

std::vector<std::string> SetVariants::notes() const {
  std::vector<std::string> notes;
  for (const auto& [reason, names] : left_out_)
    notes.push_back(strf("left out {}: {}", join(names, ", "), reason));
  return notes;
}

// A capture without source takes the source of another capture that has the same shader.
void SetVariants::share_edits(const std::vector<CaptureFolder>& folders) {
  std::map<std::string, Path> by_shader;
  for (const CaptureFolder& folder : folders) {
    if (!has_source(folder)) continue;
    sources_[folder.path()] = load_source(folder);
    by_shader.emplace(folder.capture().shader, folder.path());
  }
  vkr::share_edits(sources_);
  for (const CaptureFolder& folder : folders)
    if (const auto sibling = by_shader.find(folder.capture().shader); sibling != by_shader.end())
      sources_.emplace(folder.path(), sources_.at(sibling->second));
}

std::string SetVariants::why_not_for(const CaptureFolder& folder,
                                     const VariantSpec& variant) const {
  if (variant.code.uses_edits()) {
    const auto is_edited = [](const auto& entry) { return entry.second.is_edited(); };
    const auto source = sources_.find(folder.path());
    if (source == sources_.end())
      return "there is no source, so an edit may apply there too; `vkreplay source` gives it";
    return is_edited(*source) || std::ranges::none_of(sources_, is_edited)
               ? ""
               : "no edited file is compiled there";
  }
  try {
    maker_for(folder)->make(variant);
    return "";
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
}

VariantMaker& SetVariants::keep_maker(const CaptureFolder& folder) {
  return *kept_makers_.emplace(folder.path(), maker_for(folder)).first->second;
}

std::shared_ptr<VariantMaker> SetVariants::maker_for(const CaptureFolder& folder) const {
  if (const auto kept = kept_makers_.find(folder.path()); kept != kept_makers_.end())
    return kept->second;
  auto maker = std::make_shared<VariantMaker>(folder, replay_.compiler);
  maker->use_hint_finder(hint_finder(folder, replay_));
  if (const auto source = sources_.find(folder.path()); source != sources_.end())
    maker->use_source(source->second);
  return maker;
}

}  // namespace vkr
