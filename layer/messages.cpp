#include "layer/messages.h"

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
  if (!has_listener()) return false;
  event["pid"] = getpid();
  return append_to_file(status_path(), bytes_of(json_line(event)), false);
}

void print(std::string_view message) {
  write_all(STDERR_FILENO, bytes_of(strf("vkreplay: {}\n", printable(message))));
}

// Running out of memory for a message must not reach the application.
template <typename Say>
void quietly(Say say) noexcept {
  try {
    say();
  } catch (const std::exception&) {
    write_all(STDERR_FILENO, bytes_of("vkreplay: out of memory\n"));
  }
}

}  // namespace

// The file is opened each time, since an application may close descriptors that are not its own.
bool append_to_file(const Path& path, ByteView bytes, bool create) {
  const FileDescriptor file(
      open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (create ? O_CREAT : 0), 0666));
  return file.get() >= 0 && fits_size_limit(file.get(), bytes.size()) &&
         write_all(file.get(), bytes);
}

bool has_listener() { return !status_path().empty(); }

void report_note(std::string_view message) noexcept {
  quietly([&] {
    if (!has_listener()) print(message);
  });
}

void report_loaded() noexcept {
  quietly([] { send({{"event", "loaded"}}); });
}

void report_captured(const Capture& capture, const Path& path) noexcept {
  quietly([&] {
    if (!send({{"event", "captured"}}))
      print(strf("captured {} ({} groups) in {}", display_name(capture),
                 groups_text(capture.groups), path.string()));
  });
}

void report_failure(std::string_view message) noexcept {
  quietly([&] {
    if (!send({{"event", "failed"}, {"message", message}})) print(message);
  });
}

void report_seen(uint32_t id, const SeenDispatch& dispatch, uint64_t matches) noexcept {
  quietly([&] {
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
