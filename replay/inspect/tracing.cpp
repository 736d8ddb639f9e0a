#include "replay/inspect/tracing.h"

#include "common/os/environment.h"
#include "replay/gpu/frame_marker.h"
#include "replay/process/radv.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/protocol/overlap.h"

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

constexpr const char* kRgpBufferVariable = "RADV_THREAD_TRACE_BUFFER_SIZE";

Error traces_nothing(const gpu::PhysicalDevice& device) {
  if (device.driver_name != "radv" || VK_API_VERSION_MAJOR(device.properties.driverVersion) < 25)
    return Error::could_not("{} wrote no trace; --rgp needs RADV from Mesa 25 on",
                            device.description());
  return Error::could_not(
      "{} traced no submission at all, and its messages say why. It refuses if the GPU's clocks "
      "are not in a profiling mode, or if {} is far too small",
      device.description(), kRgpBufferVariable);
}

// The answer is false if the trace overflowed its buffer.
struct TraceDispatch {
  CaptureFolder folder;
  Shader shader;
  ReplayOptions options;
  std::string process_name;
  Path file;

  bool run() const {
    const RgpTraces traces(process_name);
    Replayer replayer(folder, options, {&shader});
    const Program program = replayer.build(shader);
    // RADV traces every submission. The traces of the uploads show that tracing works.
    if (traces.files().empty()) throw traces_nothing(replayer.replay_device().physical());
    traces.remove();
    replayer.run([&](VkCommandBuffer cmd) { program.record(cmd); });
    const std::vector<Path> files = traces.files();
    if (!files.empty()) replace_file(file, bytes_of(read_file(files[0], UINT64_MAX)));
    return !files.empty();
  }
};

// Returns TraceDispatch's answer. An empty `buffer_bytes` gives RADV's default.
bool write_rgp_trace(const CaptureFolder& folder, const Shader& shader,
                     const ReplayOptions& options, const Path& file,
                     const std::string& buffer_bytes) {
  const ScratchFolder unique;
  const std::string name =
      file_name_part(display_name(folder.capture())) + unique.path().filename().string();
  // This removes the traces also after a crash of the worker.
  const RgpTraces traces(name);
  process::stop_workers();
  process::WorkerClient tracing({.environment = {{"MESA_VK_TRACE", "rgp"},
                                                 {"MESA_VK_TRACE_PER_SUBMIT", "1"},
                                                 {"MESA_PROCESS_NAME", name},
                                                 {kRgpBufferVariable, buffer_bytes}}});
  return process::ask(options.isolation, TraceDispatch{folder, shader, options, name, file},
                      tracing);
}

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
  process::expect_radv_possible("--rgp");
  // RADV does not enlarge its buffer for a trace of one submission, and writes no file if the trace
  // does not fit. The size is for each shader engine, and is 32 MiB by default.
  constexpr uint64_t kLargerBufferBytes = 256 << 20;
  const std::string users_size = os::variable(kRgpBufferVariable);
  if (write_rgp_trace(folder, shader, options, file, users_size)) return;
  const std::string size = users_size.empty() ? strf("{}", kLargerBufferBytes) : users_size;
  if (users_size.empty() && write_rgp_trace(folder, shader, options, file, size)) return;
  throw Error::could_not(
      "the trace does not fit in RADV's buffer of {} bytes for each shader engine; set {} to more "
      "bytes, set RADV_THREAD_TRACE_INSTRUCTION_TIMING=false, or trace fewer workgroups with "
      "--groups",
      size, kRgpBufferVariable);
}

}  // namespace vkr
