#include "replay/worker/footprint.h"

#include <algorithm>

#include "replay/source/fit.h"
#include "replay/worker/instrumented_run.h"
#include "replay/worker/pass_list.h"

namespace vkr {
namespace {

// Returns a number that is above those of the shader's bindings and of a report buffer.
uint32_t shadow_binding_offset(const Shader& shader) {
  uint32_t offset = 0;
  for (const spirv::Resource& resource : shader.interface.resources)
    offset = std::max(offset, resource.binding + 2);
  return offset;
}

gpu::Binding as_shadow(gpu::Binding binding, uint32_t binding_offset) {
  binding.binding += binding_offset;
  if (is_dynamic_descriptor(binding.type)) binding.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  return binding;
}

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
      bindings.push_back(as_shadow(shadowed[i], binding_offset));
    } else if (resource.access.written && resource.access.read) {
      footprint.why_incomplete =
          strf("the shader uses pointers into {} in a way that vkreplay cannot track",
               binding_text(resource.set, resource.binding) +
                   (resource.name.empty() ? "" : strf(" ({})", resource.name)));
    } else {
      bindings[i] = shadowed[i];
    }
  }
  return bindings;
}

// Runs the pipeline, and returns the bytes that it stores to in the shadow buffers of the regions
// in which `shadowed` has bytes.
Coverage run_into_shadows(Replayer& replayer, const gpu::Pipeline& pipeline,
                          const std::optional<SlicedDispatch>& sliced,
                          const std::vector<gpu::Binding>& bindings, const Coverage& shadowed) {
  std::deque<RegionMemory>& regions = replayer.regions();
  for (size_t i = 0; i < regions.size(); ++i)
    if (!shadowed[i].empty()) regions[i].shadow();
  const gpu::DescriptorSets sets(replayer.device(), pipeline.layout(), bindings);
  Coverage written(regions.size());
  // A store of the fill value itself would go unnoticed. A stored byte cannot equal both values, so
  // two runs find every store.
  for (const uint8_t fill_byte : {0xA7, 0x58}) {
    replayer.run([&](VkCommandBuffer cmd) {
      for (size_t i = 0; i < regions.size(); ++i)
        if (!shadowed[i].empty()) {
          const gpu::Buffer& shadow = regions[i].shadow().buffer();
          gpu::record_fill(cmd, shadow, {0, shadow.size_bytes()}, fill_byte * 0x01010101U);
          regions[i].shadow().record_copy_to_image(cmd);
        }
      replayer.record_restore(cmd);
      replayer.record_dispatch(cmd, pipeline, sets, sliced);
      gpu::record_barrier(cmd);
      for (size_t i = 0; i < regions.size(); ++i)
        if (!shadowed[i].empty()) regions[i].shadow().record_copy_from_image(cmd);
    });
    for (size_t i = 0; i < regions.size(); ++i)
      if (!shadowed[i].empty())
        written[i] = written[i] | regions[i].bytes_written_to_shadow(fill_byte);
  }
  return written;
}

Footprint footprint_of_passes(Replayer& replayer, const Program& program) {
  Footprint all{Coverage(program.writable.size())};
  // Finding the footprint of a pass runs all before it. The capture has those of its own steps,
  // with small gaps filled in.
  if (replayer.runs_only_captured_shader()) {
    for (size_t i = 0; i < all.written.size(); ++i)
      all.written[i] = bytes_in(replayer.capture().regions[i].after);
    return all;
  }
  PassList& passes = *program.passes;
  for (size_t i = 0; i < passes.size(); ++i) {
    const Footprint one = find_footprint(passes.replayer(i), passes.program(i));
    all.written = all.written | one.written | passes.written_before(i);
    all.reads_what_it_writes = all.reads_what_it_writes || one.reads_what_it_writes;
    if (all.why_incomplete.empty()) all.why_incomplete = one.why_incomplete;
    if (one.overrun_region) all.overrun_region = one.overrun_region;
  }
  all.to_scratch = all.written & replayer.capture().scratch;
  all.written = all.written - all.to_scratch;
  return all;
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
  return {footprint.why_incomplete.empty() ? footprint.written | footprint.to_scratch
                                           : program.writable};
}

void MemoryEffects::add(const MemoryEffects& other) {
  for (size_t i = 0; i < written.size(); ++i) written[i] = written[i] | other.written[i];
}

