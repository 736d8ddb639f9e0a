// The result of `info`: what a capture holds.
#pragma once

#include "replay/model/result.h"
#include "replay/model/stored_parts.h"

namespace vkr {

// One descriptor.
struct BindingInfo {
  std::optional<uint32_t> set;  // None for memory that is reached through device addresses.
  uint32_t binding = 0;
  uint32_t element = 0;
  uint64_t elements = 0;  // In the binding's array.
  std::string name;
  std::string type;  // The name of its VkDescriptorType.
  Scalar element_type = Scalar::kUnknown;
  bool read = false;
  bool written = false;
  uint64_t size_bytes = 0;
  bool is_null = false;
  std::string format;  // The name of its VkFormat, if it has one.
  ImageDescriptor image;
  bool imported = false;
  std::optional<uint32_t> region;
  uint64_t offset = 0;
  bool overlaps = false;            // Another descriptor lies in the same region.
  std::vector<std::string> memory;  // The names of the memory's property flags.

  void fields(Fields& f) {
    f.key("set", set);
    f.key("elements", elements);
    f.key("binding", binding);
    f.key("element", element);
    f.key("name", name);
    f.key("type", type);
    f.key("element_type", element_type);
    f.key("read", read);
    f.key("written", written);
    f.key("size_bytes", size_bytes);
    f.key("null", is_null);
    f.key_or_null("format", format);
    image.fields(f);
    f.key("imported", imported);
    f.key("region", region);
    f.key("offset", offset);
    f.key("overlaps", overlaps);
    f.key("memory", memory);
  }
};

struct ConstantInfo {
  std::string name;
  Scalar type = Scalar::kUnknown;
  std::string value;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("type", type);
    f.key("value", value);
  }
};

struct SpecConstantInfo {
  uint32_t id = 0;
  ConstantInfo constant;
  bool is_default = false;  // The application left the shader's own value.

  void fields(Fields& f) {
    f.key("id", id);
    constant.fields(f);
    f.key("default", is_default);
  }
};

struct PushConstantInfo {
  uint64_t offset = 0;
  ConstantInfo constant;

  void fields(Fields& f) {
    f.key("offset", offset);
    constant.fields(f);
  }
};

// Something between two steps of a sequence.
struct CommandInfo {
  QueueCommand::Kind kind = QueueCommand::kBarrier;
  uint64_t size_bytes = 0;

  void fields(Fields& f) {
    f.key("kind", kind);
    f.key("size_bytes", size_bytes);
  }
};

// An earlier step whose output a step reads, directly or through copies.
struct StepInput {
  uint32_t step = 0;
  uint64_t size_bytes = 0;
  std::vector<std::string> bindings;  // Those of the reading step, as SET.BINDING.

  void fields(Fields& f) {
    f.key("step", step);
    f.key("size_bytes", size_bytes);
    f.key("bindings", bindings);
  }
};

struct StepInfo {
  uint32_t step = 0;
  std::string name;
  std::string shader;
  Groups groups{};
  bool selected = false;
  std::vector<CommandInfo> commands;  // Those before it.
  std::vector<StepInput> inputs;
  std::vector<uint32_t> feeds;
  std::vector<std::string> writes;  // Bindings, as SET.BINDING.

  void fields(Fields& f) {
    f.key("step", step);
    f.key("name", name);
    f.key("shader", shader);
    f.key("groups", groups);
    f.key("selected", selected);
    f.key("commands", commands);
    f.key("inputs", inputs);
    f.key("feeds", feeds);
    f.key("writes", writes);
  }
};

struct CaptureInfo : Result {
  CaptureIdentity capture;
  Groups base_group{};
  std::vector<std::string> labels;
  uint64_t occurrence = 0;
  ApplicationInfo application;
  DeviceInfo device;
  std::optional<QueueInfo> queue;
  PipelineState pipeline;
  std::optional<InApplication> in_application;
  bool indirect = false;
  bool lost_device = false;
  bool trimmed = false;
  bool outputs_hashed = false;
  bool created = false;
  std::vector<StepInfo> steps;  // All of the capture, even if only some are described.
  std::optional<std::array<uint64_t, 3>> workgroup_size;
  uint64_t shared_bytes = 0;
  uint64_t spirv_bytes = 0;
  std::vector<BindingInfo> bindings;
  std::vector<SpecConstantInfo> spec_constants;
  std::vector<PushConstantInfo> push_constants;
  uint64_t memory_bytes = 0;  // All memory that is bound.
  uint64_t kept_bytes = 0;    // The part of it that trimming has left.
  std::optional<uint64_t> written_bytes;
  uint64_t size_on_disk_bytes = 0;

  void fields(Fields& f) {
    capture.fields(f);
    f.key("base_group", base_group);
    f.key("labels", labels);
    f.key("occurrence", occurrence);
    f.key("application", application);
    f.key("device", device);
    f.key_or_default("queue", queue);
    f.key("pipeline", pipeline);
    f.key("in_application", in_application);
    f.key("indirect", indirect);
    f.key("lost_device", lost_device);
    f.key("trimmed", trimmed);
    f.key("outputs_hashed", outputs_hashed);
    f.key_or_default("created", created);
    f.key_or_default("steps", steps);
    notes.fields(f);
    f.key("workgroup_size", workgroup_size);
    f.key("shared_bytes", shared_bytes);
    f.key("spirv_bytes", spirv_bytes);
    f.key("bindings", bindings);
    f.key("spec_constants", spec_constants);
    f.key("push_constants", push_constants);
    f.key("memory_bytes", memory_bytes);
    f.key("kept_bytes", kept_bytes);
    f.key("written_bytes", written_bytes);
    f.key("size_on_disk_bytes", size_on_disk_bytes);
  }
};

}  // namespace vkr
