#include "replay/engine/replayer.h"

#include <unistd.h>

#include <algorithm>

#include "common/json.h"

namespace vkr {
namespace {

// A few small blobs can describe far more memory than the machine has.
const Capture& within_memory(const CaptureFolder& folder) {
  uint64_t needed_bytes = 0;
  for (const Region& region : folder.capture().regions)
    needed_bytes +=
        (region.size_bytes + 16384) * (region.after == region.before ? 1 : 3) +
        (region.image ? std::min<uint64_t>(region.image->whole_size_bytes(), 1ULL << 40) : 0);
  const auto have_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (needed_bytes > have_bytes / 2)
    throw Error::could_not(
        "{} needs {} of host memory to replay, more than half of this machine's {}",
        (folder.path() / "capture.json").string(), size_text(needed_bytes), size_text(have_bytes));
  return folder.capture();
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

Replayer::Replayer(const CaptureFolder& folder, const ReplayOptions& options,
                   const std::vector<const Shader*>& shaders)
    : folder_(folder),
      host_(within_memory(folder), options.device, shaders, extras_for(capture(), options)),
      filler_(with_memory(device()), 256, gpu::Placement::on_device(),
              VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
      relocation_(capture(), regions_),
      dirty_(capture().regions.size()) {
  if (!capture().ran && host_.executes())
    throw Error::could_not(
        "{} was captured under a driver that runs nothing, so it has no inputs to replay; "
        "`vkreplay stats` takes it",
        folder.path().string());
  const uint64_t allocations = device().physical().properties.limits.maxMemoryAllocationCount;
  if (capture().regions.size() > allocations / 6)
    throw Error::could_not("the capture has {} regions of memory, and {} can replay {}",
                           capture().regions.size(), host_.physical().name(), allocations / 6);
  std::vector<std::vector<const View*>> views(capture().regions.size());
  for (const View& view : capture().views)
    if (view.region) views[*view.region].push_back(&view);
  for (uint32_t i = 0; i < views.size(); ++i)
    regions_.emplace_back(device(), folder, i, views[i], options.memory);
  fill_regions();
}

void Replayer::fill_regions() {
  relocation_.apply_to_regions();
  for (const RegionMemory& region : regions_)
    run([&](VkCommandBuffer cmd) { region.record_restore(cmd); });
}

void Replayer::reallocate() {
  for (RegionMemory& region : regions_) retired_.push_back(region.reallocate());
  fill_regions();
}

// A device may allow as few as 4000, so equal ones are one.
VkSampler Replayer::sampler_for(const SamplerInfo& info) {
  const std::lock_guard lock(mutex_);
  VkSampler& known = known_samplers_[&info];
  if (known != VK_NULL_HANDLE) return known;
  Owned<VkSampler>& made = samplers_[json_line(sampler_to_json(info))];
  if (made.get() == VK_NULL_HANDLE) made = gpu::make_sampler(device(), info);
  return known = made.get();
}

Locate Replayer::locate_in(const std::function<Store&(RegionMemory&)>& store_of) {
  return [this, store_of](const View* view) -> gpu::Descriptor {
    if (view == nullptr) return {{filler_.handle(), 0, VK_WHOLE_SIZE}};
    gpu::Descriptor descriptor =
        view->region ? store_of(regions_[*view->region]).describe(*view)
                     : gpu::Descriptor{{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}, view->type};
    if (view->sampler) descriptor.image.sampler = sampler_for(*view->sampler);
    return descriptor;
  };
}

Locate Replayer::locate_in_work() { return locate_in(&RegionMemory::work); }

std::vector<gpu::Binding> Replayer::plan(const Shader& shader, const Locate& locate) const {
  std::vector<gpu::Binding> bindings = plan_bindings(capture(), shader, locate);
  for (gpu::Binding& binding : bindings)
    if (shader.interface.find(binding.set, binding.binding)->holds_addresses)
      relocation_.apply(binding.data);
  return bindings;
}

Shader Replayer::guarded(const Shader& shader, bool with_shadow_stores) {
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
  const launch::Activity activity("checking the addresses that the shader follows");
  const gpu::Pipeline pipeline(device(), guarded(shader, false), bindings);
  const gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);
  run([&](VkCommandBuffer cmd) {
    record_restore(cmd);
    pipeline.bind(cmd, sets);
    pipeline.dispatch(cmd);
    gpu::record_barrier(cmd);
    for (const RegionMemory& region : regions_) region.record_restore(cmd);
  });
  if (const ByteView report = address_report_->bytes(); report[0] != 0)
    throw Error::could_not(
        "the {} shader would follow the address {:#x}, which lies in no buffer of the capture. It "
        "is out of bounds, or was not stored as 64 bits in one piece",
        shader.label == "captured" ? "captured" : "variant's", bits_of(report.subspan(8)));
}

Program Replayer::build(const Shader& given, bool keep_representations,
                        const std::optional<gpu::Binding>& extra) {
  Shader shader = host_.adapt(given);
  relocation_.apply(shader);
  std::vector<gpu::Binding> bindings = plan(shader, locate_in_work());
  if (extra) bindings.push_back(*extra);
  if (shader.interface.follows_device_addresses && host_.executes())
    expect_addresses_resolve(shader, bindings);
  const launch::Activity activity("compiling the shader");
  gpu::Pipeline pipeline(device(), shader, bindings, keep_representations);
  pipeline.set_name(device(), display_name(capture()));
  gpu::DescriptorSets sets(device(), pipeline.layout(), bindings);
  Coverage readable = reach(capture(), shader, &spirv::Access::read);
  Coverage writable = reach(capture(), shader, &spirv::Access::written);
  for (size_t i = 0; i < dirty_.size(); ++i)
    if (!writable[i].empty()) dirty_[i] = true;
  return {std::move(shader), std::move(pipeline), std::move(sets), std::move(readable),
          std::move(writable)};
}

void Replayer::run(const gpu::Record& record) const {
  const launch::Activity activity("running the dispatch");
  device().run(record);
}

void Replayer::record_restore(VkCommandBuffer cmd) const {
  for (size_t i = 0; i < regions_.size(); ++i)
    if (dirty_[i]) regions_[i].record_restore(cmd);
  gpu::record_barrier(cmd);
}

void Replayer::run_once(const Program& program, const Coverage& wanted,
                        const gpu::Record& prepare) {
  run([&](VkCommandBuffer cmd) {
    record_restore(cmd);
    if (prepare) prepare(cmd);
    gpu::record_barrier(cmd);
    program.record(cmd);
    gpu::record_barrier(cmd);
    for (size_t i = 0; i < regions_.size(); ++i)
      if (!wanted[i].empty()) regions_[i].record_download(cmd, regions_[i].work());
  });
  for (size_t i = 0; i < regions_.size(); ++i)
    if (!wanted[i].empty()) relocation_.undo(regions_[i].downloaded(), regions_[i].after());
}

}  // namespace vkr
