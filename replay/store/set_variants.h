// Decides which captures of a set some variants apply to, and which edits each capture gets.
#pragma once

#include "common/format/selector.h"
#include "replay/source/variant.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr {

class SetVariants {
 public:
  // A single capture is always taken. With no variants, all captures that the selector matches are.
  SetVariants(CaptureSet set, std::vector<VariantSpec> variants, const Selector& selector,
              ReplayOptions replay);

  // The captures that the variants are for. Damaged ones are among them, so that they are reported.
  const CaptureSet& captures() const { return set_; }
  std::shared_ptr<VariantMaker> maker_for(const CaptureFolder& folder) const;
  // From now on maker_for() returns this one maker for the capture, so that a variant is compiled
  // only once. The folder must outlive the maker's last use.
  VariantMaker& keep_maker(const CaptureFolder& folder);
  // Which selected captures are left out, and why.
  std::vector<std::string> notes() const;

 private:
  void share_edits(const std::vector<CaptureFolder>& folders);
  void choose(const std::vector<const CaptureFolder*>& selected,
              const std::vector<VariantSpec>& variants);
  // Why the variant does not apply to this capture. Empty if it does.
  std::string why_not_for(const CaptureFolder& folder, const VariantSpec& variant) const;
  bool have_same_code(const CaptureFolder& a, const CaptureFolder& b, bool by_source) const;

  CaptureSet set_;
  ReplayOptions replay_;
  std::map<Path, EditableSource> sources_;
  std::map<Path, std::shared_ptr<VariantMaker>> kept_makers_;
  std::map<std::string, std::vector<std::string>> left_out_;  // By reason.
};

}  // namespace vkr
