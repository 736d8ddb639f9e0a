#include "replay/worker/protocol/frames.h"

#include <cstring>
#include <utility>

namespace vkr::process {
namespace {

struct FrameHeader {
  Frame::Kind kind;
  ExitStatus status;
  uint64_t text_bytes;
};

}  // namespace

void write_frame(os::Connection& connection, const Frame& frame) {
  const FrameHeader header{frame.kind, frame.status, frame.text.size()};
  connection.write(std::string(reinterpret_cast<const char*>(&header), sizeof header) + frame.text);
}

std::optional<Frame> FrameReader::take_whole_frame() {
  FrameHeader header{};
  const size_t left = bytes_.size() - taken_;
  if (left < sizeof header) return std::nullopt;
  std::memcpy(&header, &bytes_[taken_], sizeof header);
  if (left - sizeof header < header.text_bytes) return std::nullopt;
  Frame frame{header.kind, header.status, bytes_.substr(taken_ + sizeof header, header.text_bytes)};
  taken_ += sizeof header + header.text_bytes;
  return frame;
}

std::optional<Frame> FrameReader::read(int timeout_ms) {
  for (;;) {
    if (std::optional<Frame> frame = take_whole_frame()) return frame;
    bytes_.erase(0, std::exchange(taken_, 0));
    const std::optional<std::string> more = connection_.read(timeout_ms);
    is_at_end_ = !more;
    if (!more || more->empty()) return std::nullopt;
    bytes_ += *more;
  }
}

}  // namespace vkr::process
