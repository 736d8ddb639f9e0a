#include "replay/check/sanitize/races/sites.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/users.h"
#include "replay/spirv/analysis/barriers.h"

namespace vkr::races {
namespace {

bool is_atomic_access(uint32_t op) {
  return op == spv::OpAtomicLoad || op == spv::OpAtomicStore || spirv::is_atomic_update(op);
}

class SiteFinder {
 public:
  SiteFinder(const Analysis& analysis, const MemoryMap& memory)
      : analysis_(analysis), module_(analysis.module), users_(module_), memory_(memory) {
    for (const spirv::Instruction& instruction : module_.instructions())
      if (instruction.op() == spv::OpMemoryModel)
        found_.has_vulkan_memory_model = instruction[2] == spv::MemoryModelVulkan;
  }

  ShaderSites find() {
    add({.kind = Site::kStart}, {});
    add({.kind = Site::kStride}, {});
    for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
      const spirv::Block& block = analysis_.flow.blocks()[i];
      if (analysis_.flow.is_callback(block.function))
        callback_places_.add({block.label, block.tail});
      for (size_t place = block.label; analysis_.reachable[i] && place < block.tail; ++place) {
        add_barrier(place);
        add_texel_access(place);
      }
    }
    for (const AccessPath& path : find_accesses(analysis_)) add_access(path);
    for (const std::string& name : find_unknown_accesses(analysis_))
      found_.not_checked.insert("bounds and data races were not checked in accesses through " +
                                name);
    for (Site& site : found_.sites) {
      site.coherent = site.coherent || (makes_all_visible_ && non_private_.contains(site.place));
      if (site.memory != kShared && (site.atomic || site.coherent))
        found_.groups_may_communicate = true;
    }
    return std::move(found_);
  }

 private:
  void add(Site site, SiteOperands operands) {
    if (!(callback_places_ & RangeSet({site.place, site.place + 1})).empty()) {
      found_.not_checked.insert(strf(
          "accesses to {} in the functions that a cooperative-matrix instruction calls were not "
          "checked for data races",
          site.memory_name));
      return;
    }
    found_.sites.push_back(std::move(site));
    found_.operands.push_back(std::move(operands));
  }

  Scope scope_of(uint32_t id) const {
    switch (analysis_.types.value(id).value_or(spv::ScopeDevice)) {
      case spv::ScopeInvocation:
        return kInvocation;
      case spv::ScopeSubgroup:
        return kSubgroup;
      case spv::ScopeWorkgroup:
        return kWorkgroup;
      default:
        return kDevice;
    }
  }

  // Reads the Memory operand at `word`, and the Semantics operand after it.
  void read_semantics(Site& site, size_t word) {
    const spirv::Instruction& instruction = analysis_.at(site.place);
    const uint64_t bits = analysis_.types.value(instruction[word + 1]).value_or(UINT32_MAX);
    const auto has = [&](uint32_t mask) { return (bits & mask) != 0; };
    const uint8_t classes = (has(spv::MemorySemanticsWorkgroupMemoryMask) ? bit_of(kShared) : 0) |
                            (has(spv::MemorySemanticsUniformMemoryMask) ? bit_of(kBuffer) : 0) |
                            (has(spv::MemorySemanticsImageMemoryMask) ? bit_of(kImage) : 0);
    const bool both = has(spv::MemorySemanticsAcquireReleaseMask) ||
                      has(spv::MemorySemanticsSequentiallyConsistentMask);
    site.scope = scope_of(instruction[word]);
    site.releases = both || has(spv::MemorySemanticsReleaseMask) ? classes : 0;
    site.acquires = both || has(spv::MemorySemanticsAcquireMask) ? classes : 0;
    if (site.scope == kDevice &&
        (has(spv::MemorySemanticsMakeAvailableMask) || has(spv::MemorySemanticsMakeVisibleMask)))
      makes_all_visible_ = true;
  }

