#include "replay/shader/set_variants.h"

#include <algorithm>

#include "common/error.h"

namespace vkr {
namespace {

bool is_selected(const Selector& selector, const Capture& capture) {
  return selector.matches_shape(capture.shader, capture.groups) &&
         (selector.matches_name(capture.name) ||
          std::ranges::any_of(capture.labels, [&](const std::string& label) {
            return selector.matches_name(label);
          }));
}

bool is_file(const VariantSpec& variant) {
  return variant.source == VariantSpec::kSpirv || variant.source == VariantSpec::kGlsl;
}

}  // namespace

SetVariants::SetVariants(const Path& path, const std::vector<VariantSpec>& variants,
                         const Selector& selector, std::string compiler)
    : compiler_(std::move(compiler)) {
  if (is_capture(capture_path(path))) {
    paths_ = list_captures(path);
    return;
  }
  std::vector<CaptureFolder> folders;
  std::vector<Path> damaged;
  for (const Path& one : list_captures(path)) {
    try {
      folders.emplace_back(one);
    } catch (const Error&) {
      damaged.push_back(one);
    }
  }
  share_edits(folders);
  const auto is_edited = [](const auto& entry) {
    return entry.second.files != entry.second.originals;
  };
  const bool any_edit = std::ranges::any_of(sources_, is_edited);
  // A variant that fits none is tried on all, so that each says why.
  std::vector<const CaptureFolder*> selected;
  std::vector<const CaptureFolder*> fitting;
  for (const CaptureFolder& folder : folders) {
    if (!is_selected(selector, folder.capture())) continue;
    selected.push_back(&folder);
    const auto source = sources_.find(folder.path());
    if (std::ranges::any_of(variants, [&](const VariantSpec& variant) {
          if (variant.uses_edits())
            return source != sources_.end() && (!any_edit || is_edited(*source));
          return fits(folder, variant);
        }))
      fitting.push_back(&folder);
  }
  if (selected.empty() && damaged.empty())
    throw Error::bad_input("no capture of {} matches {}", path.string(), selector.describe());

  std::map<std::string, std::string> shaders;
  for (const CaptureFolder* folder : fitting)
    shaders.emplace(folder->capture().shader, display_name(folder->capture()));
  if (shaders.size() > 1 && std::ranges::any_of(variants, is_file)) {
    std::string list;
    for (const auto& [hash, name] : shaders) list += strf("\n  --shader {}  ({})", hash, name);
    throw Error::bad_input("{} has several shaders whose place the file could take; name one:{}",
                           path.string(), list);
  }
  for (const CaptureFolder* folder : fitting.empty() ? selected : fitting)
    paths_.push_back(folder->path());
  paths_.insert(paths_.end(), damaged.begin(), damaged.end());
}

// An edit goes wherever the same file is compiled, as it will once it is a patch; and a capture
// without source takes that of another with its shader.
void SetVariants::share_edits(const std::vector<CaptureFolder>& folders) {
  struct Edit {
    std::string text;
    Path capture;
  };
  std::map<std::pair<std::string, std::string>, Edit> edits;  // By a file's path and first text.
  std::map<std::string, Path> by_shader;
  for (const CaptureFolder& folder : folders) {
    if (!has_source(folder)) continue;
    const EditableSource& source = sources_[folder.path()] = load_source(folder);
    by_shader.emplace(folder.capture().shader, folder.path());
    for (const auto& [file, text] : source.files) {
      const auto original = source.originals.find(file);
      if (original == source.originals.end() || original->second == text) continue;
      const Edit& first = edits.emplace(*original, Edit{text, folder.path()}).first->second;
      if (first.text != text)
        throw Error::bad_input(
            "{} is edited in one way in {} and in another in {}; keep one edit, or give one "
            "capture",
            file, first.capture.string(), folder.path().string());
    }
  }
  for (auto& [path, source] : sources_)
    for (const auto& original : source.originals) {
      const auto edit = edits.find(original);
      if (edit == edits.end()) continue;
      const EditableSource& from = sources_.at(edit->second.capture);
      source.files[original.first] = edit->second.text;
      // It may include files that are new.
      for (const auto& file : from.files)
        if (!from.originals.contains(file.first)) source.files.insert(file);
    }
  for (const CaptureFolder& folder : folders)
    if (const auto sibling = by_shader.find(folder.capture().shader); sibling != by_shader.end())
      sources_.emplace(folder.path(), sources_.at(sibling->second));
}

bool SetVariants::fits(const CaptureFolder& folder, const VariantSpec& variant) const try {
  maker_for(folder)->make(variant);
  return true;
} catch (const Error&) {
  return false;
}

std::unique_ptr<VariantMaker> SetVariants::maker_for(const CaptureFolder& folder) const {
  auto maker = std::make_unique<VariantMaker>(folder, compiler_);
  if (const auto source = sources_.find(folder.path()); source != sources_.end())
    maker->use_source(source->second);
  return maker;
}

}  // namespace vkr
