// What `vkreplay find` and the layer agree on.
#pragma once

#include "common/base/enum_names.h"

namespace vkr {

// Which of the matching dispatches the layer hands to the program as captures.
enum class Watch {
  kNothing,
  kNan,  // Those that may have stored a NaN.
  kInf,  // Those that may have stored a NaN or an infinity.
  kAll,
  kReplaced,  // Those that ran a replacement.
  kHang,      // The one that runs when the device is lost or stops answering.
};

inline EnumNames names_of(Watch) { return {"", "nan", "inf", "all", "replaced", "hang"}; }

// In the notes of a capture whose device was not lost, but never finished the dispatch.
constexpr const char* kStuckNote = "the dispatch had not finished when --timeout passed";

}  // namespace vkr
