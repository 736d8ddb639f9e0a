#include "replay/jobs/tracing.h"

#include "common/os/environment.h"
#include "replay/gpu/frame_marker.h"

namespace vkr {
namespace {

// The traces of one process, which are removed with this object. RADV writes them to
// /tmp/<process name>_<date>.rgp, whatever TMPDIR says.
class RgpTraces {
 public:
  explicit RgpTraces(std::string process_name) : process_name_(std::move(process_name)) {}
  RgpTraces(const RgpTraces&) = delete;
  RgpTraces& operator=(const RgpTraces&) = delete;
  ~RgpTraces() { remove(); }

  std::vector<Path> files() const {
    std::vector<Path> found;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator("/tmp", ignored))
      if (entry.path().filename().string().starts_with(process_name_ + "_"))
        found.push_back(entry.path());
    return found;
  }

  void remove() const {
    std::error_code ignored;
    for (const Path& file : files()) fs::remove(file, ignored);
  }

 private:
  std::string process_name_;
};

}  // namespace

Frames run_frames(Replayer& replayer, const Program& program, uint64_t count) {
  gpu::FrameMarker marker(replayer.replay_device().instance(), replayer.device());
  for (uint64_t frame = 0; frame < count; ++frame) {
    const process::Activity activity("running a frame");
    marker.run_frame([&](VkCommandBuffer cmd) {
      replayer.record_restore(cmd);
      program.record(cmd);
    });
  }
  return {count, marker.method()};
}

void trace_with_rgp(const CaptureFolder& folder, const Shader& shader, const ReplayOptions& options,
                    const Path& file) {
  const ScratchFolder unique;
  const std::string name =
      file_name_part(display_name(folder.capture())) + unique.path().filename().string();
  const RgpTraces traces(name);
  process::isolated_result(options.isolation, [&] {
    os::set_variables(
        {{"MESA_VK_TRACE", "rgp"}, {"MESA_VK_TRACE_PER_SUBMIT", "1"}, {"MESA_PROCESS_NAME", name}});
    Replayer replayer(folder, options, {&shader});
    const Program program = replayer.build(shader);
    // RADV traces every submission, so the traces of the uploads must go first.
    traces.remove();
    replayer.run([&](VkCommandBuffer cmd) { program.record(cmd); });
    const std::vector<Path> files = traces.files();
    if (files.empty())
      throw Error::could_not("{} wrote no trace; --rgp needs RADV from Mesa 25 on",
                             replayer.replay_device().physical().description());
    replace_file(file, bytes_of(read_file(files[0], UINT64_MAX)));
    return std::string();
  });
}

}  // namespace vkr
