// `widen` merges loads or stores of neighbouring elements of a storage buffer into one of a vector.
// The vector has exactly the elements that the original accesses, so it needs no larger range.
#include <algorithm>

#include "common/spirv/offsets.h"
#include "common/spirv/pointers.h"
#include "replay/spirv/analysis/index_sums.h"
#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {
namespace {

// A runtime array of 32-bit scalars in a storage buffer.
struct ScalarArray {
  uint32_t variable = 0;
  uint32_t member = 0;
  auto operator<=>(const ScalarArray&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct ElementAccess {
  size_t place = 0;
  ScalarArray array;
  uint32_t index = 0;  // An id.
  IndexSum sum;
};

// Accesses to 2 or 4 elements, in the order of those. The first index is a multiple of their count.
using Neighbours = std::vector<ElementAccess>;

bool is_decorated(const spirv::Module& module, const ScalarArray& array, uint32_t kind) {
  return module.decoration(array.variable, kind) ||
         module.decoration(module.pointee_of(array.variable), kind, array.member);
}

std::optional<ElementAccess> read_element_access(const Analysis& analysis, size_t place) {
  const spirv::Module& module = analysis.module;
  const spirv::Instruction& one = analysis.at(place);
  const bool is_load = one.op() == spv::OpLoad;
  if ((!is_load && one.op() != spv::OpStore) || one[is_load ? 4 : 3] != spv::MemoryAccessMaskNone)
    return std::nullopt;
  const spirv::PointerPath path = spirv::path_of(module, one[is_load ? 3 : 1]);
  const spirv::Instruction block = module.definition(module.pointee_of(path.root));
  if (path.indices.size() != 2 || !module.decoration(path.root, spv::DecorationBinding) ||
      block.op() != spv::OpTypeStruct)
    return std::nullopt;
  const ScalarArray array{path.root,
                          static_cast<uint32_t>(analysis.types.value(path.indices[0]).value_or(0))};
  const spirv::Instruction type = module.definition(block[size_t{2} + array.member]);
  const spirv::Instruction element = module.definition(type[2]);
  if (type.op() != spv::OpTypeRuntimeArray ||
      module.decoration(type[1], spv::DecorationArrayStride) != 4U ||
      (element.op() != spv::OpTypeInt && element.op() != spv::OpTypeFloat) || element[2] != 32 ||
      module.decoration(block[1], spv::DecorationOffset, array.member).value_or(1) % 16 != 0 ||
      module.definition(analysis.type_of(path.indices[1]))[2] != 32 ||
      is_decorated(module, array, spv::DecorationCoherent) ||
      is_decorated(module, array, spv::DecorationVolatile))
    return std::nullopt;
  return ElementAccess{place, array, path.indices[1]};
}

// An application may bind the same memory twice, so any other buffer counts as the same one.
struct BufferEffects {
  bool reads = false;
  bool writes = false;
};

BufferEffects buffer_effects_of(const Analysis& analysis, const spirv::Instruction& one) {
  const std::string_view name = one.name();
  if (!one.is_known() || one.op() == spv::OpFunctionCall || name.starts_with("OpAtomic") ||
      name.starts_with("OpImage") || name.starts_with("OpCooperative") ||
      name.find("Barrier") != std::string_view::npos)
    return {true, true};
  BufferEffects effects;
  if (one.op() == spv::OpArrayLength) return effects;
  for (const uint32_t id : spirv::extends_path(one.op()) ? Words() : analysis.module.used_ids(one))
    if (const spirv::Instruction type = analysis.module.definition(analysis.type_of(id));
        (type.op() == spv::OpTypePointer || type.op() == spirv::kTypeUntypedPointer) &&
        (type[2] == spv::StorageClassStorageBuffer || type[2] == spv::StorageClassUniform ||
         type[2] == spv::StorageClassPhysicalStorageBuffer))
      effects = {true, one.op() != spv::OpLoad};
  return effects;
}

class NeighbourFinder {
 public:
  explicit NeighbourFinder(const Analysis& analysis)
      : analysis_(analysis), progressions_(analysis.module, analysis.types) {
    for (size_t i = 0; i < analysis.reachable.size(); ++i)
      if (analysis.reachable[i]) read_block(analysis.flow.blocks()[i]);
  }

  std::vector<Neighbours> found;

 private:
  // Loads move up to the first of them, and stores down to the last. Nothing between may matter.
  void read_block(const spirv::Block& block) {
    IndexSums sums(analysis_);
    std::vector<ElementAccess> loads;
    std::vector<ElementAccess> stores;
    for (size_t place = block.label; place < block.tail; ++place) {
      const spirv::Instruction& one = analysis_.at(place);
      sums.read(one);
      std::optional<ElementAccess> access = read_element_access(analysis_, place);
      if (access) access->sum = sums.of(access->index);
      const BufferEffects effects = buffer_effects_of(analysis_, one);
      const bool joins_stores =
          access && one.op() == spv::OpStore &&
          std::ranges::all_of(stores, [&](const ElementAccess& other) {
            return is_same_row(*access, other) && access->sum.constant != other.sum.constant;
          });
      if (effects.writes) group(std::exchange(loads, {}));
      if (effects.reads && !joins_stores) group(std::exchange(stores, {}));
      if (access) (one.op() == spv::OpLoad ? loads : stores).push_back(*access);
    }
    group(loads);
    group(stores);
  }

  static bool is_same_row(const ElementAccess& a, const ElementAccess& b) {
    return a.array == b.array && a.sum.terms == b.sum.terms;
  }

  void group(const std::vector<ElementAccess>& accesses) {
    std::set<size_t> taken;
    for (const uint32_t count : {4, 2})
      for (const ElementAccess& first : accesses) {
        const spirv::Progression index = progressions_.of(first.index);
        if (index.first % count != 0 || index.step % count != 0) continue;
        Neighbours all;
        for (uint32_t lane = 0; lane < count && all.size() == lane; ++lane)
          for (const ElementAccess& one : accesses)
            if (all.size() == lane && !taken.contains(one.place) && is_same_row(one, first) &&
                one.sum.constant == first.sum.constant + lane)
              all.push_back(one);
        if (all.size() < count) continue;
        for (const ElementAccess& one : all) taken.insert(one.place);
        found.push_back(all);
      }
  }

  const Analysis& analysis_;
  const spirv::Progressions progressions_;
};

std::vector<Neighbours> find_neighbours(const RewriteInput& input) {
  const std::optional<Robustness>& own = input.analysis.shader.state.robustness;
  const uint32_t mode = own ? own->storage_buffers : 0;
  if (mode == VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS_2_EXT ||
      (mode == VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DEVICE_DEFAULT_EXT &&
       input.folder != nullptr &&
       std::ranges::any_of(input.folder->capture().device.features, [](const std::string& feature) {
         return feature.ends_with(".robustBufferAccess2");
       })))
    throw Error::could_not(
        "with robustBufferAccess2, an element in range must keep its value beside one that is not");
  std::vector<Neighbours> found = NeighbourFinder(input.analysis).found;
  if (found.empty())
    throw Error::could_not(
        "it has no neighbouring loads or stores of 32-bit elements that are known to be aligned");
  return found;
}

class Widener {
 public:
  explicit Widener(const RewriteInput& input) : out(input), analysis_(input.analysis) {}

  void merge(const Neighbours& all) {
    const bool is_load = analysis_.at(all[0].place).op() == spv::OpLoad;
    const ElementAccess& at = is_load ? *std::ranges::min_element(all, {}, &ElementAccess::place)
                                      : *std::ranges::max_element(all, {}, &ElementAccess::place);
    const spirv::Instruction& access = analysis_.at(at.place);
    const uint32_t vector = out.type(
        spv::OpTypeVector,
        {is_load ? access[1] : analysis_.type_of(access[2]), static_cast<uint32_t>(all.size())});
    const uint32_t storage = module_.definition(at.array.variable)[3];
    const uint32_t variable = vector_variable(at.array, vector, all.size());
    const uint32_t index =
        out.uint_op(spv::OpShiftRightLogical, {at.index, out.constant(all.size() / 2)});
    const uint32_t pointer = out.value(spv::OpAccessChain, out.pointer_type(storage, vector),
                                       {variable, out.constant(0), index});
    const uint32_t loaded = is_load ? out.value(spv::OpLoad, vector, {pointer}) : 0;
    Words stored;
    for (uint32_t lane = 0; lane < all.size(); ++lane) {
      const spirv::Instruction& one = analysis_.at(all[lane].place);
      stored.push_back(one[2]);
      ++merged_uses_[one[is_load ? 3 : 1]];
      out.replace(all[lane].place, is_load ? spirv::instruction(spv::OpCompositeExtract,
                                                                {one[1], one[2], loaded, lane})
                                           : Words());
    }
    if (!is_load)
      out.statement(spv::OpStore, {pointer, out.value(spv::OpCompositeConstruct, vector, stored)});
    out.insert_before(at.place, out.take_code());
  }

  // Synchronization validation reports a false hazard for a variable that has only access chains.
  void remove_unused_chains() {
    std::map<uint32_t, size_t> uses;
    for (const spirv::Instruction& one : module_.instructions())
      for (const uint32_t id : one.id_operands())
        if (merged_uses_.contains(id)) ++uses[id];
    for (const size_t place : analysis_.places())
      if (const auto merged = merged_uses_.find(analysis_.at(place).result_id());
          merged != merged_uses_.end() && merged->second == uses[merged->first])
        out.replace(place, {});
  }

  Rewriter out;

 private:
  // Declares the binding once more, with vectors as its elements.
  uint32_t vector_variable(const ScalarArray& array, uint32_t vector, uint32_t lanes) {
    uint32_t& variable = variables_[{array, vector}];
    if (variable != 0) return variable;
    const uint32_t old_block = module_.pointee_of(array.variable);
    const uint32_t elements = out.distinct_type(spv::OpTypeRuntimeArray, {vector});
    const uint32_t block = out.distinct_type(spv::OpTypeStruct, {elements});
    variable = out.global(spv::StorageClass(module_.definition(array.variable)[3]), block);
    out.annotate(spv::OpDecorate, {elements, spv::DecorationArrayStride, 4 * lanes});
    out.annotate(spv::OpMemberDecorate,
                 {block, 0, spv::DecorationOffset,
                  *module_.decoration(old_block, spv::DecorationOffset, array.member)});
    out.annotate(spv::OpDecorate, {block, module_.decoration(old_block, spv::DecorationBufferBlock)
                                              ? spv::DecorationBufferBlock
                                              : spv::DecorationBlock});
    const uint32_t set =
        module_.decoration(array.variable, spv::DecorationDescriptorSet).value_or(0);
    const uint32_t binding = *module_.decoration(array.variable, spv::DecorationBinding);
    out.annotate(spv::OpDecorate, {variable, spv::DecorationDescriptorSet, set});
    out.annotate(spv::OpDecorate, {variable, spv::DecorationBinding, binding});
    const spirv::Resource& resource = *analysis_.shader.interface.find(set, binding);
    if (resource.access.written || is_decorated(module_, array, spv::DecorationAliased))
      mark_aliased(variable, resource);
    if (!resource.access.written && is_decorated(module_, array, spv::DecorationNonWritable))
      out.annotate(spv::OpMemberDecorate, {block, 0, spv::DecorationNonWritable});
    return variable;
  }

  // A driver may otherwise reorder the accesses through the old and the new declaration.
  void mark_aliased(uint32_t added, const spirv::Resource& resource) {
    out.annotate(spv::OpDecorate, {added, spv::DecorationAliased});
    for (const uint32_t variable : resource.variables) {
      if (!aliased_.insert(variable).second) continue;
      if (!module_.decoration(variable, spv::DecorationAliased))
        out.annotate(spv::OpDecorate, {variable, spv::DecorationAliased});
      for (size_t place = 0; place < module_.instructions().size(); ++place)
        if (const spirv::Instruction& one = analysis_.at(place);
            (one.op() == spv::OpDecorate && one[1] == variable &&
             one[2] == spv::DecorationRestrict) ||
            (one.op() == spv::OpMemberDecorate && one[1] == module_.pointee_of(variable) &&
             one[3] == spv::DecorationRestrict))
          out.replace(place, {});
    }
  }

  const Analysis& analysis_;
  const spirv::Module& module_ = analysis_.module;
  std::map<std::pair<ScalarArray, uint32_t>, uint32_t> variables_;
  std::set<uint32_t> aliased_;
  std::map<uint32_t, size_t> merged_uses_;  // By pointer.
};

std::vector<std::string> propose_widening(const RewriteInput& input) {
  find_neighbours(input);
  return {""};
}

Rewritten widen(const RewriteInput& input, const std::string& /*value*/) {
  const std::vector<Neighbours> groups = find_neighbours(input);
  Widener widener(input);
  widener.out.result.rewriting.keeps_accesses = false;
  size_t accesses = 0;
  std::set<std::string> bindings;
  for (const Neighbours& all : groups) {
    widener.merge(all);
    accesses += all.size();
    const auto number = [&](uint32_t kind) {
      return input.analysis.module.decoration(all[0].array.variable, kind).value_or(0);
    };
    bindings.insert(input.analysis.shader.describe_binding(number(spv::DecorationDescriptorSet),
                                                           number(spv::DecorationBinding)));
  }
  widener.remove_unused_chains();
  return widener.out.finish_rewrite(
      strf("merges {} loads and stores into {} of vectors", accesses, groups.size()),
      strf("declare {} as an array of vectors too",
           join({bindings.begin(), bindings.end()}, " and ")));
}

}  // namespace

RewriteKind widen_rewrite() { return {"widen", "", RewriteKind::kMemory, propose_widening, widen}; }

}  // namespace vkr
