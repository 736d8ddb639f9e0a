// Steps that record, submit and wait.
#include <algorithm>
#include <cstdio>
#include <thread>

#include "common/base/text.h"
#include "tests/app/player.h"

namespace vkr::test {
namespace {

using Command2 = void (*)(VkCommandBuffer, const void*);

VkCommandBuffer cmd_of(const Player& player, const Json& step) {
  return player.get<VkCommandBuffer>(step["cmd"]);
}

void begin(Player& player, const Json& step) {
  const std::string id = step["cmd"];
  if (!player.handles.contains(id)) {
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       player.family};
    const VkCommandBufferAllocateInfo info{
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
        MAKE(CommandPool, id + " pool", pool),
        VkCommandBufferLevel(step.value("secondary", false) ? 1 : 0), 1};
    VkCommandBuffer cmd = VK_NULL_HANDLE;
    CHECKED(AllocateCommandBuffers, player.device, &info, &cmd);
    player.handles[id] = cmd;
  }
  const VkCommandBufferInheritanceInfo inheritance{
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                      step["usage"], &inheritance};
  CHECKED(BeginCommandBuffer, cmd_of(player, step), &info);
}

void end(Player& player, const Json& step) { CHECKED(EndCommandBuffer, cmd_of(player, step)); }

void reset(Player& player, const Json& step) {
  if (step.value("pool", false))
    CHECKED(ResetCommandPool, player.device,
            player.get<VkCommandPool>(step["cmd"].get<std::string>() + " pool"), 0);
  else
    CHECKED(ResetCommandBuffer, cmd_of(player, step), 0);
}

void bind_pipeline(Player& player, const Json& step) {
  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  if (const auto object =
          player.handles.find(step["pipeline"].get<std::string>() + " is an object");
      object != player.handles.end())
    return player.function<void (*)(VkCommandBuffer, uint32_t, const void*, void**)>(
        "vkCmdBindShadersEXT")(cmd_of(player, step), 1, &stage, &object->second);
  CALL(CmdBindPipeline, cmd_of(player, step), VK_PIPELINE_BIND_POINT_COMPUTE,
       player.get<VkPipeline>(step["pipeline"]));
}

void bind_sets(Player& player, const Json& step) {
  std::vector<VkDescriptorSet> sets;
  for (const Json& id : step["sets"]) sets.push_back(player.get<VkDescriptorSet>(id));
  const Words offsets = step.value("offsets", Words());
  const newer::BindDescriptorSetsInfo info{
      .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
      .layout = player.get<VkPipelineLayout>(step["layout"]),
      .firstSet = step.value("first", 0U),
      .descriptorSetCount = static_cast<uint32_t>(sets.size()),
      .pDescriptorSets = sets.data(),
      .dynamicOffsetCount = static_cast<uint32_t>(offsets.size()),
      .pDynamicOffsets = offsets.data()};
  if (step.value("second_form", false))
    player.function<Command2>("vkCmdBindDescriptorSets2KHR")(cmd_of(player, step), &info);
  else
    CALL(CmdBindDescriptorSets, cmd_of(player, step), VK_PIPELINE_BIND_POINT_COMPUTE, info.layout,
         info.firstSet, sets.size(), sets.data(), offsets.size(), offsets.data());
}

void push(Player& player, const Json& step) {
  Bytes data = from_hex(step["data"].get<std::string>()).value();
  for (const Json& place : step.value("addresses", Json::array())) {
    const uint64_t address = device_address(player, place);
    std::ranges::copy(bytes_at(&address, sizeof address), std::back_inserter(data));
  }
  const newer::PushConstantsInfo info{.layout = player.get<VkPipelineLayout>(step["layout"]),
                                      .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                      .offset = step.value("offset", 0U),
                                      .size = static_cast<uint32_t>(data.size()),
                                      .pValues = data.data()};
  if (step.value("second_form", false))
    player.function<Command2>("vkCmdPushConstants2KHR")(cmd_of(player, step), &info);
  else
    CALL(CmdPushConstants, cmd_of(player, step), info.layout, info.stageFlags, info.offset,
         info.size, info.pValues);
}

void barrier(Player& player, const Json& step) {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                                VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_INDIRECT_COMMAND_READ_BIT |
                                VK_ACCESS_HOST_READ_BIT};
  CALL(CmdPipelineBarrier, cmd_of(player, step), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT |
           VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
       0, 1, &all, 0, nullptr, 0, nullptr);
}

