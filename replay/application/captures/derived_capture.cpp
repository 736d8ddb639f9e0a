#include "replay/application/captures/derived_capture.h"

#include <algorithm>

#include "common/format/extents.h"
#include "common/vulkan/driver_variables.h"
#include "replay/source/fit.h"
#include "replay/worker/footprint.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/subgroup_size.h"

namespace vkr {
namespace {

void describe_replay_device(const gpu::Device& device, Capture& capture) {
  const gpu::PhysicalDevice& physical = device.physical();
  const VkPhysicalDeviceProperties& properties = physical.properties;
  const std::vector<const char*> extensions = device.features().extensions();
  capture.device = {physical.name(),           properties.vendorID,
                    properties.deviceID,       properties.apiVersion,
                    physical.driver_name,      physical.driver_info,
                    properties.driverVersion,  {extensions.begin(), extensions.end()},
                    device.features().names(), physical.subgroups.subgroupSize};
  capture.queue = {device.family(), physical.draws(device.family())};
  capture.application.environment.clear();
  for (const char* name : kDriverVariables)
    if (const std::string value = os::variable(name);
        !value.empty() && !process::added_variables().contains(name))
      capture.application.environment[name] = value;
}

[[noreturn]] void refuse_subgroup_size(const Replayer& replayer, const Shader& built) {
  const auto why = std::ranges::find_if(built.notes, [](const std::string& note) {
    return note.find("could not be emulated") != std::string::npos;
  });
  throw Error::could_not(
      "{} cannot run this shader with subgroup size {}{}; give another --subgroup-size or --device",
      replayer.replay_device().physical().name(),
      replayer.capture().pipeline.required_subgroup_size,
      why != built.notes.end() ? strf(" ({})", *why) : "");
}

struct WriteReplayedOutputs {
  CaptureFolder folder;
  ReplayOptions replay;
  Path scratch;
  Path destination;
  bool is_reference = false;

  bool run() const {
    const Shader captured = captured_shader(folder);
    Replayer replayer(folder, replay, {&captured});
    if (!replayer.replay_device().executes())
      throw Error::could_not("this driver runs nothing, so it gives no outputs");
    const Program program = replayer.build(captured);
    const std::string mismatch = replayer.replay_device().subgroup_mismatch(program.shader);
    if (is_reference && !mismatch.empty())
      throw Error::could_not("the reference cannot give the expected output: {}", mismatch);
    const bool keeps_size = has_created_subgroup_size(folder.capture());
    if (keeps_size && !mismatch.empty()) refuse_subgroup_size(replayer, program.shader);
    const Coverage written =
        folder.capture().trimmed
            ? MemoryEffects::of(program, find_footprint(replayer, program)).written
            : program.writable;
    replayer.run_once(program, program.writable);
    DerivedCapture derived(folder, scratch);
    Capture& capture = derived.capture();
    if (!is_reference) capture.pipeline = program.shader.state;
    if (keeps_size) {
      capture.pipeline.required_subgroup_size = captured.state.required_subgroup_size;
      capture.pipeline.stage_flags = captured.state.stage_flags;
    }
    capture.pipeline.specialization = folder.capture().pipeline.specialization;
    capture.lost_device = false;
    describe_replay_device(replayer.device(), capture);
    if (is_reference) capture.device.subgroup_size = captured_subgroup_size(folder.capture());
    for (uint32_t i = 0; i < written.size(); ++i) {
      constexpr size_t kMaxPieces = 256;
      capture.regions[i].after =
          capture.trimmed ? std::vector<Extent>() : capture.regions[i].before;
      replayer.regions()[i].read(written[i].coarsened(kMaxPieces), false,
                                 [&](Range piece, ByteView bytes, ByteView) {
                                   derived.set(i, &Region::after, piece.begin, bytes);
                                 });
    }
    derived.publish(destination);
    return true;
  }
};

}  // namespace

DerivedCapture::DerivedCapture(const CaptureFolder& from, const Path& parent)
    : from_(from), capture_(from.capture()), spirv_(from.spirv()), writer_(parent) {
  capture_.position.reset();
  for (Region& region : capture_.regions) {
    region.allocation = 0;
    region.written.reset();
    if (capture_.outputs_hashed) region.after.clear();
  }
  capture_.outputs_hashed = false;
}

void DerivedCapture::set_shader(const Shader& shader) {
  spirv_ = shader.spirv;
  capture_.shader = short_hash(bytes_of(spirv_));
  capture_.pipeline = shader.state;
  capture_.groups = shader.groups;
  capture_.push_constants = shader.push_constants;
  capture_.replaced.reset();
}

void DerivedCapture::set(uint32_t region, std::vector<Extent> Region::*contents, uint64_t offset,
                         ByteView bytes) {
  const std::vector<Extent> extents = moved_part(writer_.store(bytes), {0, bytes.size()}, offset);
  for (const Extent& extent : extents) own_blobs_.insert(extent.blob);
  overlay(capture_.regions[region].*contents, extents);
}

void DerivedCapture::publish(const Path& destination) {
  // A part of a blob gets a blob of its own, so that bytes which were replaced are gone.
  const auto keep = [&](std::vector<Extent>& extents) {
    std::vector<Extent> kept;
    std::vector<Extent> taken;
    for (const Extent& extent : extents)
      (own_blobs_.contains(extent.blob) ? kept : taken).push_back(extent);
    overlay(kept, writer_.store_part(from_, taken, bytes_in(taken), false));
    extents = std::move(kept);
  };
  for (Region& region : capture_.regions) {
    keep(region.before);
    keep(region.after);
  }
  if (capture_.replaced) keep(capture_.replaced->code);
  writer_.describe(capture_, spirv_);
  if (!writer_.publish(destination))
    throw Error::could_not("{} already exists", destination.string());
}

void write_alone(const CaptureFolder& folder, const Path& destination) {
  DerivedCapture(folder, destination.parent_path()).publish(destination);
}

void write_with_replayed_outputs(const CaptureFolder& folder, const ReplayOptions& replay,
                                 const Path& destination, bool is_reference) {
  // The client owns the folder, since a worker that crashes cannot remove it.
  const ScratchFolder scratch(destination.parent_path());
  process::ask(replay.isolation,
               WriteReplayedOutputs{folder, replay, scratch.path(), destination, is_reference});
}

CaptureFolder with_original_shader(const CaptureFolder& folder) {
  Capture capture = folder.capture();
  const ReplacedDispatch original = std::exchange(capture.replaced, {}).value();
  capture.shader = original.shader;
  capture.pipeline = original.pipeline;
  if (!capture.indirect) capture.groups = original.groups;
  capture.push_constants = original.push_constants;
  return {folder, std::move(capture), folder.read_code(original.code, original.shader)};
}

}  // namespace vkr
