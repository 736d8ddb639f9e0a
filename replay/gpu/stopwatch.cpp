#include "replay/gpu/stopwatch.h"

#include "common/base/error.h"

namespace vkr::gpu {

Stopwatch::Stopwatch(const Device& device)
    : device_(device),
      clock_{device.physical().families[device.family()].timestampValidBits,
             device.physical().properties.limits.timestampPeriod} {
  if (clock_.valid_bits == 0)
    throw Error::could_not("{} has no timestamps", device.physical().name());
  const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                   VK_QUERY_TYPE_TIMESTAMP, 2 * kMaxLaps};
  pool_ = VKR_CREATE(vk, device.handle(), QueryPool, info);
}

std::vector<double> Stopwatch::run(const Record& record) {
  laps_ = 0;
  device_.run([&](VkCommandBuffer cmd) {
    vk.CmdResetQueryPool(cmd, pool_.get(), 0, 2 * kMaxLaps);
    record(cmd);
  });
  if (laps_ == 0) return {};
  std::vector<uint64_t> ticks(size_t{2} * laps_);
  expect_success(
      vk.GetQueryPoolResults(device_.handle(), pool_.get(), 0, ticks.size(), ticks.size() * 8,
                             ticks.data(), 8, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
      "vkGetQueryPoolResults");
  std::vector<double> times_ns;
  for (size_t i = 0; i < ticks.size(); i += 2)
    times_ns.push_back(elapsed_ns(ticks[i], ticks[i + 1], clock_));
  return times_ns;
}

void Stopwatch::lap(VkCommandBuffer cmd, const Record& work) {
  if (laps_ == kMaxLaps)
    throw Error::could_not("cannot time more than {} dispatches in one submission", kMaxLaps);
  // Both timestamps are at the bottom of the pipe, because one at the top could be written before
  // earlier work has finished.
  vk.CmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), 2 * laps_);
  work(cmd);
  vk.CmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), 2 * laps_ + 1);
  ++laps_;
}

}  // namespace vkr::gpu
