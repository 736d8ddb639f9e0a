#include "layer/base/messages.h"

#include <atomic>

#include "common/base/text.h"
#include "common/format/message_file.h"
#include "common/json/json.h"
#include "common/os/console.h"
#include "common/os/process.h"
#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

const std::string& status_path() {
  static const auto* const path = new std::string(os::variable("VKREPLAY_STATUS"));
  return *path;
}

// Returns false if the event did not reach a status file.
bool send(Json event) {
  if (!has_status_file()) return false;
  event["pid"] = os::this_process_id();
  // The file is opened for each event, because an application may close file descriptors that are
  // not its own.
  return !append_to_file(status_path(), bytes_of(json_line(event)), false);
}

void print(std::string_view message) {
  os::write_stderr(strf("vkreplay: {}\n", printable(message)));
}

// If there is no memory to build a message, the exception must not reach the application.
template <typename Report>
void without_throwing(Report report) noexcept {
  try {
    report();
  } catch (const std::exception&) {
    os::write_stderr("vkreplay: out of memory\n");
  }
}

}  // namespace

bool has_status_file() { return !status_path().empty(); }

void report_note(std::string_view message) noexcept {
  without_throwing([&] {
    if (!has_status_file()) print(message);
  });
}

void report_loaded() noexcept {
  without_throwing([] { send({{"event", "loaded"}}); });
}

void report_captured(const Capture& capture, const Path& path) noexcept {
  without_throwing([&] {
    if (!send({{"event", "captured"}}))
      print(strf("captured {} ({} groups) in {}", display_name(capture),
                 groups_text(capture.groups), path.string()));
  });
}

void report_failure(std::string_view message) noexcept {
  without_throwing([&] {
    if (!send({{"event", "failed"}, {"message", message}})) print(message);
  });
}

void report_seen(uint32_t id, const SeenDispatch& dispatch, uint64_t matches) noexcept {
  without_throwing([&] {
    send({{"event", "seen"},
          {"id", id},
          {"name", dispatch.name},
          {"shader", dispatch.shader},
          {"groups", dispatch.groups},
          {"label", dispatch.label},
          {"count", dispatch.count},
          {"matches", matches}});
  });
}

void report_event(const TraceEvent& event) noexcept {
  static std::atomic<bool> has_failed = false;
  try {
    append_message(settings().watch->trace, event);
  } catch (const std::exception& error) {
    if (!has_failed.exchange(true)) report_failure(error.what());
  }
}

void report_examined(uint64_t count) noexcept {
  without_throwing([&] { send({{"event", "examined"}, {"count", count}}); });
}

void report_unexamined(const SeenDispatch& shape, const std::string& reason) noexcept {
  without_throwing([&] {
    send({{"event", "unexamined"},
          {"name", shape.name},
          {"shader", shape.shader},
          {"groups", shape.groups},
          {"count", shape.count},
          {"reason", reason}});
  });
}

}  // namespace vkr::layer
