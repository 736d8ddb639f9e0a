// `vkreplay pack` and `vkreplay unpack`: a capture, a set or a tuned folder as one file, and back.
#pragma once

#include "replay/model/held_data.h"
#include "replay/model/result.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct PackRequest {
  Path path;
  Path output;  // If empty, it is the input's name with ".vkr" added or taken away.
  bool force = false;
};

struct PackResult : Result {
  std::string output;
  uint64_t count = 0;                          // Of captures.
  std::optional<uint64_t> size_bytes;          // Of a pack that was written.
  std::optional<std::vector<HeldData>> holds;  // Likewise.
  std::optional<uint64_t> changes;             // How many, for a tuned folder.

  void fields(Fields& f) {
    f.key("output", output);
    f.key("count", count);
    f.key_if_set("size_bytes", size_bytes);
    f.key_if_set("holds", holds);
    f.key_if_set("changes", changes);
  }
};

PackResult pack(const PackRequest& request, CaptureStore& store);
PackResult unpack(const PackRequest& request, CaptureStore& store);

}  // namespace vkr::commands
