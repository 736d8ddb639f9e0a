#include "replay/commands/history.h"

#include "replay/store/each_capture.h"
#include "replay/store/history.h"

namespace vkr::commands {

PerCapture<CaptureHistory> history(const HistoryRequest& request, CaptureStore& store) {
  return for_each_capture(store.open(request.path), [&](const CaptureFolder& folder) {
    CaptureHistory result;
    result.capture = identity_of(folder);
    result.shows_one = request.show.has_value();
    result.runs = request.show ? std::vector{History(folder).read(*request.show)}
                               : History(folder).read_all(result.notes);
    if (!result.notes.all().empty()) result.exit_status = kBadInput;
    return result;
  });
}

}  // namespace vkr::commands
