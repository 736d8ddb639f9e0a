// The README.md of a reproducer.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/find.h"

namespace vkr {

// `captured` is the capture that the user named, and `expected` the one whose outputs the program
// expects. `failure` says what goes wrong, if the reduction found that.
std::string readme_text(const Capture& captured, const Capture& expected,
                        const ExportResult& result, const std::string& failure,
                        std::optional<double> max_nmse);

}  // namespace vkr
