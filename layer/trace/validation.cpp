#include "layer/trace/validation.h"

#include <algorithm>
#include <cstdlib>

#include "common/os/process.h"
#include "layer/base/messages.h"

namespace vkr::layer {
namespace {

thread_local uint64_t validation_subject = 0;

// A message about a draw or a copy names its command buffer too, which may also hold dispatches.
bool is_about_whole_command_buffer(std::string_view id) {
  return std::ranges::any_of(
      std::array{"vkFreeCommandBuffers", "vkResetCommand", "vkBeginCommandBuffer",
                 "vkDestroyCommandPool", "vkQueueSubmit-pCommandBuffers",
                 "vkQueueSubmit2-commandBuffer", "InvalidCommandBuffer"},
      [&](const char* part) { return id.find(part) != std::string_view::npos; });
}

// A message about an object that is destroyed too early has its handle only in the text.
void add_handles_in_text(ValidationMessage& message) {
  const std::string& text = message.text;
  for (size_t at = 0; (at = text.find(" 0x", at)) != std::string::npos; at += 3)
    message.objects.push_back(validation_object(std::strtoull(&text[at + 3], nullptr, 16)));
}

VKAPI_ATTR VkBool32 VKAPI_CALL take_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                            VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                            const VkDebugUtilsMessengerCallbackDataEXT* data,
                                            void* /*user_data*/) try {
  if (data->pMessageIdName == nullptr || data->pMessage == nullptr) return VK_FALSE;
  ValidationMessage message{data->pMessageIdName, data->pMessage};
  if (message.id.starts_with("VUID-vkDestroy") || message.id.starts_with("VUID-vkFree") ||
      message.id.starts_with("VUID-vkReset"))
    add_handles_in_text(message);
  for (const VkDebugUtilsObjectNameInfoEXT& object : std::span(data->pObjects, data->objectCount))
    if (object.objectType != VK_OBJECT_TYPE_COMMAND_BUFFER ||
        is_about_whole_command_buffer(message.id))
      message.objects.push_back(validation_object(object.objectHandle));
  if (validation_subject != 0) message.objects = {validation_subject};
  report_event(message);
  return VK_FALSE;
} catch (const std::exception& error) {
  report_failure(error.what());
  return VK_FALSE;
}

}  // namespace

uint64_t validation_object(uint64_t handle, uint64_t binding) {
  const uint64_t parts[] = {os::this_process_id(), handle, binding};
  return hash_of(bytes_at(parts, sizeof parts)) | 1;
}

uint64_t validation_object(std::span<const uint32_t> code) {
  return validation_object(hash_of(bytes_at(code.data(), code.size_bytes())));
}

ValidationSubject::ValidationSubject(uint64_t object) : object_(object) {
  if (object_ != 0) validation_subject = object_;
}

ValidationSubject::~ValidationSubject() {
  if (object_ != 0) validation_subject = 0;
}

uint64_t next_dispatch_object(Recording& recording) {
  static std::atomic<uint64_t> count = 0;
  if (recording.next_dispatch_object == 0)
    recording.next_dispatch_object = validation_object(0, count++);
  return recording.next_dispatch_object;
}

void listen_to_validation(Instance& instance) {
  const VkDebugUtilsMessengerCreateInfoEXT info{
      VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      nullptr,
      0,
      VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT |
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
      VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      take_message};
  if (instance.next.CreateDebugUtilsMessengerEXT != nullptr)
    instance.next.CreateDebugUtilsMessengerEXT(instance.handle, &info, nullptr,
                                               &instance.messenger);
}

// That layer has extensions of its own, and nothing else answers to its name.
void report_validation_layer(const Instance& instance, VkPhysicalDevice physical) {
  uint32_t count = 0;
  instance.next.EnumerateDeviceExtensionProperties(physical, kValidationLayerName, &count, nullptr);
  report_event(ValidationLayer{count > 0 && instance.messenger != VK_NULL_HANDLE});
}

}  // namespace vkr::layer
