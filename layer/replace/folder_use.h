// Whether the folder of VKREPLAY_REPLACE applies, and what has become of it in this process.
#pragma once

#include "common/format/hit_counts.h"
#include "common/format/replace_folder.h"

namespace vkr::layer {

// Whether the folder may be used on this device. If not, a note says why.
bool replacements_apply_to(const DeviceInfo& device);

// It is null unless `apply` has asked for the counts.
HitCounts* hit_counts();
void count_dispatch();
void count_miss();

// Each problem is reported once, since an application may create many pipelines of one shader.
void report_own_shader_runs(const std::string& problem);
void note_replaced(const std::string& shader);

// Prints a note for each shader of the folder that was replaced in no dispatch, or one note if
// a folder of rules replaced none.
void report_unused_replacements();

}  // namespace vkr::layer
