#include "common/os/mapped_file.h"

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr::os {

std::span<uint8_t> map_file_for_writing(const Path& path) {
  const windows::Handle file =
      windows::open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING);
  LARGE_INTEGER size{};
  const windows::Handle mapping(
      file && GetFileSizeEx(file.get(), &size)
          ? CreateFileMappingW(file.get(), nullptr, PAGE_READWRITE, 0, 0, nullptr)
          : nullptr);
  void* memory = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, 0) : nullptr;
  if (memory == nullptr) {
    const std::string cause = windows::last_error_text();
    throw Error::could_not("cannot map {}: {}", path.string(), cause);
  }
  return {static_cast<uint8_t*>(memory), static_cast<size_t>(size.QuadPart)};
}

void unmap_file(std::span<uint8_t> bytes) { UnmapViewOfFile(bytes.data()); }

}  // namespace vkr::os
