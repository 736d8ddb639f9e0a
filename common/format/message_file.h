// A file to which processes of the same build append values, while another reads them.
#pragma once

#include "common/base/error.h"
#include "common/base/wire.h"
#include "common/os/files.h"

namespace vkr {

// The file must exist. One write appends the value, so those of several processes do not mix.
template <typename T>
void append_message(const Path& path, const T& value) {
  if (const std::error_code error = append_to_file(path, bytes_of(to_wire(to_wire(value))), false))
    throw Error::could_not("cannot write {}: {}", path.string(), error.message());
}

template <typename T>
class MessageReader {
 public:
  explicit MessageReader(const Path& path) : file_(File::open(path)) {}

  // Returns nothing if no further value has been written whole.
  std::optional<T> read() {
    constexpr size_t kHeader = sizeof(size_t);
    while (true) {
      const std::string_view left = std::string_view(bytes_).substr(taken_);
      if (left.size() >= kHeader) {
        if (const auto size = from_wire<size_t>(left); left.size() - kHeader >= size) {
          taken_ += kHeader + size;
          return from_wire<T>(left.substr(kHeader, size));
        }
      }
      const std::string more = file_.read_some();
      if (more.empty()) return std::nullopt;
      bytes_.erase(0, std::exchange(taken_, 0)) += more;
    }
  }

 private:
  File file_;
  std::string bytes_;
  size_t taken_ = 0;
};

}  // namespace vkr
