// Runs the passes of a shader one after another: the steps of a sequence, or the shaders that a
// variant puts in their place.
#pragma once

#include <deque>

#include "replay/worker/replayer.h"

namespace vkr {

class PassList {
 public:
  // Does the work of Replayer::build() for a shader with passes.
  static Program build(Replayer& whole, const Shader& shader, bool keep_representations);

  size_t size() const { return passes_.size(); }
  // Each pass has a replayer whose inputs are what the passes before it leave.
  Replayer& replayer(size_t index) { return passes_[index].replayer; }
  const Program& program(size_t index) const { return *passes_[index].program; }
  // What the copies, fills and writes before a pass read, and what they write.
  Coverage read_before(size_t index) const;
  Coverage written_before(size_t index) const;

  void record(VkCommandBuffer cmd) const;
  // Records what comes between a pass and the one before it.
  void record_commands(VkCommandBuffer cmd, size_t index) const;
  // Changes those words in every pass in which `from` and `to` differ.
  void change_push_constants(const Bytes& from, const Bytes& to);

 private:
  struct BuiltPass {
    BuiltPass(Replayer& whole, const Pass& pass, gpu::Record prelude)
        : source(pass), replayer(whole, *source.capture, std::move(prelude)) {}

    PassCapture source;
    Replayer replayer;
    std::optional<gpu::Buffer> written_data;  // The data of all its writes, one after another.
    std::optional<Program> program;
  };

  explicit PassList(Replayer& whole) : whole_(whole) {}
  void add(const Pass& pass);
  void load_written_data(BuiltPass& pass) const;
  Coverage bytes_of_commands(size_t index, std::optional<Place> QueueCommand::*place) const;

  Replayer& whole_;
  std::deque<BuiltPass> passes_;
};

// The source and destination stages with which one of the application's barriers is replayed.
std::pair<VkPipelineStageFlags, VkPipelineStageFlags> replayed_stages(const QueueCommand& barrier);

}  // namespace vkr
