#include "replay/engine/footprint.h"

#include "replay/instrument/shadow_stores.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// The program's bindings, with stores sent to the shadow buffers: those of write-only bindings in
// place of the real ones, the others as well as them.
std::vector<gpu::Binding> shadow_bindings(Replayer& replayer, const Program& program,
                                          uint32_t binding_offset, Footprint& footprint) {
  const Shader& shader = program.shader;
  const Locate real = replayer.locate_in_work();
  const Locate shadow = replayer.locate_in(&RegionMemory::shadow);
  const auto shadow_if_written = [&](const View* view) {
    if (view == nullptr || !is_writable_descriptor(view->type)) return real(view);
    const spirv::Resource& resource = *shader.interface.find(view->set, view->binding);
    if (!resource.access.written) return real(view);
    gpu::Descriptor descriptor = shadow(view);
    // Some drivers drop a store past the range and others do not, so the range is made to hold it.
    if (view->region && is_buffer_descriptor(view->type) &&
        (needs_shadow(resource) || !resource.access.measured) &&
        !is_robust(replayer.capture(), shader, resource))
      descriptor.buffer.range =
          std::min<uint64_t>(replayer.regions()[*view->region].shadow().buffer().size_bytes() -
                                 descriptor.buffer.offset,
                             replayer.host().physical().properties.limits.maxStorageBufferRange);
    return descriptor;
  };
  std::vector<gpu::Binding> bindings = replayer.plan(shader, real);
  const std::vector<gpu::Binding> shadowed = replayer.plan(shader, shadow_if_written);
  for (size_t i = 0; i < shadowed.size(); ++i) {
    const spirv::Resource& resource = *shader.interface.find(shadowed[i].set, shadowed[i].binding);
    if (needs_shadow(resource)) {
      footprint.reads_what_it_writes = true;
      gpu::Binding& twin = bindings.emplace_back(shadowed[i]);
      twin.binding += binding_offset;
      if (is_dynamic_descriptor(twin.type)) twin.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    } else if (resource.access.written && resource.access.read) {
      footprint.obstacle = strf("pointers into {} go where we cannot follow them",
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
  MemoryEffects effects{footprint.obstacle.empty() ? footprint.written : program.writable};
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
    const process::Activity activity("compiling the shader with its stores doubled");
    Shader doubled = add_shadow_stores(program.shader, binding_offset);
    if (stores_by_address) doubled = replayer.guarded(doubled, true);
    instrumented.emplace(replayer.device(), doubled, bindings);
    if (stores_by_address && addressed->access.read) footprint.reads_what_it_writes = true;
  }
  for (size_t i = 0; i < regions.size(); ++i)
    if (!program.writable[i].empty()) regions[i].shadow();
  const gpu::Pipeline& pipeline = instrumented ? *instrumented : program.pipeline;
  const gpu::DescriptorSets sets(replayer.device(), pipeline.layout(), bindings);

  // No byte can be stored as both values, so none is missed.
  for (const uint8_t blank : {0xA7, 0x58}) {
    replayer.run([&](VkCommandBuffer cmd) {
      for (size_t i = 0; i < regions.size(); ++i)
        if (!program.writable[i].empty()) {
          gpu::vk.CmdFillBuffer(cmd, regions[i].shadow().buffer().handle(), 0, VK_WHOLE_SIZE,
                                blank * 0x01010101U);
          regions[i].shadow().record_commit(cmd);
        }
      replayer.record_restore(cmd);
      pipeline.bind(cmd, sets);
      pipeline.dispatch(cmd);
      gpu::record_barrier(cmd);
      for (size_t i = 0; i < regions.size(); ++i)
        if (!program.writable[i].empty()) regions[i].shadow().record_fetch(cmd);
    });
    for (size_t i = 0; i < regions.size(); ++i) {
      if (program.writable[i].empty()) continue;
      const RangeSet written = regions[i].written_in_shadow(blank);
      if (!(written - program.writable[i]).empty()) footprint.overrun = i;
      footprint.written[i] = footprint.written[i] | (written & program.writable[i]);
    }
  }
  return footprint;
}

}  // namespace vkr
