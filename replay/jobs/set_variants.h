// Which captures of a set some variants are for, and the edits that each of them gets.
#pragma once

#include "common/format/selector.h"
#include "replay/variant/variant.h"

namespace vkr {

class SetVariants {
 public:
  // For a single capture, that one as it is. With no variants, all that are selected.
  SetVariants(const Path& path, std::vector<VariantSpec> variants, const Selector& selector,
              std::string compiler);

  const Path& path() const { return path_; }
  // Damaged ones too, so that they are reported.
  const std::vector<Path>& paths() const { return paths_; }
  std::unique_ptr<VariantMaker> maker_for(const CaptureFolder& folder) const;
  // Which selected captures are left out, and why.
  std::vector<std::string> notes() const;

 private:
  void share_edits(const std::vector<CaptureFolder>& folders);
  void choose(const std::vector<const CaptureFolder*>& selected,
              const std::vector<VariantSpec>& variants);
  // Empty if the variant is for this capture.
  std::string misfit(const CaptureFolder& folder, const VariantSpec& variant) const;
  bool are_kin(const CaptureFolder& a, const CaptureFolder& b, bool by_source) const;

  Path path_;
  std::string compiler_;
  std::vector<Path> paths_;
  std::map<Path, EditableSource> sources_;
  std::map<std::string, std::vector<std::string>> left_out_;  // By reason.
};

}  // namespace vkr
