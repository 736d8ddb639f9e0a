#pragma once

#include "common/base/error.h"
#include "common/format/shader.h"
#include "common/os/process.h"

namespace vkr {

// Compiles with the real glslc. `source` follows the #version line.
inline Shader shader_from(const std::string& source, const std::string& flag = "-O0") {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "test.comp";
  write_file(file, bytes_of("#version 450\n" + source));
  const os::Finished done =
      os::run_to_end({{"glslc", "--target-env=vulkan1.2", flag, file, "-o", "-"}});
  if (!done.exit.ok()) throw Error::bad_input("{}", done.errors);
  Shader shader{"test", spirv::words_from(bytes_of(done.out), "test")};
  shader.read_interface();
  return shader;
}

}  // namespace vkr
