#include "replay/worker/replayer.h"

#include <algorithm>

#include "common/os/system.h"
#include "replay/instrument/reconvergence.h"
#include "replay/instrument/wide_subgroups.h"
#include "replay/source/fit.h"
#include "replay/worker/descriptor_use.h"
#include "replay/worker/inputs/input_deriver.h"
#include "replay/worker/instrumented_run.h"
#include "replay/worker/pass_list.h"
#include "replay/worker/subgroup_size.h"

namespace vkr {
namespace {

// A few small compressed blobs can describe far more memory than the machine has. Only host memory
// is checked, because running out of VRAM just makes an allocation fail.
void expect_within_memory(const CaptureFolder& folder, const ReplayDevice& replay_device,
                          MemoryChoice choice) {
  const bool has_vram =
      replay_device.physical().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
      replay_device.executes();
  uint64_t needed_bytes = 0;
  for (const Region& region : folder.capture().regions) {
    if (!has_vram)
      needed_bytes +=
          (region.size_bytes + 16384) * (region.changes().empty() ? 1 : 4) +
          (region.image ? std::min<uint64_t>(region.image->whole_size_bytes(), 1ULL << 40) : 0);
    else if (choice == MemoryChoice::kGtt || choice == MemoryChoice::kHost || region.imported ||
             (region.memory_properties & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) == 0)
      needed_bytes += region.size_bytes;
  }
  const uint64_t have_bytes = os::physical_memory_bytes();
  if (needed_bytes > have_bytes / 2)
    throw Error::could_not(
        "{} needs {} of host memory to replay, more than half of this machine's {}",
        (folder.path() / "capture.json").string(), size_text(needed_bytes), size_text(have_bytes));
}

std::set<std::string> extras_for(const Capture& capture, const ReplayOptions& options) {
  std::set<std::string> extras = options.extras;
  if (options.memory == MemoryChoice::kHost ||
      std::ranges::any_of(capture.regions, &Region::imported))
    extras.insert(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
  return extras;
}

std::vector<const Shader*> with_passes(const std::vector<const Shader*>& shaders) {
  std::vector<const Shader*> all;
  for (const Shader* shader : shaders)
    std::ranges::copy(shaders_of(*shader), std::back_inserter(all));
  return all;
}

const gpu::Device& with_memory(const gpu::Device& device) {
  if (device.physical().memory.memoryTypeCount == 0)
    throw Error::could_not("{} only compiles shaders; use `vkreplay stats`",
                           device.physical().name());
  return device;
}

}  // namespace

void Program::record(VkCommandBuffer cmd) const {
  if (passes) return passes->record(cmd);
  pipeline.bind(cmd, sets);
  pipeline.dispatch_labelled(cmd);
}

void Program::set_push_constants(const Bytes& bytes) {
  if (passes)
    passes->change_push_constants(shader.push_constants, bytes);
  else
    pipeline.set_push_constants(bytes);
  shader.push_constants = bytes;
}

Replayer::Shared::Shared(const CaptureFolder& capture_folder, const ReplayOptions& options,
                         const std::vector<const Shader*>& shaders)
    : folder(capture_folder),
      replay_device(folder.capture(), options.device, with_passes(shaders),
                    extras_for(folder.capture(), options), options.queue,
                    SubgroupSize(folder.capture(), shaders, options.subgroup_size),
                    options.pipeline_caches),
      placeholder_buffer(with_memory(replay_device.device()), 256, gpu::Placement::on_device(),
                         VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
      relocation(folder, regions),
      dirty(folder.capture().regions.size()),
      knows_outputs(!folder.capture().outputs_hashed),
      runs_only_captured_shader(std::ranges::all_of(
          shaders, [](const Shader* shader) { return shader->label == "captured"; })),
      emulates_subgroups(options.emulates_subgroups ||
                         has_created_subgroup_size(folder.capture())) {}

Replayer::Replayer(Replayer& whole, const Capture& pass, gpu::Record prelude)
    : shared_(whole.shared_), capture_(pass), prelude_(std::move(prelude)) {}

Replayer::Replayer(const CaptureFolder& folder, const ReplayOptions& options,
                   const std::vector<const Shader*>& shaders)
    : shared_(std::make_shared<Shared>(folder, options, shaders)), capture_(folder.capture()) {
  expect_within_memory(folder, replay_device(), options.memory);
  if (!capture().ran && replay_device().executes())
    throw Error::could_not(
        "{} was captured under a driver that runs nothing, so it has no inputs to replay; "
        "`vkreplay stats` still works on it",
        folder.path().string());
  const uint64_t allocations = device().physical().properties.limits.maxMemoryAllocationCount;
  if (capture().regions.size() > allocations / 6)
    throw Error::could_not("the capture has {} regions of memory, but {} can replay at most {}",
                           capture().regions.size(), replay_device().physical().name(),
                           allocations / 6);
  std::vector<std::vector<const View*>> views(capture().regions.size());
  for (const View& view : capture().views)
    if (view.region) views[*view.region].push_back(&view);
  for (uint32_t i = 0; i < views.size(); ++i)
    regions().emplace_back(replay_device(), folder, i, views[i], options.memory);
  shared_->relocation.apply_to_regions();
  if (!options.input.empty() || options.is_resized) use_derived_input(options.input, shaders);
}

void Replayer::use_derived_input(const std::string& id, const std::vector<const Shader*>& shaders) {
  const auto captured = std::ranges::find(shaders, "captured", &Shader::label);
  if (captured == shaders.end())
    throw Error::bad_input("--input does not work here, because the captured shader is not run");
  settle_doubtful_addresses();
  const DerivedInput input = load_derived_input(*this, **captured, id);
  shared_->apply_derived_constants = [input](Bytes& push_constants) {
    input.apply(push_constants);
  };
  if (!id.empty())
    shared_->replay_device.notes.push_back(
        strf("with --input {}, {}. The expected output is the captured shader's on that input", id,
             input.description));
}

void Replayer::reallocate() {
  if (has_derived_input()) throw Error::bad_input("--placements does not go with --input");
  for (RegionMemory& region : regions()) shared_->old_allocations.push_back(region.reallocate());
  shared_->relocation.apply_to_regions();
  shared_->knows_outputs = !capture().outputs_hashed;
}

// A device may allow as few as 4000 samplers, so descriptors with equal settings share one.
VkSampler Replayer::sampler_for(const SamplerInfo& info) {
  const std::lock_guard lock(shared_->mutex);
  Owned<VkSampler>& sampler = shared_->samplers[info];
  if (sampler.get() == VK_NULL_HANDLE) sampler = gpu::make_sampler(device(), info);
  return sampler.get();
}

Locate Replayer::locate_in(const std::function<BindableMemory&(RegionMemory&)>& memory_of) {
  return [this, memory_of](const View* view) -> gpu::Descriptor {
    if (view == nullptr) return {{shared_->placeholder_buffer.handle(), 0, VK_WHOLE_SIZE}};
    gpu::Descriptor descriptor =
        view->region ? memory_of(regions()[*view->region]).describe(*view)
                     : gpu::Descriptor{{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}, view->type};
    if (view->sampler) descriptor.image.sampler = sampler_for(*view->sampler);
    return descriptor;
  };
}

Locate Replayer::locate_in_working_memory() { return locate_in(&RegionMemory::work); }

std::vector<gpu::Binding> Replayer::plan(const Shader& shader, const Locate& locate) const {
  std::vector<gpu::Binding> bindings = plan_bindings(capture(), shader, locate);
  for (gpu::Binding& binding : bindings)
    shared_->relocation.apply(shader, {spirv::AddressRoot::kBinding, binding.set, binding.binding},
                              binding.data);
  return bindings;
}

Shader Replayer::with_address_guard(const Shader& shader, bool with_shadow_stores) {
  if (!shared_->address_report)
    shared_->address_report.emplace(device(), AddressGuard::kReportBytes,
                                    gpu::Placement::for_host(),
                                    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  std::ranges::fill(shared_->address_report->bytes(), 0);
  return guard_addresses(shader, {shared_->relocation.windows(with_shadow_stores),
                                  shared_->address_report->address()});
}

void Replayer::expect_addresses_resolve(const Shader& shader,
                                        const std::vector<gpu::Binding>& bindings) {
  const std::lock_guard lock(shared_->mutex);
  const process::Activity activity("checking the addresses that the shader follows");
  run_and_restore(with_address_guard(shader, false), bindings);
  if (const ByteView report = shared_->address_report->bytes(); report[0] != 0)
    throw Error::could_not(
        "the {} shader would follow the address {:#x}, which lies in no buffer of the capture. "
        "Either the access is out of bounds, or the application did not store the address as one "
        "contiguous 64-bit value",
        shader.label == "captured" ? "captured" : "variant's", bits_of(report.subspan(8)));
}

// If the application's output is reproduced, the relocation has done no harm. If it is not, nothing
// tells a wrong relocation from a fault of the shader or the driver.
void Replayer::settle_doubtful_addresses() {
  const std::string& doubt = relocation().captured().doubt();
  if (doubt.empty() || !replay_device().executes() || capture().lost_device) return;
  const std::lock_guard lock(shared_->mutex);
  if (std::exchange(shared_->has_settled_addresses, true)) return;
  try {
    const Program program = build(captured_shader(folder()));
    run_once(program, program.writable);
    run([&](VkCommandBuffer cmd) { record_restore(cmd); });
    if (!knows_outputs() || std::ranges::any_of(regions(), [](const RegionMemory& region) {
          return !region.deviation().fingerprint.empty();
        }))
      throw Error::could_not("the replay does not give the application's output");
  } catch (const Error& error) {
    shared_->has_settled_addresses = false;
    throw Error(error.status(), strf("{}, and {}", doubt, error.what()));
  }
}

Shader Replayer::with_emulated_subgroups(const Shader& shader) {
  const uint32_t size = replay_device().subgroup_size_to_emulate(shader);
  if (!shared_->emulates_subgroups || size == 0) return shader;
  try {
    const Analysis analysis(shader);
    if (InstrumentedRun(*this, emulate_subgroups(analysis, size, Convergence::kChecked)).run()[0] !=
        0)
      throw Error::could_not("only part of a workgroup reaches a subgroup operation");
    Shader emulated = emulate_subgroups(analysis, size, Convergence::kAssumed).shader;
    emulated.notes.push_back(strf("subgroups of {} are emulated through shared memory", size));
    return emulated;
  } catch (const Error& error) {
    Shader plain = shader;
    plain.notes.push_back(strf("subgroups of {} could not be emulated: {}", size, error.what()));
    return plain;
  }
}

Program Replayer::build(const Shader& given, bool keep_representations,
                        const std::optional<gpu::Binding>& extra) {
  settle_doubtful_addresses();
  if (!given.passes.empty()) {
    Program program = PassList::build(*this, given, keep_representations);
    if (has_derived_input()) shared_->apply_derived_constants(program.shader.push_constants);
    return program;
  }
  Shader shader = replay_device().adapt(extra ? given : with_emulated_subgroups(given));
  shared_->relocation.apply(shader);
  if (has_derived_input()) shared_->apply_derived_constants(shader.push_constants);
  Coverage readable = accessible_bytes(capture(), shader, &spirv::Access::read);
  Coverage writable = accessible_bytes(capture(), shader, &spirv::Access::written);
  mark_written(writable);
  // A shader with a report buffer is an instrumented copy of one that is checked here too.
  if (!extra && replay_device().executes())
    if (const std::string use = find_missing_descriptor_use(*this, shader); !use.empty())
      throw Error::could_not("the {} shader {}",
                             shader.label == "captured" ? "captured" : "variant's", use);
  std::vector<gpu::Binding> bindings = plan(shader, locate_in_working_memory());
  if (extra) bindings.push_back(*extra);
  if (shader.interface.follows_device_addresses && !shader.has_address_guard &&
      replay_device().executes())
    expect_addresses_resolve(shader, bindings);
  if (extra || shader.has_address_guard) reconverge_subgroups(shader);
  const process::Activity activity("compiling the shader");
  const auto sliced =
      extra ? SlicedDispatch::prepare(shader, capture(), device().physical()) : std::nullopt;
  gpu::Pipeline pipeline(device(), shader, bindings, keep_representations);
  pipeline.set_name(device(), display_name(capture()));
  gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);

  return {std::move(shader),
          std::move(pipeline),
          std::move(sets),
          std::move(readable),
          std::move(writable),
          sliced,
          nullptr,
          extra};
}

void Replayer::rebind(Program& program) {
  std::vector<gpu::Binding> bindings = plan(program.shader, locate_in_working_memory());
  if (program.extra) bindings.push_back(*program.extra);
  program.sets = gpu::DescriptorSets(device(), program.pipeline.layout(), bindings);
}

void Replayer::run(const gpu::Record& record) const {
  const process::Activity activity("running the dispatch");
  device().run(record);
}

void Replayer::record_dispatch(VkCommandBuffer cmd, const gpu::Pipeline& pipeline,
                               const gpu::DescriptorSets& sets,
                               const std::optional<SlicedDispatch>& sliced) {
  if (sliced) {
    shared_->slowest_sliced_s =
        std::max(shared_->slowest_sliced_s, sliced->run(device(), cmd, pipeline, sets));
    return;
  }
  pipeline.bind(cmd, sets);
  pipeline.dispatch_labelled(cmd);
}

void Replayer::record_restore(VkCommandBuffer cmd) {
  for (size_t i = 0; i < regions().size(); ++i)
    if (shared_->dirty[i]) regions()[i].record_restore(cmd);
  gpu::record_barrier(cmd);
  if (prelude_) prelude_(cmd);
}

void Replayer::record_restore_scratch(VkCommandBuffer cmd) {
  for (size_t i = 0; i < capture().scratch.size(); ++i) {
    if (capture().scratch[i].empty()) continue;
    regions()[i].work().record_copy_from_image(cmd);
    regions()[i].record_restore(cmd, capture().scratch[i]);
    gpu::record_barrier(cmd);
  }
}

// A CPU runs a subgroup in lockstep, and lavapipe takes any barrier for one of the workgroup.
void Replayer::reconverge_subgroups(Shader& instrumented) const {
  if (!device().physical().is_cpu()) instrumented = with_reconvergence(std::move(instrumented));
}

void Replayer::mark_written(const Coverage& bytes) {
  for (size_t i = 0; i < bytes.size(); ++i)
    if (!bytes[i].empty()) shared_->dirty[i] = true;
}

void Replayer::run_and_restore(Shader instrumented, const std::vector<gpu::Binding>& bindings) {
  reconverge_subgroups(instrumented);
  const auto sliced = SlicedDispatch::prepare(instrumented, capture(), device().physical());
  const gpu::Pipeline pipeline(device(), instrumented, bindings);
  const gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);
  run([&](VkCommandBuffer cmd) {
    record_restore(cmd);
    record_dispatch(cmd, pipeline, sets, sliced);
    gpu::record_barrier(cmd);
    // The passes before this one are not run again, so that the memory is as it was loaded.
    Replayer(*this, capture(), {}).record_restore(cmd);
  });
}

void Replayer::run_once(const Program& program, const Coverage& to_compare,
                        const std::function<void()>& before, const std::function<void()>& after) {
  mark_written(to_compare);
  if (before) {
    run([&](VkCommandBuffer cmd) { record_restore(cmd); });
    before();
  }
  run([&](VkCommandBuffer cmd) {
    if (!before) record_restore(cmd);
    if (program.passes)
      program.record(cmd);
    else
      record_dispatch(cmd, program.pipeline, program.sets, program.sliced);
    gpu::record_barrier(cmd);
    record_restore_scratch(cmd);
    for (size_t i = 0; i < regions().size(); ++i)
      if (!to_compare[i].empty()) regions()[i].work().record_copy_from_image(cmd);
  });
  if (after) after();
  if (!shared_->knows_outputs) adopt_outputs_if_hashes_match();
  for (size_t i = 0; i < regions().size(); ++i) {
    if (to_compare[i].empty()) continue;
    shared_->relocation.undo(regions()[i]);
    regions()[i].update_deviation();
  }
}

void Replayer::adopt_outputs_if_hashes_match() {
  shared_->knows_outputs = std::ranges::all_of(regions(), &RegionMemory::matches_output_hashes);
  if (shared_->knows_outputs)
    for (RegionMemory& region : regions()) region.adopt_current_outputs();
}

}  // namespace vkr
