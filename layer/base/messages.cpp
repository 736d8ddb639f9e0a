#include "layer/base/messages.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr::layer {
namespace {

const std::string& status_path() {
  static const auto* const path = [] {
    const char* value = std::getenv("VKREPLAY_STATUS");
    return new std::string(value != nullptr ? value : "");
  }();
  return *path;
}

bool send(Json event) {
  if (!has_status_file()) return false;
  event["pid"] = getpid();
  return append_to_file(status_path(), bytes_of(json_line(event)), false);
}

void print(std::string_view message) {
  write_all(STDERR_FILENO, bytes_of(strf("vkreplay: {}\n", printable(message))));
}

// If there is no memory to build a message, the exception must not reach the application.
template <typename Report>
void without_throwing(Report report) noexcept {
  try {
    report();
  } catch (const std::exception&) {
    write_all(STDERR_FILENO, bytes_of("vkreplay: out of memory\n"));
  }
}

}  // namespace

bool append_to_file(const Path& path, ByteView bytes, bool create) {
  const FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (create ? O_CREAT : 0), 0666));
  return file.get() >= 0 && fits_size_limit(file.get(), bytes.size()) &&
         write_all(file.get(), bytes);
}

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

}  // namespace vkr::layer