Footprint find_footprint(Replayer& replayer, const Program& program, StoreCheck check) {
  if (program.passes) return footprint_of_passes(replayer, program);
  Footprint footprint;
  const uint32_t binding_offset = shadow_binding_offset(program.shader);
  std::vector<gpu::Binding> bindings =
      shadow_bindings(replayer, program, binding_offset, footprint);

  std::optional<Shader> changed;
  std::optional<Analysis> analysis;
  std::optional<StoreBounds> bounds;
  std::optional<ReportBuffer> report;
  const spirv::Resource* addressed = program.shader.interface.find(kAddressedSet, 0);
  const bool stores_by_address = addressed != nullptr && addressed->access.written;
  const bool needs_rewriting = footprint.reads_what_it_writes || stores_by_address;
  if (check == StoreCheck::kBounds &&
      !bounds.emplace(analysis.emplace(program.shader), replayer.capture()).empty()) {
    InstrumentedShader checked = bounds->instrument(needs_rewriting);
    if (needs_rewriting) {
      bindings.push_back(report.emplace(replayer, checked).binding());
      changed = std::move(checked.shader);
    } else {
      footprint.stray_stores = bounds->read(InstrumentedRun(replayer, checked).run());
    }
  }
  if (needs_rewriting) {
    changed = add_shadow_stores(changed ? *changed : program.shader, binding_offset,
                                Shadowed::kStores, needs_shadow);
    if (stores_by_address) changed = replayer.with_address_guard(*changed, true);
    if (stores_by_address && addressed->access.read) footprint.reads_what_it_writes = true;
  }
  std::optional<gpu::Pipeline> instrumented;
  std::optional<SlicedDispatch> sliced = program.sliced;
  if (changed) {
    replayer.reconverge_subgroups(*changed);
    sliced = SlicedDispatch::prepare(*changed, replayer.capture(), replayer.device().physical());
    const process::Activity activity(
        "compiling the shader with instrumentation that tracks its stores");
    instrumented.emplace(replayer.device(), *changed, bindings);
  }

  footprint.written = run_into_shadows(replayer, instrumented ? *instrumented : program.pipeline,
                                       sliced, bindings, program.writable);
  for (size_t i = 0; i < footprint.written.size(); ++i) {
    if (!(footprint.written[i] - program.writable[i]).empty()) footprint.overrun_region = i;
    footprint.written[i] = footprint.written[i] & program.writable[i];
  }
  if (bounds && report) footprint.stray_stores = bounds->read(report->read());
  return footprint;
}

// A CPU driver has no idle cores for this, and the other shaders get another pipeline in the end.
bool can_precompile(const Replayer& replayer, const Shader& shader) {
  return !replayer.replay_device().physical().is_cpu() && shader.passes.empty() &&
         !shader.interface.follows_device_addresses;
}

void precompile_store_check(Replayer& replayer, const Shader& shader) {
  if (!can_precompile(replayer, shader) ||
      std::ranges::any_of(shader.interface.resources, needs_shadow))
    return;
  try {
    const Analysis analysis(shader);
    if (StoreBounds bounds(analysis, replayer.capture()); !bounds.empty())
      const InstrumentedRun discarded(replayer, bounds.instrument(false));
  } catch (const Error&) {
    // The check itself reports the error.
  }
}

bool can_shadow(const spirv::Resource& resource) {
  return resource.kind == spirv::Resource::kStorageBuffer && resource.set != kAddressedSet &&
         !resource.access.escapes;
}

Coverage find_shadowed_bytes(Replayer& replayer, const Program& program, Shadowed accesses,
                             const std::function<bool(const spirv::Resource&)>& wanted,
                             const Coverage& regions, const std::set<size_t>& places) {
  const Capture& capture = replayer.capture();
  const Shader& shader = program.shader;
  const Coverage& examined = regions.empty() ? program.writable : regions;
  if (program.passes) {
    Coverage all(examined.size());
    for (size_t i = 0; i < shader.passes.size(); ++i) {
      const auto wanted_here = [&](const spirv::Resource& resource) {
        return !wanted || wanted(*shader.interface.find(
                              set_in_step(shader.passes[i].step, resource.set), resource.binding));
      };
      all = all | find_shadowed_bytes(program.passes->replayer(i), program.passes->program(i),
                                      accesses, wanted_here, examined);
    }
    return all;
  }
  std::set<const spirv::Resource*> chosen;
  for (const View& view : capture.views)
    if (const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
        resource != nullptr && can_shadow(*resource) && (!wanted || wanted(*resource)) &&
        (accesses == Shadowed::kLoads ? resource->access.read : resource->access.written) &&
        view.region && !examined[*view.region].empty())
      chosen.insert(resource);
  if (chosen.empty()) return Coverage(examined.size());

  const Locate real = replayer.locate_in_working_memory();
  const Locate shadow = replayer.locate_in(&RegionMemory::shadow);
  const auto shadow_if_chosen = [&](const View* view) {
    return view != nullptr && chosen.contains(shader.interface.find(view->set, view->binding))
               ? shadow(view)
               : real(view);
  };
  const uint32_t binding_offset = shadow_binding_offset(shader);
  std::vector<gpu::Binding> bindings = replayer.plan(shader, real);
  for (const gpu::Binding& binding : replayer.plan(shader, shadow_if_chosen))
    if (chosen.contains(shader.interface.find(binding.set, binding.binding)))
      bindings.push_back(as_shadow(binding, binding_offset));
  const process::Activity activity("running the shader with instrumentation of its accesses");
  Shader changed = add_shadow_stores(
      shader, binding_offset, accesses,
      [&](const spirv::Resource& resource) { return chosen.contains(&resource); }, places);
  replayer.reconverge_subgroups(changed);
  const auto sliced = SlicedDispatch::prepare(changed, capture, replayer.device().physical());
  const gpu::Pipeline pipeline(replayer.device(), changed, bindings);
  return run_into_shadows(replayer, pipeline, sliced, bindings, examined);
}

}  // namespace vkr
