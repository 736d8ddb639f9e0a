// Passes the messages of Khronos' validation layer on to the trace, with what each is about.
#pragma once

#include "layer/state/device.h"

namespace vkr::layer {

// These return the numbers of ValidationMessage::objects. `binding` goes with a descriptor set.
uint64_t validation_object(uint64_t handle, uint64_t binding = UINT64_MAX);
uint64_t validation_object(std::span<const uint32_t> code);

// While it exists, the messages that this thread causes are about one object, whichever objects
// they name. An object of 0 changes nothing.
class ValidationSubject {
 public:
  explicit ValidationSubject(uint64_t object);
  ValidationSubject(const ValidationSubject&) = delete;
  ValidationSubject& operator=(const ValidationSubject&) = delete;
  ~ValidationSubject();

 private:
  uint64_t object_;
};

// The object that stands for the next dispatch in the recording.
uint64_t next_dispatch_object(Recording& recording);

// The instance must have VK_EXT_debug_utils.
void listen_to_validation(Instance& instance);
void report_validation_layer(const Instance& instance, VkPhysicalDevice physical);

}  // namespace vkr::layer
