// Our records of the application's memory, buffers and pipelines.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "common/capture.h"
#include "common/spirv_interface.h"

namespace vkr::layer {

struct Replacement;
struct Shape;

// The application may destroy what a dispatch does not use, even though our copies read it.
// While a loan is held, that destruction waits.
struct Loan {
  std::function<void()> destroy;
  ~Loan() {
    if (destroy) destroy();
  }
};

// Call with Device::buffer_mutex held.
std::shared_ptr<Loan> borrow(std::weak_ptr<Loan>& current);

struct Memory {
  uint32_t type = 0;
  bool imported = false;
  uint64_t created_at = 0;  // By Device::clock.
  std::weak_ptr<Loan> loan;
};

struct Buffer {
  uint64_t size_bytes = 0;
  uint64_t usage = 0;
  uint64_t created_at = 0;         // By Device::clock.
  const char* obstacle = nullptr;  // Why we cannot copy from it: "is sparse".
  std::weak_ptr<Memory> memory;
  uint64_t memory_offset = 0;
  std::string name;
  std::weak_ptr<Loan> loan;
};

struct ShaderCode {
  explicit ShaderCode(std::span<const uint32_t> code)
      : words(code.begin(), code.end()), hash(short_hash(bytes_of(words))) {}
  Words words;
  std::string hash;
};

// A set's layout, with the place of each buffer descriptor in one array of them all.
struct IndexedLayout : SetLayout {
  explicit IndexedLayout(SetLayout layout);
  std::vector<uint64_t> starts;  // For each binding, and then the total.
  bool updated_after_bind = false;
};

struct PipelineLayout {
  std::vector<std::shared_ptr<const IndexedLayout>> sets;  // Some may be null.
  uint32_t push_bytes = 0;
  VkPipelineLayout handle = VK_NULL_HANDLE;
  std::vector<VkPushConstantRange> push_ranges;
  mutable std::weak_ptr<Loan> loan;
};

struct Pipeline {
  // Reads the SPIR-V when first called. Throws if it cannot be read.
  const spirv::Interface& interface();
  // Null in that case, and without SPIR-V.
  const spirv::Interface* readable_interface();

  // Some of `shapes`, to find without the lock.
  std::array<std::atomic<Shape*>, 8> recent_shapes{};
  VkPipeline handle = VK_NULL_HANDLE;
  std::vector<std::shared_ptr<Replacement>> replacements;
  std::shared_ptr<const ShaderCode> code;
  std::shared_ptr<const PipelineLayout> layout;
  PipelineState state;
  std::string obstacle;  // Why its dispatches cannot be captured.
  std::vector<std::string> notes;

  std::mutex mutex;  // For what follows.
  std::string name;
  std::map<Groups, Shape*> shapes;

  std::once_flag interface_read;
  std::optional<spirv::Interface> interface_found;
  std::string interface_error;
};

}  // namespace vkr::layer
