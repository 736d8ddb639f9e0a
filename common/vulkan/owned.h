// Ownership of Vulkan handles, and checking of Vulkan results.
#pragma once

#include <vulkan/vulkan_core.h>

#include <utility>

namespace vkr {

// The move-only owner of an object that belongs to a VkDevice. It destroys the object.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  Handle get() const { return handle_; }
  const Handle* address() const { return &handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

// Throws an error that names `call`, unless `result` is VK_SUCCESS.
void expect_success(VkResult result, const char* call);

template <typename Info, typename Handle>
Owned<Handle> make_owned(VkDevice device, const Info& info,
                         VkResult(VKAPI_PTR* create)(VkDevice, const Info*,
                                                     const VkAllocationCallbacks*, Handle*),
                         typename Owned<Handle>::Destroy destroy, const char* call) {
  Handle handle = VK_NULL_HANDLE;
  expect_success(create(device, &info, nullptr, &handle), call);
  return {device, handle, destroy};
}

// VKR_CREATE(functions, device, Fence, info) makes an Owned<VkFence>.
#define VKR_CREATE(functions, device, Type, info) \
  make_owned(device, info, (functions).Create##Type, (functions).Destroy##Type, "vkCreate" #Type)

}  // namespace vkr
