#include "replay/shader/subjects.h"

#include <algorithm>

#include "replay/shader/constants.h"

namespace vkr {
namespace {

std::string first_entry_point(const Words& words, const Path& file) {
  const spirv::Module module(words, file.string());
  for (const spirv::Instruction& instruction : module.instructions())
    if (instruction.op() == spv::OpEntryPoint && instruction[1] == spv::ExecutionModelGLCompute)
      return instruction.string(3);
  throw Error::bad_input("{} has no compute shader", file.string());
}

void load_file(Subject& subject, const std::vector<VariantSpec>& variants) {
  Shader shader{"as it is", spirv::words_from(bytes_of(read_file(subject.path, kMaxShaderBytes)),
                                              subject.path.string())};
  shader.state.entry_point = first_entry_point(shader.spirv, subject.path);
  shader.groups = {1, 1, 1};
  shader.read_interface();
  shader.push_constants.resize(
      (std::min<uint64_t>(shader.interface.push_bytes, kMaxPushBytes) + 3) / 4 * 4);
  Capture& capture = subject.capture;
  capture = {subject.path.stem(), short_hash(bytes_of(shader.spirv)), shader.groups};
  for (const spirv::Resource& resource : shader.interface.resources) {
    if (resource.set == kAddressedSet) continue;
    if (resource.set >= kMaxSets || resource.count > kMaxDescriptors)
      throw Error::bad_input("{} declares {} past our limits", subject.path.string(),
                             binding_text(resource.set, resource.binding));
    capture.set_layouts.resize(std::max<size_t>(capture.set_layouts.size(), resource.set + 1));
    capture.set_layouts[resource.set].bindings.push_back(
        {resource.binding, resource.type, std::max<uint32_t>(resource.count, 1)});
  }
  subject.shaders = {shader};
  for (const VariantSpec& variant : variants) {
    if (variant.source != VariantSpec::kCaptured || !variant.defines.empty())
      throw Error::bad_input(
          "{} is not a capture, so a variant can only set constants; compare two files with "
          "--baseline",
          subject.path.string());
    apply_settings(subject.shaders.emplace_back(shader), variant);
  }
}

void load_capture(Subject& subject, const std::vector<VariantSpec>& variants,
                  const std::string& compiler) {
  const CaptureFolder folder(subject.path);
  subject.capture = folder.capture();
  VariantMaker maker(folder, compiler);
  subject.shaders = {maker.captured()};
  for (const VariantSpec& variant : variants) subject.shaders.push_back(maker.make(variant));
}

}  // namespace

Subjects load_subjects(const Path& given, const std::vector<VariantSpec>& variants,
                       const std::string& compiler) {
  const Path path = capture_path(given);
  Subjects subjects{is_capture(path) || (path.extension() == ".spv" && !fs::is_directory(path))};
  std::set<Path> paths;
  std::error_code ignored;
  for (const auto& entry :
       subjects.is_one ? fs::directory_iterator() : fs::directory_iterator(path, ignored))
    if (entry.path().extension() == ".spv" && !entry.is_directory()) paths.insert(entry.path());
  if (subjects.is_one) paths = {path};
  const bool bare = !paths.empty() && !is_capture(path);
  if (paths.empty())
    for (const Path& capture : list_captures(path)) paths.insert(capture);
  for (const Path& one : paths) {
    Subject& subject =
        subjects.list.emplace_back(Subject{one, subjects.is_one ? "" : one.filename()});
    try {
      if (bare)
        load_file(subject, variants);
      else
        load_capture(subject, variants, compiler);
    } catch (const Error& error) {
      if (subjects.is_one) throw;
      subject.shaders.clear();
      subject.error = error;
    }
  }
  return subjects;
}

}  // namespace vkr
