// libFuzzer's entry point. SPIR-V and JSON cannot start with the same byte, so the first byte
// chooses the reader.
#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  (size > 0 && data[0] == 0x03 ? vkr::fuzz::read_spirv : vkr::fuzz::read_capture)({data, size});
  return 0;
}