  void add_barrier(size_t place) {
    const spirv::Instruction& instruction = analysis_.at(place);
    const uint32_t op = instruction.op();
    if (!spirv::is_barrier(op)) return;
    const bool is_control = spirv::is_control_barrier(op);
    Site site{Site::kBarrier, place, is_control ? scope_of(instruction[1]) : kInvocation};
    if (op == spirv::kControlBarrierArrive) site.kind = Site::kArrive;
    if (op == spirv::kControlBarrierWait) site.kind = Site::kWait;
    if (site.execution == kInvocation) site.kind = Site::kFence;
    read_semantics(site, is_control ? 2 : 1);
    add(site, {});
  }

  void read_atomic(Site& site) {
    const bool has_result = analysis_.at(site.place).op() != spv::OpAtomicStore;
    site.atomic = site.coherent = true;
    site.observes = has_result && !users_.of(analysis_.at(site.place).result_id()).empty();
    read_semantics(site, has_result ? 4 : 2);
  }

  bool is_declared_coherent(uint32_t id, uint32_t member = spirv::Module::kNoMember) const {
    return module_.decoration(id, spv::DecorationCoherent, member) ||
           module_.decoration(id, spv::DecorationVolatile, member);
  }

  // Under the Vulkan memory model, the access's own operands say whether it is coherent. The scope
  // of MakeAvailable or MakeVisible is the last of them.
  void read_coherence(Site& site, bool has_scope, bool is_non_private) {
    const spirv::Instruction& access = analysis_.at(site.place);
    if (has_scope && scope_of(access[access.size() - 1]) == kDevice) site.coherent = true;
    if (is_non_private) non_private_.insert(site.place);
  }

  void add_texel_access(size_t place) {
    const spirv::Instruction& access = analysis_.at(place);
    const uint32_t op = access.op();
    Site site{.place = place, .memory = kImage, .size_bytes = kTexelBytes};
    SiteOperands operands;
    if (op == spv::OpImageWrite) {
      operands = {{}, access[1], access[2], access[3], analysis_.type_of(access[3])};
    } else if (op == spv::OpImageRead) {
      operands = {{}, access[3], access[4]};
    } else if (is_atomic_access(op)) {
      const spirv::Instruction texel = module_.definition(access[op == spv::OpAtomicStore ? 1 : 3]);
      if (texel.op() == spv::OpImageTexelPointer) operands = {{}, texel[3], texel[4]};
    }
    if (operands.image == 0 || !memory_.may_image_be_written(operands.image)) return;
    const uint32_t root = memory_.root_of_image(operands.image);
    site.written = op != spv::OpImageRead && op != spv::OpAtomicLoad;
    site.memory_name = "an image";
    site.name = module_.name(root).empty() ? site.memory_name : module_.name(root);
    if (is_atomic_access(op)) {
      read_atomic(site);
    } else {
      const uint32_t mask = access[op == spv::OpImageWrite ? 4 : 5];
      site.coherent = is_declared_coherent(root);
      read_coherence(site,
                     (mask & (spv::ImageOperandsMakeTexelAvailableMask |
                              spv::ImageOperandsMakeTexelVisibleMask)) != 0,
                     (mask & spv::ImageOperandsNonPrivateTexelMask) != 0);
    }
    add(site, operands);
  }

  // Returns what keeps the accessed bytes from being known, or nothing.
  const char* obstacle(const AccessPath& path) const {
    if (!path.exact || path.size_bytes == 0)
      return "tensor loads and stores, and other accesses of unknown extent,";
    if (storage_of(analysis_, path) != spv::StorageClassPhysicalStorageBuffer &&
        module_.definition(path.root).op() != spv::OpVariable)
      return "accesses through variable pointers";
    if (!path.steps.empty() && path.steps.back().composite.op() == spv::OpTypeMatrix &&
        path.size_bytes != analysis_.types.size_bytes(path.pointee))
      return "accesses to a column of a row-major matrix";
    return nullptr;
  }

