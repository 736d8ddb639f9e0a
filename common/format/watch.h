// What `vkreplay find` and the layer agree on. Both are of the same build, so none of this is a
// stored format.
#pragma once

#include "common/format/capture.h"
#include "common/os/files.h"

namespace vkr {

// What the layer is to do in one run. VKREPLAY_FIND has it, as hex digits.
struct Watch {
  // Which dispatches the layer hands to the program as captures, besides suspects.
  enum class Captures {
    kNone,
    // The first few of each shape, and further ones while their copies are small.
    kSamples,
    kAll,
    kReplaced,  // Those that ran a replacement.
  };

  Captures captures = Captures::kNone;
  // A dispatch is a suspect if it may have stored a NaN, or also an infinity.
  bool seeks_nans = false;
  bool seeks_infinities = false;
  // A dispatch is a suspect if it runs when the device is lost, or for longer than `hang_s`.
  bool seeks_hangs = false;
  bool seeks_host_writes = false;
  bool marks_unwritten = false;
  bool validates = false;  // The messages of the validation layer go to the trace.
  double skip_s = 0;
  uint64_t skip_first = 0;
  double limit_s = 0;  // After this time, only new shapes are handed over.
  double hang_s = 0;
  std::set<std::string> captured_shaders;  // Each dispatch of these is handed over.
  std::set<std::string> whole_suspects;    // A suspect of these shaders has its large inputs too.
  Path trace;                              // The file for TraceEvents, if they are wanted.
  Path limits;                             // The file in which the program writes BindingLimits.

  bool traces() const { return !trace.empty(); }
};

// Set, binding and array element.
using DescriptorNumber = std::array<uint32_t, 3>;

// Dispatches with the same key have the same code, constants and grid. They can differ only in
// their descriptors and in the contents of memory. An indirect dispatch has the key 0.
uint64_t access_key(const Dispatch& dispatch);

// How far into their buffers all dispatches with one access_key() can reach. The layer then copies
// no more than that.
struct BindingLimits {
  uint64_t access_key = 0;
  std::map<DescriptorNumber, uint64_t> sizes_bytes;
};

// In the notes of a capture whose device was not lost, but never finished the dispatch.
constexpr const char* kStuckNote = "the dispatch had not finished when --timeout passed";

}  // namespace vkr
