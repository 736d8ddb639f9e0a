// The changes of another folder, which `optimize --from` tries first. None is taken on trust.
#pragma once

#include "replay/search/optimize/changes.h"
#include "replay/store/capture_store.h"

namespace vkr {

class OtherFolder {
 public:
  explicit OtherFolder(const Path& folder_or_pack);

  size_t size() const { return changes_.size(); }
  // Rewrites are made again from the application's own shader, and constants must be in a
  // description's space. A shader is recognized by its hash, or by its pipeline's name.
  void propose_candidates(std::deque<TargetSearch>& searches) const;
  // A change that someone else has vouched for is checked and timed here, and becomes a suggestion
  // or is rejected. Its code and its source are copied to `folder`.
  void suggest_vouched_changes(std::deque<TargetSearch>& searches, const Path& folder,
                               OptimizeResult& result) const;

 private:
  CaptureStore store_;
  Path folder_;
  std::vector<ShapeChange> changes_;
};

}  // namespace vkr
