// Loads a capture onto a device, builds shaders against its memory and runs them.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "replay/gpu/pipeline.h"
#include "replay/worker/binding_plan.h"
#include "replay/worker/region_memory.h"
#include "replay/worker/relocation.h"
#include "replay/worker/replay_device.h"
#include "replay/worker/sliced_dispatch.h"

namespace vkr {

class PassList;

// A shader, compiled and bound to a replayer's memory.
struct Program {
  Shader shader;
  gpu::Pipeline pipeline;
  gpu::DescriptorSets sets;
  // The bytes of the bindings that the shader may read, and of those that it may write.
  Coverage readable;
  Coverage writable;
  std::optional<SlicedDispatch> sliced;  // How Replayer::run_once() runs an instrumented shader.
  // Set if the shader has passes. `pipeline` is then that of the last, and serves only for its
  // statistics.
  std::shared_ptr<PassList> passes;
  std::optional<gpu::Binding> extra;  // As given to Replayer::build().
  // Those that it was built with. This is set once a derived input has changed them.
  std::optional<Bytes> own_push_constants;

  // Binds the pipeline and its descriptor sets, and records the dispatch.
  void record(VkCommandBuffer cmd) const;
  // Changes the push constants for later runs, without compiling again.
  void set_push_constants(const Bytes& bytes);
};

// A capture's memory on a device, and the operations that run programs on it.
class Replayer {
 public:
  // `shaders` must list every shader that will be passed to build(), because they determine which
  // features the device is created with.
  Replayer(const CaptureFolder& folder, const ReplayOptions& options,
           const std::vector<const Shader*>& shaders);

  // Shares the device and the memory of `whole`, for one of its passes. `prelude` records the
  // passes before it, so that restoring the inputs gives those of this pass.
  Replayer(Replayer& whole, const Capture& pass, gpu::Record prelude);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;

  const CaptureFolder& folder() const { return shared_->folder; }
  const Capture& capture() const { return capture_; }
  bool runs_only_captured_shader() const { return shared_->runs_only_captured_shader; }
  const Relocation& relocation() const { return shared_->relocation; }
  const ReplayDevice& replay_device() const { return shared_->replay_device; }
  const gpu::Device& device() const { return replay_device().device(); }
  std::deque<RegionMemory>& regions() { return shared_->regions; }

  // Compiles the shader and binds it to the capture's memory. Several threads may call this at
  // once. Throws if the shader would access a device address outside the replay's memory, or use a
  // descriptor that the capture does not hold. `extra` is the report buffer of an instrumented
  // shader.
  Program build(const Shader& shader, bool keep_representations = false,
                const std::optional<gpu::Binding>& extra = {});
  // Writes the descriptors of a program without passes again, after an image was cropped.
  void rebind(Program& program);
  // Moves every region to a new allocation. Programs that were built earlier must be built again.
  void reallocate();
  // Returns a Locate whose descriptors refer to `memory_of(region)`.
  Locate locate_in(const std::function<BindableMemory&(RegionMemory&)>& memory_of);
  Locate locate_in_working_memory();
  std::vector<gpu::Binding> plan(const Shader& shader, const Locate& locate) const;
  // Returns the shader, rewritten so that it cannot access a device address outside the replay's
  // memory.
  Shader with_address_guard(const Shader& shader, bool with_shadow_stores);
  VkSampler sampler_for(const SamplerInfo& info);
  // Threads that share the replayer must hold this lock while they use the queue or the address
  // guard. build() takes it where it needs it, so that the driver can compile meanwhile.
  std::unique_lock<std::recursive_mutex> lock_device() { return std::unique_lock(shared_->mutex); }

  // Submits commands and waits for them. The client ends this one if that exceeds the
  // timeout.
  void run(const gpu::Record& record) const;
  // Within run(), binds the pipeline and dispatches it: in slices if `sliced` is set.
  void record_dispatch(VkCommandBuffer cmd, const gpu::Pipeline& pipeline,
                       const gpu::DescriptorSets& sets,
                       const std::optional<SlicedDispatch>& sliced);
  // The total time of the slowest dispatch that has run in slices, or 0.
  double slowest_sliced_s() const { return shared_->slowest_sliced_s; }
  // Restores the captured inputs in every region that a program built by this replayer may have
  // written.
  void record_restore(VkCommandBuffer cmd);
  // Restores them in Capture::scratch only, so that it takes no part in a comparison.
  void record_restore_scratch(VkCommandBuffer cmd);
  // Says that a program may write these bytes.
  void mark_written(const Coverage& bytes);
  // Every instrumented shader goes through this before it is compiled. See with_reconvergence().
  void reconverge_subgroups(Shader& instrumented) const;
  // Compiles an instrumented shader, runs it once on the captured inputs, and restores them.
  void run_and_restore(Shader instrumented, const std::vector<gpu::Binding>& bindings);
  // Runs the program once on the captured inputs. It then updates RegionMemory::deviation() for
  // every region in which `to_compare` has bytes. `before` may change the inputs, and `after` may
  // change the memory before it is compared.
  void run_once(const Program& program, const Coverage& to_compare,
                const std::function<void()>& before = {}, const std::function<void()>& after = {});
  // Returns false if the capture has only hashes of its outputs and no run has matched them yet.
  bool knows_outputs() const { return shared_->knows_outputs; }
  // Whether ReplayOptions::input has replaced the captured input and the expected output.
  bool has_derived_input() const { return static_cast<bool>(shared_->apply_derived_constants); }

 private:
  void use_derived_input(const std::string& id, const std::vector<const Shader*>& shaders);
  // Returns the shader as it is, unless ReplayOptions::emulates_subgroups applies to it.
  Shader with_emulated_subgroups(const Shader& shader);
  void adopt_outputs_if_hashes_match();
  void settle_doubtful_addresses();
  void expect_addresses_resolve(const Shader& shader, const std::vector<gpu::Binding>& bindings);

  // What the replayers of all passes share.
  struct Shared {
    Shared(const CaptureFolder& capture_folder, const ReplayOptions& options,
           const std::vector<const Shader*>& shaders);

    const CaptureFolder& folder;
    ReplayDevice replay_device;
    // This is bound to the elements of buffer arrays that the application left unwritten.
    gpu::Buffer placeholder_buffer;
    std::deque<RegionMemory> regions;
    Relocation relocation;
    std::recursive_mutex mutex;
    std::map<SamplerInfo, Owned<VkSampler>, gpu::SamplerOrder> samplers;
    std::optional<gpu::Buffer> address_report;
    // These are kept allocated, because the driver would otherwise hand out the same pages again.
    std::vector<std::unique_ptr<BindableMemory>> old_allocations;
    // For each region, whether a program may have written it.
    std::vector<std::atomic<bool>> dirty;
    bool knows_outputs;
    bool runs_only_captured_shader;
    bool emulates_subgroups;
    bool has_settled_addresses = false;
    double slowest_sliced_s = 0;
    // Gives push constants the values that the derived input has. It is empty without such an
    // input.
    std::function<void(Bytes&)> apply_derived_constants;
  };

  std::shared_ptr<Shared> shared_;
  const Capture& capture_;
  gpu::Record prelude_;
};

}  // namespace vkr
