// The file that VKREPLAY_HITS names is a hash table of counters, which the layer increments in
// place. It only passes to the `apply` that started the application, so it has no version.
#pragma once

#include <atomic>
#include <span>

#include "common/os/files.h"

namespace vkr {

class HitCounts {
 public:
  using Counter = std::atomic<uint64_t>;

  // Writes a file with room for the counters of so many rules.
  static void create_file(const Path& file, size_t rules);
  explicit HitCounts(const Path& file);
  ~HitCounts();

  // Each counts dispatches as they are recorded.
  Counter& dispatches() { return counter("dispatches"); }
  // `index` counts the rules in the shader's file.
  Counter& hits(const std::string& shader, size_t index);
  // Those of a shader that has rules, but none that applies.
  Counter& misses() { return counter("misses"); }
  // How many pipelines and shader objects have that shader.
  Counter& pipelines(const std::string& shader) { return counter(shader); }
  // How many of the application's devices the folder is for, and is not for.
  Counter& devices(bool fit) { return counter(fit ? "devices" : "other devices"); }

 private:
  struct Slot {
    Counter key;  // It is 0 in a free slot.
    Counter count;
  };

  Counter& counter(const std::string& name);

  std::span<uint8_t> mapped_;
  std::span<Slot> slots_;
  Counter unstored_ = 0;  // For what does not fit in the table.
};

}  // namespace vkr