void dispatch(Player& player, const Json& step) {
  const Groups groups = step["groups"];
  VkCommandBuffer cmd = cmd_of(player, step);
  if (step.contains("indirect"))
    CALL(CmdDispatchIndirect, cmd, player.get<VkBuffer>(step["indirect"]),
         step.value("offset", 0U));
  else if (step.contains("base"))
    CALL(CmdDispatchBase, cmd, step["base"], 0, 0, groups[0], groups[1], groups[2]);
  else
    CALL(CmdDispatch, cmd, groups[0], groups[1], groups[2]);
  if (step.value("barrier", true)) barrier(player, step);
}

// Begins a debug label, or ends one if the step has no "text". Without "cmd", the label is on the
// queue.
void label(Player& player, const Json& step) {
  const std::string text = step.value("text", "");
  const VkDebugUtilsLabelEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT, nullptr, text.c_str()};
  if (step.contains("cmd") && step.contains("text"))
    CALL(CmdBeginDebugUtilsLabelEXT, cmd_of(player, step), &info);
  else if (step.contains("cmd"))
    CALL(CmdEndDebugUtilsLabelEXT, cmd_of(player, step));
  else if (step.contains("text"))
    CALL(QueueBeginDebugUtilsLabelEXT, player.queue, &info);
  else
    CALL(QueueEndDebugUtilsLabelEXT, player.queue);
}

void execute(Player& player, const Json& step) {
  auto* secondary = player.get<VkCommandBuffer>(step["secondary"]);
  CALL(CmdExecuteCommands, cmd_of(player, step), 1, &secondary);
}

// Copies from "source", or fills with "word", or updates with "data". Barriers surround it, unless
// "barrier" or "barrier_before" is false.
void transfer(Player& player, const Json& step) {
  VkCommandBuffer cmd = cmd_of(player, step);
  const auto full_barrier = [&] {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    CALL(CmdPipelineBarrier, cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, nullptr, 0, nullptr);
  };
  auto* to = player.get<VkBuffer>(step["to"]);
  const VkBufferCopy copy{step.value("source_offset", 0U), step.value("offset", 0U), step["size"]};
  if (step.value("barrier_before", true)) full_barrier();
  if (step.contains("source"))
    CALL(CmdCopyBuffer, cmd, player.get<VkBuffer>(step["source"]), to, 1, &copy);
  else if (step.contains("word"))
    CALL(CmdFillBuffer, cmd, to, copy.dstOffset, copy.size, step["word"]);
  else
    CALL(CmdUpdateBuffer, cmd, to, copy.dstOffset, copy.size,
         from_hex(step["data"].get<std::string>())->data());
  if (step.value("barrier", true)) full_barrier();
}

// A barrier after shaders' writes, for a part of one buffer.
void buffer_barrier(Player& player, const Json& step) {
  const VkBufferMemoryBarrier part{VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                   nullptr,
                                   VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_QUEUE_FAMILY_IGNORED,
                                   VK_QUEUE_FAMILY_IGNORED,
                                   player.get<VkBuffer>(step["buffer"]),
                                   0,
                                   step["size"]};
  CALL(CmdPipelineBarrier, cmd_of(player, step), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, nullptr, 1, &part, 0, nullptr);
}

