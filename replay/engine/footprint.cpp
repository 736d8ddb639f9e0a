#include "replay/engine/footprint.h"

#include "replay/instrument/shadow_stores.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// Returns the program's bindings, changed so that stores go to the shadow buffers. A write-only
// binding is bound to the shadow buffer instead of the real one. A binding that is also read keeps
// the real buffer, and a second binding is added for the shadow buffer.
std::vector<gpu::Binding> shadow_bindings(Replayer& replayer, const Program& program,
                                          uint32_t binding_offset, Footprint& footprint) {
  const Shader& shader = program.shader;
  const Locate real = replayer.locate_in_working_memory();
  const Locate shadow = replayer.locate_in(&RegionMemory::shadow);
  const auto shadow_if_written = [&](const View* view) {
    if (view == nullptr || !is_writable_descriptor(view->type)) return real(view);
    const spirv::Resource& resource = *shader.interface.find(view->set, view->binding);
    if (!resource.access.written) return real(view);
    gpu::Descriptor descriptor = shadow(view);
    // Some drivers discard a store past the bound range and others do not. The range is extended
    // over the guard bytes so that such a store is seen on every driver.
    if (view->region && is_buffer_descriptor(view->type) &&
        (needs_shadow(resource) || !resource.access.measured) &&
        !is_robust(replayer.capture(), shader, resource))
      descriptor.buffer.range = std::min<uint64_t>(
          replayer.regions()[*view->region].shadow().buffer().size_bytes() -
              descriptor.buffer.offset,
          replayer.replay_device().physical().properties.limits.maxStorageBufferRange);
    return descriptor;
  };
  std::vector<gpu::Binding> bindings = replayer.plan(shader, real);
  const std::vector<gpu::Binding> shadowed = replayer.plan(shader, shadow_if_written);
  for (size_t i = 0; i < shadowed.size(); ++i) {
    const spirv::Resource& resource = *shader.interface.find(shadowed[i].set, shadowed[i].binding);
    if (needs_shadow(resource)) {
      footprint.reads_what_it_writes = true;
      gpu::Binding& shadow_binding = bindings.emplace_back(shadowed[i]);
      shadow_binding.binding += binding_offset;
      if (is_dynamic_descriptor(shadow_binding.type))
        shadow_binding.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    } else if (resource.access.written && resource.access.read) {
      footprint.why_incomplete =
          strf("the shader uses pointers into {} in a way that vkreplay cannot track",
               binding_text(resource.set, resource.binding));
    } else {
      bindings[i] = shadowed[i];
    }
  }
  return bindings;
}

}  // namespace

uint64_t Footprint::size_bytes() const {
  uint64_t total = 0;
  for (const RangeSet& ranges : written) total += ranges.size_bytes();
  return total;
}

WrittenDigest Footprint::digest(size_t region) const {
  const RangeSet words = written[region].aligned(4);
  return {words.size_bytes(),
          short_hash(bytes_at(words.ranges().data(), words.ranges().size() * sizeof(Range)))};
}

MemoryEffects MemoryEffects::of(const Program& program, const Footprint& footprint) {
  MemoryEffects effects{footprint.why_incomplete.empty() ? footprint.written : program.writable};
  for (size_t i = 0; i < effects.written.size(); ++i)
    effects.in_place.push_back(effects.written[i] & program.readable[i]);
  return effects;
}

void MemoryEffects::add(const MemoryEffects& other) {
  for (size_t i = 0; i < written.size(); ++i) {
    written[i] = written[i] | other.written[i];
    in_place[i] = in_place[i] | other.in_place[i];
  }
}

Footprint find_footprint(Replayer& replayer, const Program& program) {
  std::deque<RegionMemory>& regions = replayer.regions();
  Footprint footprint{Coverage(regions.size())};
  uint32_t binding_offset = 0;
  for (const spirv::Resource& resource : program.shader.interface.resources)
    binding_offset = std::max(binding_offset, resource.binding + 1);
  const std::vector<gpu::Binding> bindings =
      shadow_bindings(replayer, program, binding_offset, footprint);

  std::optional<gpu::Pipeline> instrumented;
  const spirv::Resource* addressed = program.shader.interface.find(kAddressedSet, 0);
  const bool stores_by_address = addressed != nullptr && addressed->access.written;
  if (footprint.reads_what_it_writes || stores_by_address) {
    const process::Activity activity(
        "compiling the shader with instrumentation that tracks its stores");
    Shader with_shadow_stores = add_shadow_stores(program.shader, binding_offset);
    if (stores_by_address)
      with_shadow_stores = replayer.with_address_guard(with_shadow_stores, true);
    instrumented.emplace(replayer.device(), with_shadow_stores, bindings);
    if (stores_by_address && addressed->access.read) footprint.reads_what_it_writes = true;
  }
  for (size_t i = 0; i < regions.size(); ++i)
    if (!program.writable[i].empty()) regions[i].shadow();
  const gpu::Pipeline& pipeline = instrumented ? *instrumented : program.pipeline;
  const gpu::DescriptorSets sets(replayer.device(), pipeline.layout(), bindings);

  // A store of the fill value itself would go unnoticed. A stored byte cannot equal both values, so
  // two runs find every store.
  for (const uint8_t fill_byte : {0xA7, 0x58}) {
    replayer.run([&](VkCommandBuffer cmd) {
      for (size_t i = 0; i < regions.size(); ++i)
        if (!program.writable[i].empty()) {
          gpu::vk.CmdFillBuffer(cmd, regions[i].shadow().buffer().handle(), 0, VK_WHOLE_SIZE,
                                fill_byte * 0x01010101U);
          regions[i].shadow().record_copy_to_image(cmd);
        }
      replayer.record_restore(cmd);
      pipeline.bind(cmd, sets);
      pipeline.dispatch(cmd);
      gpu::record_barrier(cmd);
      for (size_t i = 0; i < regions.size(); ++i)
        if (!program.writable[i].empty()) regions[i].shadow().record_copy_from_image(cmd);
    });
    for (size_t i = 0; i < regions.size(); ++i) {
      if (program.writable[i].empty()) continue;
      const RangeSet written = regions[i].bytes_written_to_shadow(fill_byte);
      if (!(written - program.writable[i]).empty()) footprint.overrun_region = i;
      footprint.written[i] = footprint.written[i] | (written & program.writable[i]);
    }
  }
  return footprint;
}

}  // namespace vkr
