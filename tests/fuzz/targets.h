// The functions that the fuzzers and the seeded property tests run. Each takes arbitrary bytes, may
// reject them only by an Error, and returns whether the input was accepted.
#pragma once

#include <cstdlib>

#include "common/base/error.h"
#include "common/format/capture.h"
#include "common/json/json.h"
#include "common/spirv/interface.h"

namespace vkr::fuzz {

// An accepted capture must have every view inside its region, and must be written back as it was
// read.
inline bool read_capture(ByteView bytes) {
  Capture capture;
  try {
    capture = capture_from_json(
        parse_json({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "input"), "input");
  } catch (const Error&) {
    return false;
  }
  for (const View& view : capture.views)
    if (view.region && view.range.end > capture.regions.at(*view.region).size_bytes) std::abort();
  const Json written = capture_to_json(capture);
  if (capture_to_json(capture_from_json(written, "output")) != written) std::abort();
  return true;
}

inline bool read_spirv(ByteView bytes) try {
  const Words words = spirv::words_from(bytes, "input");
  const spirv::Interface interface =
      spirv::read_interface(spirv::Module(words, "input"), "main", {{0, {7, 0, 0, 0}}});
  for (const spirv::Resource& resource : interface.resources)
    if (interface.find(resource.set, resource.binding) != &resource) std::abort();
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace vkr::fuzz
