#include "replay/engine/replayer.h"

#include <algorithm>

#include "common/os/system.h"
#include "replay/engine/descriptor_use.h"
#include "replay/engine/input_deriver.h"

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

const gpu::Device& with_memory(const gpu::Device& device) {
  if (device.physical().memory.memoryTypeCount == 0)
    throw Error::could_not("{} only compiles shaders; use `vkreplay stats`",
                           device.physical().name());
  return device;
}

}  // namespace

void Program::record(VkCommandBuffer cmd) const {
  pipeline.bind(cmd, sets);
  pipeline.dispatch_labelled(cmd);
}

void Program::set_push_constants(const Bytes& bytes) {
  shader.push_constants = bytes;
  pipeline.set_push_constants(bytes);
}

Replayer::Replayer(const CaptureFolder& folder, const ReplayOptions& options,
                   const std::vector<const Shader*>& shaders)
    : folder_(folder),
      replay_device_(folder.capture(), options.device, shaders, extras_for(capture(), options),
                     options.queue, SubgroupSize(folder.capture(), shaders, options.subgroup_size)),
      placeholder_buffer_(with_memory(device()), 256, gpu::Placement::on_device(),
                          VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
      relocation_(capture(), regions_),
      dirty_(capture().regions.size()),
      knows_outputs_(!capture().outputs_hashed) {
  expect_within_memory(folder, replay_device_, options.memory);
  if (!capture().ran && replay_device_.executes())
    throw Error::could_not(
        "{} was captured under a driver that runs nothing, so it has no inputs to replay; "
        "`vkreplay stats` still works on it",
        folder.path().string());
  const uint64_t allocations = device().physical().properties.limits.maxMemoryAllocationCount;
  if (capture().regions.size() > allocations / 6)
    throw Error::could_not("the capture has {} regions of memory, but {} can replay at most {}",
                           capture().regions.size(), replay_device_.physical().name(),
                           allocations / 6);
  std::vector<std::vector<const View*>> views(capture().regions.size());
  for (const View& view : capture().views)
    if (view.region) views[*view.region].push_back(&view);
  for (uint32_t i = 0; i < views.size(); ++i)
    regions_.emplace_back(replay_device_, folder, i, views[i], options.memory);
  relocation_.apply_to_regions();
  if (!options.input.empty()) use_derived_input(options.input, shaders);
}

void Replayer::use_derived_input(const std::string& id, const std::vector<const Shader*>& shaders) {
  const auto captured = std::ranges::find(shaders, "captured", &Shader::label);
  if (captured == shaders.end())
    throw Error::bad_input("--input does not work here, because the captured shader is not run");
  const DerivedInput input = load_derived_input(*this, **captured, id);
  apply_derived_size_ = [size = input.size](Bytes& push_constants) {
    if (size) size->apply(push_constants);
  };
  replay_device_.notes.push_back(
      strf("with --input {}, {}. The expected output is the captured shader's on that input", id,
           input.description));
}

void Replayer::reallocate() {
  if (has_derived_input()) throw Error::bad_input("--placements does not go with --input");
  for (RegionMemory& region : regions_) old_allocations_.push_back(region.reallocate());
  relocation_.apply_to_regions();
  knows_outputs_ = !capture().outputs_hashed;
}

// A device may allow as few as 4000 samplers, so descriptors with equal settings share one.
VkSampler Replayer::sampler_for(const SamplerInfo& info) {
  const std::lock_guard lock(mutex_);
  Owned<VkSampler>& sampler = samplers_[info];
  if (sampler.get() == VK_NULL_HANDLE) sampler = gpu::make_sampler(device(), info);
  return sampler.get();
}

Locate Replayer::locate_in(const std::function<BindableMemory&(RegionMemory&)>& memory_of) {
  return [this, memory_of](const View* view) -> gpu::Descriptor {
    if (view == nullptr) return {{placeholder_buffer_.handle(), 0, VK_WHOLE_SIZE}};
    gpu::Descriptor descriptor =
        view->region ? memory_of(regions_[*view->region]).describe(*view)
                     : gpu::Descriptor{{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}, view->type};
    if (view->sampler) descriptor.image.sampler = sampler_for(*view->sampler);
    return descriptor;
  };
}

Locate Replayer::locate_in_working_memory() { return locate_in(&RegionMemory::work); }

std::vector<gpu::Binding> Replayer::plan(const Shader& shader, const Locate& locate) const {
  std::vector<gpu::Binding> bindings = plan_bindings(capture(), shader, locate);
  for (gpu::Binding& binding : bindings)
    if (shader.interface.find(binding.set, binding.binding)->holds_addresses)
      relocation_.apply(binding.data);
  return bindings;
}

Shader Replayer::with_address_guard(const Shader& shader, bool with_shadow_stores) {
  if (!address_report_)
    address_report_.emplace(device(), AddressGuard::kReportBytes, gpu::Placement::for_host(),
                            VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
  std::ranges::fill(address_report_->bytes(), 0);
  return guard_addresses(shader,
                         {relocation_.windows(with_shadow_stores), address_report_->address()});
}

void Replayer::expect_addresses_resolve(const Shader& shader,
                                        const std::vector<gpu::Binding>& bindings) {
  const std::lock_guard lock(mutex_);
  const process::Activity activity("checking the addresses that the shader follows");
  run_and_restore(with_address_guard(shader, false), bindings);
  if (const ByteView report = address_report_->bytes(); report[0] != 0)
    throw Error::could_not(
        "the {} shader would follow the address {:#x}, which lies in no buffer of the capture. "
        "Either the access is out of bounds, or the application did not store the address as one "
        "contiguous 64-bit value",
        shader.label == "captured" ? "captured" : "variant's", bits_of(report.subspan(8)));
}

Program Replayer::build(const Shader& given, bool keep_representations,
                        const std::optional<gpu::Binding>& extra) {
  Shader shader = replay_device_.adapt(given);
  relocation_.apply(shader);
  if (has_derived_input()) apply_derived_size_(shader.push_constants);
  Coverage readable = accessible_bytes(capture(), shader, &spirv::Access::read);
  Coverage writable = accessible_bytes(capture(), shader, &spirv::Access::written);
  for (size_t i = 0; i < dirty_.size(); ++i)
    if (!writable[i].empty()) dirty_[i] = true;
  // A shader with a report buffer is an instrumented copy of one that is checked here too.
  if (!extra && replay_device_.executes())
    if (const std::string use = find_missing_descriptor_use(*this, shader); !use.empty())
      throw Error::could_not("the {} shader {}",
                             shader.label == "captured" ? "captured" : "variant's", use);
  std::vector<gpu::Binding> bindings = plan(shader, locate_in_working_memory());
  if (extra) bindings.push_back(*extra);
  if (shader.interface.follows_device_addresses && replay_device_.executes())
    expect_addresses_resolve(shader, bindings);
  const process::Activity activity("compiling the shader");
  const auto sliced =
      extra ? SlicedDispatch::prepare(shader, capture(), device().physical()) : std::nullopt;
  gpu::Pipeline pipeline(device(), shader, bindings, keep_representations);
  pipeline.set_name(device(), display_name(capture()));
  gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);

  return {std::move(shader),   std::move(pipeline), std::move(sets),
          std::move(readable), std::move(writable), sliced};
}

void Replayer::run(const gpu::Record& record) const {
  const process::Activity activity("running the dispatch");
  device().run(record);
}

void Replayer::record_dispatch(VkCommandBuffer cmd, const gpu::Pipeline& pipeline,
                               const gpu::DescriptorSets& sets,
                               const std::optional<SlicedDispatch>& sliced) {
  if (sliced) {
    slowest_sliced_s_ = std::max(slowest_sliced_s_, sliced->run(device(), cmd, pipeline, sets));
    return;
  }
  pipeline.bind(cmd, sets);
  pipeline.dispatch_labelled(cmd);
}

void Replayer::record_restore(VkCommandBuffer cmd) {
  for (size_t i = 0; i < regions_.size(); ++i)
    if (dirty_[i]) regions_[i].record_restore(cmd);
  gpu::record_barrier(cmd);
}

void Replayer::run_and_restore(Shader instrumented, const std::vector<gpu::Binding>& bindings) {
  const auto sliced = SlicedDispatch::prepare(instrumented, capture(), device().physical());
  const gpu::Pipeline pipeline(device(), instrumented, bindings);
  const gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);
  run([&](VkCommandBuffer cmd) {
    record_restore(cmd);
    record_dispatch(cmd, pipeline, sets, sliced);
    gpu::record_barrier(cmd);
    record_restore(cmd);
  });
}

