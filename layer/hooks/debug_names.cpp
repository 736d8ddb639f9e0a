// Hooks for the debug names and labels of VK_EXT_debug_utils and of the older VK_EXT_debug_marker.
#include "layer/hooks/hooks.h"
#include "layer/replace/replacements.h"

namespace vkr::layer {
namespace {

constexpr uint32_t kShaderObject = 1000482000;  // VK_OBJECT_TYPE_SHADER_EXT

// `type` is a VkObjectType or a VkDebugReportObjectTypeEXT. They have the same values for
// pipelines, buffers and images.
void set_name(Device& device, uint32_t type, uint64_t object, const char* text) {
  device.guarded([&] {
    const std::string name = text != nullptr ? text : "";
    Pipeline* pipeline = nullptr;
    MemoryResource* resource = nullptr;
    if (type == VK_OBJECT_TYPE_PIPELINE) pipeline = device.pipelines.find(VkPipeline(object));
    if (type == kShaderObject)
      pipeline = device.shader_objects.find(reinterpret_cast<void*>(object));
    if (type == VK_OBJECT_TYPE_BUFFER) resource = device.buffers.find(VkBuffer(object));
    if (type == VK_OBJECT_TYPE_IMAGE) resource = device.images.find(VkImage(object));
    if (pipeline != nullptr) {
      const std::lock_guard lock(pipeline->mutex);
      pipeline->name = pipeline->name_for(name);
      // The name is part of the PipelineKey, so later dispatches have other shapes.
      pipeline->shapes.clear();
      for (std::atomic<Shape*>& recent : pipeline->recent_shapes) recent = nullptr;
    } else if (resource != nullptr) {
      const std::lock_guard lock(device.resource_mutex);
      resource->name = name;
    }
  });
}

// Gives a pipeline's name to its replacements too. `forward` passes it to the next layer.
template <typename Forward>
void name_replacements(Device& device, uint32_t type, uint64_t object, const char* text,
                       Forward forward) {
  if (type != VK_OBJECT_TYPE_PIPELINE) return;
  device.guarded([&] {
    const Pipeline* pipeline = device.pipelines.find(VkPipeline(object));
    if (pipeline == nullptr || !pipeline->replacements) return;
    pipeline->replacements->set_name(text != nullptr ? text : "", [&](VkPipeline handle) {
      forward(reinterpret_cast<uint64_t>(handle));
    });
  });
}

}  // namespace

VkResult SetDebugUtilsObjectNameEXT(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT* info) {
  HookedDevice& device = device_of(handle);
  set_name(device, info->objectType, info->objectHandle, info->pObjectName);
  name_replacements(device, info->objectType, info->objectHandle, info->pObjectName,
                    [&](uint64_t replacement) {
                      VkDebugUtilsObjectNameInfoEXT own = *info;
                      own.objectHandle = replacement;
                      device.next.SetDebugUtilsObjectNameEXT(handle, &own);
                    });
  return device.next.SetDebugUtilsObjectNameEXT(handle, info);
}

VkResult DebugMarkerSetObjectNameEXT(VkDevice handle, const VkDebugMarkerObjectNameInfoEXT* info) {
  HookedDevice& device = device_of(handle);
  set_name(device, info->objectType, info->object, info->pObjectName);
  name_replacements(device, info->objectType, info->object, info->pObjectName,
                    [&](uint64_t replacement) {
                      VkDebugMarkerObjectNameInfoEXT own = *info;
                      own.object = replacement;
                      device.next.DebugMarkerSetObjectNameEXT(handle, &own);
                    });
  return device.next.DebugMarkerSetObjectNameEXT(handle, info);
}

void CmdBeginDebugUtilsLabelEXT(VkCommandBuffer cmd, const VkDebugUtilsLabelEXT* label) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).begin_label(label->pLabelName); });
  device.next.CmdBeginDebugUtilsLabelEXT(cmd, label);
}

void CmdEndDebugUtilsLabelEXT(VkCommandBuffer cmd) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).end_label(); });
  device.next.CmdEndDebugUtilsLabelEXT(cmd);
}

void CmdDebugMarkerBeginEXT(VkCommandBuffer cmd, const VkDebugMarkerMarkerInfoEXT* marker) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).begin_label(marker->pMarkerName); });
  device.next.CmdDebugMarkerBeginEXT(cmd, marker);
}

void CmdDebugMarkerEndEXT(VkCommandBuffer cmd) {
  HookedDevice& device = device_of(cmd);
  device.guarded([&] { device.recording(cmd).end_label(); });
  device.next.CmdDebugMarkerEndEXT(cmd);
}

void QueueBeginDebugUtilsLabelEXT(VkQueue queue, const VkDebugUtilsLabelEXT* label) {
  HookedDevice& device = device_of(queue);
  device.guarded([&] {
    Queue& record = device.queue(queue);
    const std::lock_guard lock(record.mutex);
    device.open_label(record.queue_labels, std::make_shared<Label>(label->pLabelName));
  });
  device.next.QueueBeginDebugUtilsLabelEXT(queue, label);
}

void QueueEndDebugUtilsLabelEXT(VkQueue queue) {
  HookedDevice& device = device_of(queue);
  device.guarded([&] {
    Queue& record = device.queue(queue);
    const std::lock_guard lock(record.mutex);
    device.close_label(record.queue_labels);
  });
  device.next.QueueEndDebugUtilsLabelEXT(queue);
}

}  // namespace vkr::layer
