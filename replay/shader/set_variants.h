// Which captures of a set some variants are for, and the edits that each of them gets.
#pragma once

#include "common/selector.h"
#include "replay/shader/variant.h"

namespace vkr {

class SetVariants {
 public:
  // For a single capture, that one as it is.
  SetVariants(const Path& path, const std::vector<VariantSpec>& variants, const Selector& selector,
              std::string compiler);

  // Damaged ones too, so that they are reported.
  const std::vector<Path>& paths() const { return paths_; }
  std::unique_ptr<VariantMaker> maker_for(const CaptureFolder& folder) const;

 private:
  void share_edits(const std::vector<CaptureFolder>& folders);
  bool fits(const CaptureFolder& folder, const VariantSpec& variant) const;

  std::string compiler_;
  std::vector<Path> paths_;
  std::map<Path, EditableSource> sources_;
};

}  // namespace vkr
