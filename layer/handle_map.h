#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace vkr::layer {

// Our record of each live object of one type. Remove a record before the driver destroys the
// object: from then on another thread may be given the same handle.
template <typename Handle, typename Record>
class HandleMap {
 public:
  void add(Handle handle, std::shared_ptr<Record> record) {
    const std::lock_guard lock(mutex_);
    records_[handle].swap(record);
  }

  // Good for as long as Vulkan's rules keep the object alive. Null if it is unknown.
  Record* find(Handle handle) const {
    const std::shared_lock lock(mutex_);
    const auto found = records_.find(handle);
    return found != records_.end() ? found->second.get() : nullptr;
  }

  std::shared_ptr<Record> share(Handle handle) const {
    const std::shared_lock lock(mutex_);
    const auto found = records_.find(handle);
    return found != records_.end() ? found->second : nullptr;
  }

  std::shared_ptr<Record> take(Handle handle) {
    const std::lock_guard lock(mutex_);
    auto node = records_.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

  std::vector<std::shared_ptr<Record>> all() const {
    const std::shared_lock lock(mutex_);
    std::vector<std::shared_ptr<Record>> records;
    for (const auto& [handle, record] : records_) records.push_back(record);
    return records;
  }

 private:
  mutable std::shared_mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Record>> records_;
};

}  // namespace vkr::layer
