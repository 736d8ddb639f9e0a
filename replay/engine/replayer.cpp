#include "replay/engine/replayer.h"

#include <unistd.h>

namespace vkr {
namespace {

// A few small blobs can describe far more memory than the machine has.
const Capture& within_memory(const CaptureFolder& folder) {
  uint64_t needed_bytes = 0;
  for (const Region& region : folder.capture().regions)
    needed_bytes += (region.size_bytes + 16384) * (region.after == region.before ? 1 : 3);
  const auto have_bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (needed_bytes > have_bytes / 2)
    throw Error::could_not(
        "{} needs {} of host memory to replay, more than half of this machine's {}",
        (folder.path() / "capture.json").string(), size_text(needed_bytes), size_text(have_bytes));
  return folder.capture();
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
      host_(within_memory(folder), options.device, shaders, options.extras),
      filler_(with_memory(device()), 256, gpu::Placement::on_device(),
              VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT),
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
  for (uint32_t i = 0; i < capture().regions.size(); ++i) {
    const RegionMemory& region = regions_.emplace_back(device(), folder, i, options.memory);
    run([&](VkCommandBuffer cmd) { region.record_restore(cmd); });
  }
}

void Replayer::reallocate() {
  for (RegionMemory& region : regions_) {
    retired_.push_back(region.reallocate());
    run([&](VkCommandBuffer cmd) { region.record_restore(cmd); });
  }
}

Locate Replayer::locate_in(const std::function<const gpu::Buffer&(RegionMemory&)>& buffer_of) {
  return [this, buffer_of](const View* view) -> VkDescriptorBufferInfo {
    if (view == nullptr) return {filler_.handle(), 0, VK_WHOLE_SIZE};
    RegionMemory& region = regions_[*view->region];
    return {buffer_of(region).handle(), region.lead() + view->range.begin, view->range.size()};
  };
}

Locate Replayer::locate_in_work() { return locate_in(&RegionMemory::work); }

Program Replayer::build(const Shader& given, bool keep_representations) {
  Shader shader = host_.adapt(given);
  const std::vector<gpu::Binding> bindings = plan_bindings(capture(), shader, locate_in_work());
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
}

}  // namespace vkr
