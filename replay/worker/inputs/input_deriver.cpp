#include "replay/worker/inputs/input_deriver.h"

#include <algorithm>

#include "replay/worker/descriptor_use.h"

namespace vkr {
namespace {

constexpr uint64_t kWordsOfVaryGroup = 1024;
constexpr size_t kVaryPushBytes = 32;
// No device needs a larger alignment for the offset of a storage buffer.
constexpr uint64_t kLargestOffsetAlignment = 256;

Words vary_values_kernel() {
  return
#include "replay/worker/kernels/vary_values.spv.inc"
      ;
}

}  // namespace

InputDeriver::InputDeriver(Replayer& replayer, const Shader& captured)
    : replayer_(replayer),
      plan_(plan_inputs(replayer, captured)),
      original_(replayer.build(captured)),
      captured_(captured) {
  if (!replayer.knows_outputs()) replayer.run_once(original_, original_.writable);
  if (!replayer.knows_outputs())
    throw Error::could_not(
        "no input can be derived, because the capture keeps only hashes of its outputs and the "
        "captured shader does not reproduce them here");
  Words kinds;
  for (const VariedArray& array : plan_.arrays) {
    regions_.insert(array.region);
    first_kinds_.push_back(kinds.size());
    kinds.insert(kinds.end(), array.kinds.begin(), array.kinds.end());
  }
  for (const DerivedInput& input : plan_.inputs) {
    for (const ConstantChange& change : input.constants)
      if (change.region) regions_.insert(*change.region);
    for (const auto& [region, size] : input.image_sizes) regions_.insert(region);
  }
  for (uint32_t i = 0; i < original_.writable.size(); ++i)
    if (!original_.writable[i].empty()) regions_.insert(i);
  for (const uint32_t i : regions_)
    replayer.regions()[i].keep_captured(!original_.writable[i].empty());
  if (kinds.empty()) return;
  kinds_.emplace(replayer.device(), kinds.size() * 4, gpu::Placement::for_host());
  copy_bytes(bytes_of(kinds), kinds_->bytes().data());
}

void InputDeriver::add_passes(std::vector<Pass>& passes, size_t array_index,
                              const gpu::Buffer& source, DerivedInput::Step step, uint32_t seed) {
  const VariedArray& array = plan_.arrays[array_index];
  const RegionMemory& region = replayer_.regions()[array.region];
  const uint64_t period_bytes = array.kinds.size() * 4;
  const uint64_t chunk_bytes = gpu::kChunkBytes / period_bytes * period_bytes;
  for (const Range& range : array.ranges)
    for (uint64_t at = range.begin; at < range.end; at += chunk_bytes) {
      const uint64_t size_bytes = std::min(chunk_bytes, range.end - at);
      const uint64_t lead_bytes = (region.start_offset() + at) % kLargestOffsetAlignment;
      const uint64_t offset = region.start_offset() + at - lead_bytes;
      std::vector<gpu::Binding> bindings;
      for (const VkDescriptorBufferInfo& part :
           {VkDescriptorBufferInfo{source.handle(), offset, lead_bytes + size_bytes},
            {region.work().buffer().handle(), offset, lead_bytes + size_bytes},
            {kinds_->handle(), 0, VK_WHOLE_SIZE}})
        bindings.push_back({0,
                            static_cast<uint32_t>(bindings.size()),
                            VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                            {{part}}});
      if (!pipeline_)
        pipeline_.emplace(replayer_.device(),
                          Shader{.label = "vary",
                                 .spirv = vary_values_kernel(),
                                 .push_constants = Bytes(kVaryPushBytes)},
                          bindings);
      passes.push_back(
          {gpu::DescriptorSets(replayer_.device(), pipeline_->layout(), bindings),
           {static_cast<uint32_t>(lead_bytes / 4), static_cast<uint32_t>(size_bytes / 4),
            static_cast<uint32_t>(array.kinds.size()), first_kinds_[array_index],
            static_cast<uint32_t>(step.change), static_cast<uint32_t>(step.amount),
            static_cast<uint32_t>(hash_of(bytes_of(strf("{} {} {}", seed, array_index, at)))),
            array.quantised_block_bytes}});
    }
}

void InputDeriver::record(VkCommandBuffer cmd, const std::vector<Pass>& passes) const {
  for (const Pass& pass : passes) {
    replayer_.device().count_transfer(cmd, uint64_t{4} * pass.push_constants[1]);
    pipeline_->bind(cmd, pass.sets);
    gpu::vk.CmdPushConstants(cmd, pipeline_->layout().handle(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             kVaryPushBytes, pass.push_constants.data());
    gpu::vk.CmdDispatch(cmd, (pass.push_constants[1] + kWordsOfVaryGroup - 1) / kWordsOfVaryGroup,
                        1, 1);
    gpu::record_barrier(cmd);
  }
}

bool InputDeriver::can_guard() {
  if (guard_ || !why_unguarded_.empty()) return guard_.has_value();
  load({});
  try {
    guard_.emplace(replayer_, captured_);
  } catch (const Error& error) {
    why_unguarded_ = error.what();
  }
  return guard_.has_value();
}

bool InputDeriver::load(const DerivedInput& input) {
  if (input.is_guarded && !can_guard()) return false;
  std::deque<RegionMemory>& regions = replayer_.regions();
  std::vector<Pass> passes;
  for (size_t i = 0; i < plan_.arrays.size(); ++i) {
    const VariedArray& array = plan_.arrays[i];
    std::optional<DerivedInput::Step> step = input.outputs;
    // A store that is left out shows only if the output does not hold the right value already.
    if (!step && input.inputs &&
        (original_.readable[array.region] &
         RangeSet({array.ranges[0].begin, array.ranges.back().end}))
            .empty())
      step = DerivedInput::Step{Change::kNoise};
    if (step && array.is_written)
      add_passes(passes, i, regions[array.region].captured_outputs(), *step, 0);
  }
  for (size_t i = 0; i < plan_.arrays.size() && input.inputs; ++i)
    if (const VariedArray& array = plan_.arrays[i];
        changes_input(input.inputs->change, array) && !(input.outputs && array.is_written))
      add_passes(passes, i, regions[array.region].captured_inputs(), *input.inputs,
                 static_cast<uint32_t>(input.inputs->change));

  for (const uint32_t i : regions_) {
    const auto size = input.image_sizes.find(i);
    regions[i].crop_image(size != input.image_sizes.end() ? std::optional(size->second)
                                                          : std::nullopt);
  }
  adapt_to_input(replayer_, original_, input);
  replayer_.run([&](VkCommandBuffer cmd) {
    // A variant may have written a region that is not varied.
    replayer_.record_restore(cmd);
    for (const uint32_t i : regions_) regions[i].record_load_captured(cmd);
    gpu::record_barrier(cmd);
    record(cmd, passes);
    for (const ConstantChange& one : input.constants)
      if (one.region)
        regions[*one.region].record_fill(cmd, RangeSet({one.offset, one.offset + 4}), one.to);
    for (const uint32_t i : regions_) {
      regions[i].record_adopt_inputs(cmd);
      regions[i].work().record_copy_to_image(cmd);
    }
    gpu::record_barrier(cmd);
  });
  if (input.is_guarded && !guard_->find_fault(input).message.empty()) return false;
  if (!find_missing_descriptor_use(replayer_, original_.shader).empty()) return false;
  replayer_.run([&](VkCommandBuffer cmd) {
    if (input.is_guarded) replayer_.record_restore(cmd);
    original_.record(cmd);
    gpu::record_barrier(cmd);
    replayer_.record_restore_scratch(cmd);
    for (const uint32_t i : regions_)
      if (!original_.writable[i].empty()) regions[i].record_adopt_outputs(cmd);
  });
  return true;
}

void InputDeriver::jitter(bool only_last_bits) {
  std::vector<Pass> passes;
  for (size_t i = 0; i < plan_.arrays.size(); ++i)
    if (plan_.arrays[i].is_read && plan_.arrays[i].has_numbers)
      add_passes(passes, i, replayer_.regions()[plan_.arrays[i].region].work().buffer(),
                 {Change::kJitter, only_last_bits ? 1 : 0}, static_cast<uint32_t>(Change::kJitter));
  replayer_.run([&](VkCommandBuffer cmd) {
    record(cmd, passes);
    for (const uint32_t i : regions_) replayer_.regions()[i].work().record_copy_to_image(cmd);
  });
}

DerivedInput load_derived_input(Replayer& replayer, const Shader& captured, const std::string& id) {
  if (!replayer.replay_device().executes() || replayer.capture().lost_device)
    throw Error::could_not("--input needs a driver that runs shaders, and a capture with outputs");
  InputDeriver deriver(replayer, captured);
  std::vector<std::string> ids;
  for (const DerivedInput& input :
       id.empty() ? std::vector<DerivedInput>(1) : deriver.plan().inputs) {
    ids.push_back(input.id);
    if (input.id != id) continue;
    if (!deriver.load(input))
      throw Error::could_not(
          "with --input {}, the captured shader may hang, or use memory that the capture does not "
          "hold",
          id);
    replayer.run([&](VkCommandBuffer cmd) { replayer.record_restore(cmd); });
    return input;
  }
  throw Error::bad_input("--input {} is not an input of this capture, which has {}", id,
                         ids.empty() ? "none" : join(ids, ", "));
}

}  // namespace vkr
