// Lists the data in what `pack` and `export` write.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/find.h"

namespace vkr {

// `root` is the folder that is packed, and `captures` are the captures in it.
std::vector<HeldData> data_in_pack(const Path& root, const std::vector<Path>& captures);

// `exported` is the capture from which the files in `reproducer` were written.
std::vector<HeldData> data_in_reproducer(const CaptureFolder& exported, const Path& reproducer,
                                         const std::optional<Reduction>& reduction);

// One line for each kind of data.
std::vector<std::string> held_data_lines(const std::vector<HeldData>& held);

}  // namespace vkr
