// The findings of `sanitize` in a dispatch that is reduced or exported.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/find.h"
#include "replay/worker/options.h"

namespace vkr {

// `folder` is `original` or is derived from it. The source of `original` gives the line numbers.
// If the shader cannot be checked at all, the reason is in `not_checked`.
ExportedFindings sanitize_for_export(const CaptureFolder& folder, const CaptureFolder& original,
                                     const ReplayOptions& replay);

// Whether two runs of one shader have found the same fault.
bool is_same_fault(const ReportedFinding& a, const ReportedFinding& b);

// Such as "range: scale.comp:7: a load from x ends at byte 1028, but only 1024 bytes are bound".
std::string exported_finding_line(const ReportedFinding& finding);
// One line for each finding, and for each thing that was not checked.
std::vector<std::string> exported_finding_lines(const ExportedFindings& found);

}  // namespace vkr