void Replayer::run_once(const Program& program, const Coverage& to_compare,
                        const std::function<void()>& before, const std::function<void()>& after) {
  for (size_t i = 0; i < regions_.size(); ++i)
    if (!to_compare[i].empty()) dirty_[i] = true;
  if (before) {
    run([&](VkCommandBuffer cmd) { record_restore(cmd); });
    before();
  }
  run([&](VkCommandBuffer cmd) {
    if (!before) record_restore(cmd);
    record_dispatch(cmd, program.pipeline, program.sets, program.sliced);
    gpu::record_barrier(cmd);
    for (size_t i = 0; i < regions_.size(); ++i)
      if (!to_compare[i].empty()) regions_[i].work().record_copy_from_image(cmd);
  });
  if (after) after();
  if (!knows_outputs_) adopt_outputs_if_hashes_match();
  for (size_t i = 0; i < regions_.size(); ++i) {
    if (to_compare[i].empty()) continue;
    relocation_.undo(regions_[i]);
    regions_[i].update_deviation();
  }
}

void Replayer::adopt_outputs_if_hashes_match() {
  knows_outputs_ = std::ranges::all_of(regions_, &RegionMemory::matches_output_hashes);
  if (knows_outputs_)
    for (RegionMemory& region : regions_) region.adopt_current_outputs();
}

}  // namespace vkr
