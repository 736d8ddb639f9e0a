#include "common/os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr::os {

std::span<uint8_t> map_file_for_writing(const Path& path) {
  const posix::FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  struct stat facts {};
  void* memory =
      file.get() >= 0 && fstat(file.get(), &facts) == 0
          ? mmap(nullptr, facts.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
          : MAP_FAILED;
  if (memory == MAP_FAILED)
    throw Error::could_not("cannot map {}: {}", path.string(), posix::errno_text());
  return {static_cast<uint8_t*>(memory), static_cast<size_t>(facts.st_size)};
}

void unmap_file(std::span<uint8_t> bytes) { munmap(bytes.data(), bytes.size()); }

}  // namespace vkr::os