  void add_access(const AccessPath& path) {
    if (!memory_.may_be_written(path)) return;
    const spirv::Instruction& access = analysis_.at(path.place);
    const uint32_t op = access.op();
    Site site{
        .place = path.place,
        .memory = storage_of(analysis_, path) == spv::StorageClassWorkgroup ? kShared : kBuffer,
        .written = path.written,
        .size_bytes = static_cast<uint32_t>(path.size_bytes),
        .name = path.name,
        .memory_name = memory_text(analysis_, path)};
    if (site.name.starts_with('%')) site.name = site.memory_name;
    if (const char* what = obstacle(path)) {
      found_.not_checked.insert(
          strf("{} in {} were not checked for data races", what, site.memory_name));
      if (is_atomic_access(op)) found_.groups_may_communicate = true;
      return;
    }
    SiteOperands operands{path};
    if (op == spv::OpStore || op == spirv::kCooperativeMatrixStore) {
      operands.stored = access[2];
      operands.stored_type = path.matrix ? analysis_.type_of(access[2]) : path.pointee;
    }
    if (path.matrix) {
      site.execution =
          scope_of(module_.definition(path.written ? operands.stored_type : access[1])[3]);
      site.size_bytes = path.matrix->line_bytes;
      site.lines = path.matrix->lines;
    }
    site.coherent = is_declared_coherent(path.root) || op == spv::OpCopyMemory;
    for (const AccessPath::Step& step : path.steps)
      if (step.composite.op() == spv::OpTypeStruct &&
          is_declared_coherent(step.composite[1], analysis_.types.value(step.index).value_or(0)))
        site.coherent = true;
    if (is_atomic_access(op)) {
      read_atomic(site);
    } else if (op != spv::OpExtInst && op != spv::OpCopyMemory) {
      const uint32_t mask = access[(path.written ? 3 : 4) + (path.matrix ? 2 : 0)];
      site.coherent = site.coherent || (mask & spv::MemoryAccessVolatileMask) != 0;
      read_coherence(site,
                     (mask & (spv::MemoryAccessMakePointerAvailableMask |
                              spv::MemoryAccessMakePointerVisibleMask)) != 0,
                     (mask & spv::MemoryAccessNonPrivatePointerMask) != 0);
    }
    add(site, operands);
  }

  const Analysis& analysis_;
  const spirv::Module& module_;
  const spirv::Users users_;
  const MemoryMap& memory_;
  ShaderSites found_;
  RangeSet callback_places_;
  std::set<size_t> non_private_;
  // A barrier or an atomic makes the non-private accesses available or visible to the device.
  bool makes_all_visible_ = false;
};

// Whether the access is to element gl_GlobalInvocationID.x of a buffer's array.
bool is_own_element(const Analysis& analysis, const AccessPath& path) {
  if (path.buffer == nullptr || path.picks_descriptor || path.matrix || path.steps.size() != 2)
    return false;
  const spirv::Instruction load = analysis.module.definition(path.steps[1].index);
  const spirv::Instruction chain = analysis.module.definition(load[3]);
  return load.op() == spv::OpLoad && chain.op() == spv::OpAccessChain &&
         analysis.module.decoration(chain[3], spv::DecorationBuiltIn) ==
             spv::BuiltInGlobalInvocationId &&
         analysis.types.value(chain[4]) == 0U;
}

}  // namespace

bool ShaderSites::needs_run(const Analysis& analysis) const {
  if (std::ranges::any_of(sites, &Site::ends_phase)) return true;
  if (std::ranges::none_of(sites, &Site::written)) return false;
  const Groups& groups = analysis.shader.groups;
  const auto size = analysis.shader.interface.workgroup_size;
  if (!size || (*size)[1] * (*size)[2] * groups[1] * groups[2] != 1) return true;
  uint32_t variable = 0;
  for (size_t i = 0; i < sites.size(); ++i) {
    if (sites[i].kind != Site::kAccess) continue;
    const std::optional<AccessPath>& path = operands[i].path;
    if (!path || !is_own_element(analysis, *path) || (variable != 0 && variable != path->root))
      return true;
    variable = path->root;
  }
  return false;
}

bool ShaderSites::tells_subgroups_apart() const {
  return std::ranges::any_of(sites, [](const Site& site) {
    return site.execution == kSubgroup || site.scope == kSubgroup;
  });
}

bool ShaderSites::may_order_by_atomics() const {
  return std::ranges::any_of(sites, [](const Site& site) {
    return (site.releases &
            ~(site.arrives() && site.execution >= kWorkgroup ? bit_of(kShared) : 0)) != 0;
  });
}

ShaderSites find_sites(const Analysis& analysis, const MemoryMap& memory) {
  return SiteFinder(analysis, memory).find();
}

}  // namespace vkr::races
