// What the layer appends to VKREPLAY_PROFILE: blocks that each stand alone, so that several
// processes can share the file and a killed one leaves it readable. docs/capture-format.md has the
// layout.
#pragma once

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
  uint64_t size_bytes = 0;  // Of what follows.
};

// A kArguments block is this, the push constants, and BoundRanges.
struct ArgumentsHead {
  uint64_t hash = 0;
  uint64_t push_bytes = 0;
};

struct BoundRange {
  uint64_t memory = 0;  // Tells allocations apart.
  uint64_t begin = 0;
  uint64_t size_bytes = 0;
  uint32_t binding = 0;
  uint16_t set = 0;
  uint8_t to_end = 0;  // It runs to the end of its buffer, so much of it may be unused.
  uint8_t written = 0;
};

// A kRun block is this and Entries: one execution of a stretch of a command buffer.
struct RunHead {
  uint64_t sequence = 0;  // The order of submission, in its process.
  uint64_t host_ns = 0;   // CLOCK_MONOTONIC, at submission.
  uint32_t device = 0;
  uint32_t queue = 0;
};

// kOverlapped: its time is a share of that of several that ran together.
enum Flag : uint32_t { kTimed = 1, kReplaced = 2, kOverlapped = 4 };

struct Entry {
  uint32_t shape = 0;
  uint32_t flags = 0;
  uint64_t arguments = 0;  // Their hash.
  double start_ns = 0;     // By the device's clock, from its first dispatch.
  double time_ns = 0;
};

template <typename T>
void append(Bytes& out, const T& value) {
  const ByteView bytes = bytes_at(&value, sizeof value);
  out.insert(out.end(), bytes.begin(), bytes.end());
}

// The rest is the log as it is read.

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
  uint32_t shape = 0;  // These three are indices into the Log.
  uint32_t arguments = 0;
  uint32_t device = 0;
  uint32_t queue = 0;
  uint32_t flags = 0;
  double host_s = 0;  // From the first submission.
  double start_ns = 0;
  double time_ns = 0;

  bool timed() const { return (flags & kTimed) != 0; }
};

struct Log {
  std::vector<Device> devices;
  std::vector<Shape> shapes;  // Equal ones of several processes are one.
  std::vector<Arguments> arguments;
  std::vector<Dispatch> dispatches;  // By process, in the order of submission.
  bool cut_short = false;
};

std::string describe_shape(uint32_t id, const Shape& shape);
std::string describe_device(uint32_t id, const Device& device);
Log read_log(const Path& path);

}  // namespace vkr::log