void set_event(Player& player, const Json& step) {
  CALL(CmdSetEvent, cmd_of(player, step),
       MAKE(Event, step["event"], VkEventCreateInfo{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO}),
       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
}

// "masks" has the source's stages and accesses, and then the destination's. With "event", it waits
// for that.
void exact_barrier(Player& player, const Json& step) {
  const Words masks = step["masks"];
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, masks[1], masks[3]};
  VkCommandBuffer cmd = cmd_of(player, step);
  if (auto* event = step.contains("event") ? player.get<VkEvent>(step["event"]) : nullptr)
    CALL(CmdWaitEvents, cmd, 1, &event, masks[0], masks[2], 1, &all, 0, nullptr, 0, nullptr);
  else
    CALL(CmdPipelineBarrier, cmd, masks[0], masks[2], 0, 1, &all, 0, nullptr, 0, nullptr);
}

void wait_idle(Player& player, const Json& /*step*/) { CHECKED(QueueWaitIdle, player.queue); }

// Renders nothing, but clears a view of 16 by 16 texels in the general layout.
void render(Player& player, const Json& step) {
  const VkRenderingAttachmentInfo target{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                         .imageView = player.get<VkImageView>(step["view"]),
                                         .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                         .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                         .clearValue = {{{0.25F, 0.5F, 0.75F, 1}}}};
  const VkRenderingInfo info{
      VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{}, {16, 16}}, 1, 0, 1, &target};
  CALL(CmdBeginRendering, cmd_of(player, step), &info);
  CALL(CmdEndRendering, cmd_of(player, step));
}

void destroy_last(Player& player, const std::string& id) {
  if (player.destroyers.back().first != id) return;
  player.destroyers.back().second();
  player.destroyers.pop_back();
}

// With "gated", the batch waits for a timeline value that the host signals only after submitting.
void submit(Player& player, const Json& step) {
  std::vector<VkCommandBuffer> cmds;
  std::vector<VkCommandBufferSubmitInfo> entries;
  for (const Json& id : step["cmds"]) {
    cmds.push_back(player.get<VkCommandBuffer>(id));
    entries.push_back({VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, cmds.back()});
  }
  const auto count = static_cast<uint32_t>(cmds.size());
  VkFence fence = MAKE(Fence, "fence", VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  VkSubmitInfo batch{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, player.strange, 0, nullptr, nullptr, count, cmds.data()};
  const VkSubmitInfo2 batch2{
      VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 0, nullptr, count, entries.data()};
  const uint64_t one = 1;
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             nullptr, 1, &one};
  VkSemaphore gate = VK_NULL_HANDLE;
  if (step.value("gated", false)) {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    gate = MAKE(Semaphore, "gate", info);
    batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &gate, &stage, count, cmds.data()};
  }
  std::unique_lock<std::mutex> lock;
  if (player.queue_mutex != nullptr) lock = std::unique_lock(*player.queue_mutex);
  if (step.value("second_form", false))
    CHECKED(QueueSubmit2, player.queue, 1, &batch2, fence);
  else
    CHECKED(QueueSubmit, player.queue, 1, &batch, fence);
  lock = {};
  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, gate, 1};
  if (gate != VK_NULL_HANDLE) CHECKED(SignalSemaphore, player.device, &signal);

  const std::string wait = step.value("wait", "fence");
  if (wait == "fence") CHECKED(WaitForFences, player.device, 1, &fence, VK_TRUE, UINT64_MAX);
  if (wait == "idle") CHECKED(QueueWaitIdle, player.queue);
  while (wait == "poll" && CALL(GetFenceStatus, player.device, fence) == VK_NOT_READY)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  if (wait != "none") destroy_last(player, "fence");
}

}  // namespace

Steps command_steps() {
  return {{"begin", begin},
          {"end", end},
          {"bind_pipeline", bind_pipeline},
          {"bind_sets", bind_sets},
          {"push", push},
          {"barrier", barrier},
          {"dispatch", dispatch},
          {"label", label},
          {"execute", execute},
          {"submit", submit},
          {"reset", reset},
          {"transfer", transfer},
          {"buffer_barrier", buffer_barrier},
          {"set_event", set_event},
          {"exact_barrier", exact_barrier},
          {"wait_idle", wait_idle},
          {"render", render}};
}

}  // namespace vkr::test
