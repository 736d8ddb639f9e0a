// The profile log, which the layer appends to the file that VKREPLAY_PROFILE names. It is a series
// of blocks, each with its own header. Several processes can therefore share the file, and it stays
// readable if one is killed. docs/capture-format.md describes the layout.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/format/keys.h"
#include "common/os/files.h"

namespace vkr::log {

constexpr uint32_t kMagic = 0x4C524B56;  // "VKRL"
constexpr uint16_t kVersion = 1;

enum Kind : uint16_t { kDevice, kShape, kArguments, kRun };

struct BlockHead {
  uint32_t magic = kMagic;
  uint16_t version = kVersion;
  uint16_t kind = kDevice;
  uint64_t process = 0;
  uint64_t size_bytes = 0;  // The size of the block without this header.
};

// A kArguments block holds this header, then the push constants, then any number of BoundRanges.
struct ArgumentsHead {
  uint64_t hash = 0;
  uint64_t push_bytes = 0;
};

struct BoundRange {
  uint64_t memory = 0;  // Identifies the allocation or image within its device.
  uint64_t begin = 0;
  uint64_t size_bytes = 0;
  uint32_t binding = 0;
  uint16_t set = 0;
  // The range runs to the end of its buffer, so the shader may use only a part of it.
  uint8_t to_end = 0;
  uint8_t written = 0;
};

// A kRun block holds this header and then an Entry for each dispatch. It describes one execution of
// consecutive dispatches of a command buffer.
struct RunHead {
  uint64_t sequence = 0;  // The order of submission within the process.
  uint64_t host_ns = 0;   // The host's monotonic clock at submission.
  uint32_t device = 0;
  uint32_t queue = 0;
};

// kTimed: the dispatch has a time. kReplaced: it ran a replacement from VKREPLAY_REPLACE.
// kOverlapped: it was timed together with others, and its time is a share of their total.
// kJoinsPrevious: it was timed together with the dispatch before it.
// kNoBarrierBefore: in the application, it directly follows another dispatch of its command buffer.
// kTimedAcrossBarrier: it was timed together with the dispatch before it, despite a barrier.
enum Flag : uint32_t {
  kTimed = 1,
  kReplaced = 2,
  kOverlapped = 4,
  kJoinsPrevious = 8,
  kNoBarrierBefore = 16,
  kTimedAcrossBarrier = 32
};

// With VKREPLAY_ALTERNATE, the flags from this bit on hold one more than the number of the folder
// whose turn it was. They are 0 for a dispatch to which no folder applies.
constexpr uint32_t kTurnShift = 8;
constexpr uint32_t kMaxTurns = 64;

struct Entry {
  uint32_t shape = 0;
  uint32_t flags = 0;
  uint64_t arguments = 0;  // The hash in the dispatch's kArguments block.
  double start_ns = 0;     // On the device's clock, from the start of its first timed dispatch.
  double time_ns = 0;
};

template <typename T>
void append(Bytes& out, const T& value) {
  const ByteView bytes = bytes_at(&value, sizeof value);
  out.insert(out.end(), bytes.begin(), bytes.end());
}

// The types above are stored in the file. The types below are what read_log() returns.

struct Shape {
  ShapeKey key;
  uint64_t workgroup_invocations = 0;  // 0 if it is not known.
  std::string label;
};

struct Arguments {
  Bytes push_constants;
  std::vector<BoundRange> ranges;
};

struct Device {
  uint64_t process = 0;
  std::string program;
  DeviceInfo info;
  bool light = false;
};

struct Dispatch {
  // `shape`, `arguments` and `device` are indices into the lists of the Log.
  uint32_t shape = 0;
  uint32_t arguments = 0;
  uint32_t device = 0;
  uint32_t queue = 0;
  uint32_t flags = 0;
  double host_s = 0;  // The time of submission, from the first submission in the log.
  double start_ns = 0;
  double time_ns = 0;

  bool timed() const { return (flags & kTimed) != 0; }
  std::optional<uint32_t> turn() const {
    return flags >> kTurnShift != 0 ? std::optional((flags >> kTurnShift) - 1) : std::nullopt;
  }
};

// A log may hold tens of millions of dispatches. They and their arguments therefore stay in the
// file, and are read when they are asked for. That is fastest in the order of their indices.
struct Storage;

class DispatchList {
 public:
  DispatchList() = default;
  explicit DispatchList(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

  size_t size() const;
  bool empty() const { return size() == 0; }
  Dispatch operator[](size_t index) const;

 private:
  std::shared_ptr<const Storage> storage_;
};

class ArgumentsList {
 public:
  ArgumentsList() = default;
  explicit ArgumentsList(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}

  size_t size() const;
  Arguments operator[](size_t index) const;

 private:
  std::shared_ptr<const Storage> storage_;
};

// A stretch of the host's monotonic clock.
struct HostSpan {
  uint64_t begin_ns = 0;
  uint64_t end_ns = UINT64_MAX;

  double seconds() const { return static_cast<double>(end_ns - begin_ns) / 1e9; }
};

struct Log {
  std::vector<Device> devices;
  std::vector<Shape> shapes;  // One for each ShapeKey, even if several processes logged it.
  ArgumentsList arguments;
  // Sorted by process, and then in the order of submission.
  DispatchList dispatches;
  double last_host_s = 0;      // The greatest `host_s` of any dispatch.
  uint64_t first_host_ns = 0;  // From which `host_s` counts.
  // Only what was submitted then is timed. A server's log also has its start and its warm-up.
  HostSpan timed_span;
  // The file ends in the middle of a block.
  bool cut_short = false;
};

// These two return the body of a kShape or kDevice block, which is JSON.
std::string describe_shape(uint32_t id, const Shape& shape);
std::string describe_device(uint32_t id, const Device& device);
Log read_log(const Path& path);

}  // namespace vkr::log
