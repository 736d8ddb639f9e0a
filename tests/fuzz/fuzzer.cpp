// libFuzzer's entry. The first byte of SPIR-V cannot start JSON, so it chooses the reader.
#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  (size > 0 && data[0] == 0x03 ? vkr::fuzz::read_spirv : vkr::fuzz::read_capture)({data, size});
  return 0;
}
