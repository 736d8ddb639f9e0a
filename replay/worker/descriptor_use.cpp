#include "replay/worker/descriptor_use.h"

#include <algorithm>

#include "common/spirv/descriptor_indices.h"
#include "replay/instrument/descriptor_marks.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {
namespace {

void bind_spare(Replayer& replayer, const DescriptorMarks::Spare& spare, gpu::Binding& binding) {
  if (!binding.data.empty()) return;
  gpu::Descriptor descriptor{.type = spare.type};
  if (is_buffer_descriptor(spare.type))
    descriptor.buffer = replayer.locate_in_working_memory()(nullptr).buffer;
  else if (spare.type != VK_DESCRIPTOR_TYPE_SAMPLER &&
           !replayer.device().features().enabled(kNullDescriptorFeature))
    return;
  if (has_sampler(spare.type)) descriptor.image.sampler = replayer.sampler_for({});
  descriptor.image.imageLayout = VK_IMAGE_LAYOUT_GENERAL;
  if (binding.elements.size() <= spare.element)
    binding.elements.resize(spare.element + 1, {.type = std::nullopt});
  binding.elements[spare.element] = descriptor;
}

std::string explain_missing_use(const Capture& capture, const Shader& shader,
                                DescriptorList lacking) {
  const auto [set, binding] = lacking.begin()->first;
  const uint64_t element = lacking.begin()->second.begin()->begin;
  const std::string& name = shader.interface.find(set, binding)->name;
  const uint32_t count = capture.set_layouts[set].find(binding)->count;
  const std::string where = binding_text(set, binding) +
                            (count > 1 && element < count ? strf("[{}]", element) : "") +
                            (name.empty() ? "" : strf(" ({})", name));
  if (element >= count) return strf("indexes {} past its {}", where, count_text(count, "element"));
  std::vector<std::string> reasons;
  bool can_be_captured = false;
  for (const MissingDescriptors& missing : capture.missing) {
    if (missing.set != set || missing.binding != binding || !missing.elements.contains(element))
      continue;
    reasons.push_back(missing.reason);
    can_be_captured = can_be_captured || missing.reason == kUnreachable ||
                      missing.reason == kNotCopied || missing.reason == kDroppedAsUnused;
  }
  std::string text =
      strf("uses {}, which {}", where, reasons.empty() ? kNeverWritten : join(reasons, "; or "));
  if (!can_be_captured) return text;
  for (auto& [place, elements] : lacking) elements = elements.coarsened(32);
  return strf("{}. Capture again with VKREPLAY_DESCRIPTORS={}{}", text,
              descriptor_list_text(lacking), shader.label == "captured" ? "" : " and --no-trim");
}

}  // namespace

DescriptorList bindings_with_gaps(const Capture& capture, const Shader& shader) {
  DescriptorList held = held_descriptors(capture);
  std::optional<std::map<uint32_t, spirv::Indices>> indices;
  DescriptorList with_gaps;
  for (const spirv::Resource& resource : shader.interface.resources) {
    if (!resource.access.used || resource.set == kAddressedSet) continue;
    const LayoutBinding& declared = *capture.set_layouts[resource.set].find(resource.binding);
    const RangeSet& elements = held[{resource.set, resource.binding}];
    uint64_t count = resource.count > 0 ? resource.count : declared.count;
    if (declared.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) count = 1;
    if ((RangeSet({0, count}) - elements).empty()) continue;
    if (!indices) {
      spirv::IndexInputs inputs{shader.push_constants};
      inputs.groups_end = groups_end(shader.base_group, shader.groups);
      indices =
          spirv::find_descriptor_indices(spirv::Module(shader.spirv, shader.label),
                                         shader.state.specialization, shader.interface, inputs);
    }
    if (std::ranges::any_of(resource.variables, [&](uint32_t variable) {
          return !((*indices)[variable].possible - elements).empty();
        }))
      with_gaps[{resource.set, resource.binding}] = elements;
  }
  return with_gaps;
}

DescriptorList find_used_descriptors(Replayer& replayer, const Shader& shader,
                                     const DescriptorList& held) {
  const process::Activity activity("checking which descriptors the shader uses");
  const Analysis analysis(shader);
  DescriptorMarks marks(analysis, replayer.capture(), held);
  InstrumentedShader marked = marks.instrument();
  std::vector<gpu::Binding> bindings = replayer.plan(shader, replayer.locate_in_working_memory());
  for (gpu::Binding& binding : bindings)
    for (const DescriptorMarks::Spare& spare : marks.spares())
      if (spare.set == binding.set && spare.binding == binding.binding)
        bind_spare(replayer, spare, binding);

  const std::unique_lock lock = replayer.lock_device();
  const ReportBuffer report(replayer, marked);
  bindings.push_back(report.binding());
  if (shader.interface.follows_device_addresses)
    marked.shader = replayer.with_address_guard(marked.shader, false);
  replayer.run_and_restore(marked.shader, bindings);
  return marks.read(report.read());
}

std::string find_missing_descriptor_use(Replayer& replayer, const Shader& shader) {
  // Each pass was checked when it was built.
  if (!shader.passes.empty()) return "";
  const DescriptorList held = bindings_with_gaps(replayer.capture(), shader);
  if (held.empty()) return "";
  DescriptorList lacking;
  for (const auto& [place, used] : find_used_descriptors(replayer, shader, held))
    if (RangeSet elements = used - held.at(place); !elements.empty())
      lacking[place] = std::move(elements);
  return lacking.empty() ? "" : explain_missing_use(replayer.capture(), shader, std::move(lacking));
}

}  // namespace vkr
