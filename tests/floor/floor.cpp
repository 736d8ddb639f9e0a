// The least that any replayer must do, for the benchmark: create a capture's device and pipeline,
// and upload as many bytes as its inputs have.
#include <algorithm>
#include <cstdio>

#include "common/base/error.h"
#include "replay/source/fit.h"
#include "replay/worker/binding_plan.h"
#include "replay/worker/replay_device.h"

int main(int argc, char** argv) {
  using namespace vkr;
  if (argc != 2) return std::fputs("usage: floor CAPTURE\n", stderr) >= 0 ? kBadInput : kCouldNot;
  const CaptureFolder folder(argv[1]);
  const Shader shader = captured_shader(folder);
  const ReplayDevice replay_device(folder.capture(), "", {&shader});
  const gpu::Pipeline pipeline(
      replay_device.device(), shader,
      plan_bindings(folder.capture(), shader, [](const View*) { return gpu::Descriptor(); }));
  const gpu::Buffer staging(replay_device.device(), 4 << 20, gpu::Placement::for_host());
  for (const Region& region : folder.capture().regions) {
    const gpu::Buffer memory(replay_device.device(), region.size_bytes,
                             gpu::Placement::on_device());
    for (uint64_t left = bytes_in(region.before).size_bytes(); left > 0;) {
      const VkBufferCopy copy{0, left - std::min(left, staging.size_bytes()),
                              std::min(left, staging.size_bytes())};
      std::ranges::fill(staging.bytes().first(copy.size), 1);
      replay_device.device().run([&](VkCommandBuffer cmd) {
        gpu::vk.CmdCopyBuffer(cmd, staging.handle(), memory.handle(), 1, &copy);
      });
      left -= copy.size;
    }
  }
}
