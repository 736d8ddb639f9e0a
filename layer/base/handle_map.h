// A thread-safe map from a Vulkan handle to the layer's record of the object.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace vkr::layer {

// Holds a record for each live object of one type. Remove a record before calling the driver to
// destroy the object, because from then on another thread may be given the same handle.
template <typename Handle, typename Record>
class HandleMap {
 public:
  void add(Handle handle, std::shared_ptr<Record> record) {
    const std::lock_guard lock(mutex_);
    records_[handle].swap(record);
    slot_of(handle).fill(nullptr, nullptr);
  }

  // Returns null if the handle is unknown. The pointer is valid for as long as Vulkan's rules make
  // the application keep the object alive. Every recorded command calls this, so a repeated look-up
  // is served from a cache and takes no lock.
  Record* find(Handle handle) const {
    const Slot& slot = slot_of(handle);
    const uint64_t version = slot.version;
    Record* record = slot.record;
    const bool hit = slot.handle == handle && version % 2 == 0 && slot.version == version;
    return hit && record != nullptr ? record : find_and_cache(handle);
  }

  // Like find(), but the result keeps the record alive. Always takes the lock.
  std::shared_ptr<Record> share(Handle handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = records_.find(handle);
    return found != records_.end() ? found->second : nullptr;
  }

  // Removes the record and returns it.
  std::shared_ptr<Record> take(Handle handle) {
    const std::lock_guard lock(mutex_);
    slot_of(handle).fill(nullptr, nullptr);
    auto node = records_.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

  std::vector<std::shared_ptr<Record>> all() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Record>> records;
    for (const auto& [handle, record] : records_) records.push_back(record);
    return records;
  }

 private:
  // An entry of the cache, protected by a sequence lock. Writers hold mutex_, and the version is
  // odd while they write.
  struct alignas(32) Slot {
    void fill(Handle new_handle, Record* new_record) {
      ++version;
      handle = new_handle;
      record = new_record;
      ++version;
    }
    std::atomic<uint64_t> version = 0;
    std::atomic<Handle> handle = nullptr;
    std::atomic<Record*> record = nullptr;
  };
  static constexpr int kSlotBits = 11;

  Slot& slot_of(Handle handle) const {
    return cache_[reinterpret_cast<uint64_t>(handle) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits)];
  }

  [[gnu::noinline]] Record* find_and_cache(Handle handle) const {
    const std::lock_guard lock(mutex_);
    const auto found = records_.find(handle);
    if (found == records_.end()) return nullptr;
    slot_of(handle).fill(handle, found->second.get());
    return found->second.get();
  }

  mutable std::array<Slot, size_t{1} << kSlotBits> cache_;
  mutable std::mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Record>> records_;
};

}  // namespace vkr::layer
