#include "replay/application/keep_variant.h"

#include <algorithm>

#include "common/os/lock.h"
#include "replay/store/each_capture.h"
#include "replay/store/optimized_folder.h"

namespace vkr {
namespace {

// It is empty for a variant that has no source.
SourceTree source_of(const VariantCode& code, VariantMaker& maker) {
  SourceTree files;
  if (code.uses_edits()) {
    files = maker.source()->files;
    if (maker.source()->is_edited()) files["edit.patch"] = maker.source()->patch();
  } else if (code.source == VariantCode::kGlsl) {
    std::vector<Path> paths;
    for (const auto& [path, text] : maker.files_read()) paths.push_back(absolute_path(path));
    const Path root = common_folder(paths);
    for (const auto& [path, text] : maker.files_read())
      files[absolute_path(path).lexically_relative(root).generic_string()] = text;
  }
  return files;
}

ShapeChange change_for(const RuledVariant& variant, const CaptureFolder& folder,
                       const TryResult& tried) {
  ShapeChange change{identity_of(folder), variant.label};
  change.judgement = tried.judgement();
  for (const VariantResult* one : tried.checks())
    if (one == tried.checks()[0] || one->check.verdict > change.check.verdict)
      change.check = one->check;
  for (const Comparison* one : tried.replay.results())
    if (one->capture.path == change.capture.path) change.replay = one->variants[0].speed;
  for (const TriedShape& shape : tried.shapes)
    if (shape.shader == change.capture.shader && shape.groups == change.capture.groups)
      change.speed = shape.time.speed;
  change.rule = variant.rule.rule;
  change.rewrites = variant.rewrites;
  change.id = id_of(change);
  return change;
}

}  // namespace

void expect_keepable(const Path& folder, const std::deque<CaptureFolder>& captures) {
  if (is_vacant(folder)) return;
  if (!is_optimized_folder(folder))
    throw Error::bad_input(
        "{} already exists, and is not from `optimize` or `try --keep`; name another folder",
        folder.string());
  expect_no_edited_rules(folder);
  const std::optional<DeviceTie> tie = read_device_tie(folder);
  for (const CaptureFolder& one : captures)
    if (const DeviceTie own = DeviceTie::of(one.capture().device); tie && own != *tie)
      throw Error::bad_input("{} is for {}, and {} was captured on {}; name another folder",
                             folder.string(), tie->text(), one.path().string(), own.text());
}

void keep_variant(const Path& folder, const Replacements& replacements, const SetVariants& set,
                  const std::deque<CaptureFolder>& captures, const VariantSpec& spec,
                  const std::string& program, TryResult& tried) {
  make_folders(folder);
  const os::WriteLock lock(folder);
  expect_keepable(folder, captures);
  OptimizeResult result{.application = {program},
                        .device = device_name(captures[0].capture().device)};
  if (is_optimized_folder(folder)) result = open_optimized_for_writing(folder);
  result.output = folder.string();
  result.notes = {};
  for (ShapeChange& old : result.changes) old.is_new = false;
  std::vector<std::pair<ShapeChange, ShaderRule>> added;
  for (const CaptureFolder& one : captures) {
    const Capture& capture = one.capture();
    const RuledVariant* variant = replacements.find(shape_key(capture), capture.push_constants);
    if (variant == nullptr) continue;
    ShapeChange change = change_for(*variant, one, tried);
    if (std::ranges::any_of(added, [&](const auto& known) { return known.first.id == change.id; }))
      continue;
    if (spec.code != VariantCode()) {
      const SourceTree source = source_of(spec.code, *set.maker_for(one));
      change.edit = source.empty() ? "SPIR-V" : edit_folder(change).generic_string();
      if (!source.empty()) write_tree(source, folder / edit_folder(change));
    }
    added.emplace_back(change, variant->rule);
  }
  add_users_changes(folder, added, result);
  write_optimized(folder, result);
  tried.notes.add(result.notes);
}

}  // namespace vkr
