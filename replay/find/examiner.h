// What the searches of `find` share. Each is given the layer's captures in their order.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/selector.h"
#include "replay/model/find.h"
#include "replay/worker/options.h"

namespace vkr {

struct FindOptions {
  FaultKind kind = FaultKind::kNan;
  bool with_infinities = false;
  std::string reference;
  Selector selector;
  ReplayOptions replay;
  CheckOptions check;
};

class Examiner {
 public:
  // A capture of the fault is left at `destination`.
  Examiner(const FindOptions& options, Path destination)
      : options_(options), destination_(std::move(destination)) {}
  Examiner(const Examiner&) = delete;
  Examiner& operator=(const Examiner&) = delete;
  virtual ~Examiner() = default;

  // Returns the paths of the captures that must be kept for now. The others are then deleted.
  virtual std::set<Path> examine(const std::vector<CaptureFolder>& batch) = 0;
  // Whether the application can be stopped. `is_late` says that the time limit has passed.
  virtual bool is_done(bool /*is_late*/) const { return result.found.has_value(); }

  void skip(const DispatchName& dispatch, const std::string& reason, uint64_t count = 1);

  FindResult result;

 protected:
  const FindOptions& options_;
  Path destination_;
};

// The capture must have a QueuePosition. A replacement is named by the application's shader.
DispatchName name_of_dispatch(const Capture& capture);

// A hash of all that the result of a replay depends on.
std::string contents_key(const Capture& capture);

}  // namespace vkr
