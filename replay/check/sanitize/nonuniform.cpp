#include "replay/check/sanitize/nonuniform.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/spirv/pointers.h"
#include "replay/check/sanitize/shadow/invocations.h"
#include "replay/instrument/access_path.h"

namespace vkr {
namespace {

// With this capability, every access may be non-uniform.
constexpr uint32_t kDescriptorHeapCapability = 5128;

// An access through a descriptor whose index the shader promises to be uniform. If another function
// makes the access, `place` is that of the call.
struct UnmarkedAccess {
  size_t place = 0;
  uint32_t index = 0;
  uint32_t variable = 0;
  const spirv::Resource* resource = nullptr;
};

class UnmarkedAccessFinder {
 public:
  explicit UnmarkedAccessFinder(const Analysis& analysis) : analysis_(analysis) {
    for (size_t i = 0; i < analysis.reachable.size(); ++i) {
      const spirv::Block& block = analysis.flow.blocks()[i];
      if (!analysis.reachable[i] || analysis.flow.is_callback(block.function)) continue;
      for (size_t place = block.label; place < block.tail; ++place)
        for (const uint32_t id : analysis.module.used_ids(analysis.at(place)))
          users_[id].insert(place);
    }
  }

  std::vector<UnmarkedAccess> find() {
    std::vector<UnmarkedAccess> accesses;
    for (const spirv::Resource& resource : analysis_.shader.interface.resources)
      for (const spirv::Declaration& array : resource.declarations) {
        if (!array.is_array) continue;
        for (const size_t place : users_[array.variable]) {
          const spirv::Instruction& chain = analysis_.at(place);
          if (!spirv::extends_path(chain.op()) || chain.size() < 5 ||
              analysis_.types.value(chain[4]) || is_marked(chain[4]))
            continue;
          for (const size_t access : unmarked_accesses(chain[2]))
            accesses.push_back({access, chain[4], array.variable, &resource});
        }
      }
    return accesses;
  }

 private:
  bool is_marked(uint32_t id) const {
    return analysis_.module.decoration(id, spv::DecorationNonUniform).has_value();
  }

  // Whether the result stands for the same descriptor as an operand.
  bool passes_descriptor(const spirv::Instruction& one) const {
    if (one.op() != spv::OpLoad)
      return spirv::derives_pointer(one.op()) || one.op() == spv::OpSampledImage ||
             one.op() == spv::OpImage || one.op() == spv::OpImageTexelPointer;
    const uint32_t type = analysis_.module.definition(one[1]).op();
    return type >= spv::OpTypeImage && type <= spv::OpTypeSampledImage;
  }

  static bool is_query(uint32_t op) {
    return op == spv::OpArrayLength ||
           (op >= spv::OpImageQueryFormat && op <= spv::OpImageQuerySamples);
  }

  // Vulkan asks for the decoration on the access's own operand. Compilers put it on different ids
  // between the index and that operand, so any of those counts.
  std::set<size_t> unmarked_accesses(uint32_t descriptor) {
    std::set<size_t> places;
    if (is_marked(descriptor)) return places;
    for (const size_t place : users_[descriptor]) {
      const spirv::Instruction& user = analysis_.at(place);
      if (passes_descriptor(user))
        places.merge(unmarked_accesses(user[2]));
      else if (user.op() == spv::OpFunctionCall ? callee_accesses(user, descriptor)
                                                : !is_query(user.op()) && user.op() != spv::OpPhi)
        places.insert(place);
    }
    return places;
  }

  bool callee_accesses(const spirv::Instruction& call, uint32_t descriptor) {
    const Words& parameters = analysis_.module.parameters(call[3]);
    for (size_t i = 0; i < parameters.size(); ++i)
      if (call[4 + i] == descriptor && !unmarked_accesses(parameters[i]).empty()) return true;
    return false;
  }

  const Analysis& analysis_;
  std::map<uint32_t, std::set<size_t>> users_;
};

// Each access has two words in the report buffer.
enum UnevenWord : uint32_t { kUnevenCount, kUnevenInvocation };
// The count is clamped to this, so that it never wraps to 0.
constexpr uint32_t kMaxUnevenCount = 1U << 30;

}  // namespace

CheckOutcome check_descriptor_indices(CheckContext& context) {
  const Analysis& analysis = context.analysis;
  if (std::ranges::count(analysis.shader.interface.capabilities, kDescriptorHeapCapability) > 0)
    return {};
  const std::vector<UnmarkedAccess> accesses = UnmarkedAccessFinder(analysis).find();
  if (accesses.empty()) return {};

  Instrumenter code(analysis);
  code.require(spv::CapabilityGroupNonUniformVote);
  const shadow::InvocationNumbers invocations(analysis.shader);
  const uint32_t record =
      code.procedure({code.bool_type(), code.uint_type()}, [&](const Words& in) {
        code.if_then(code.bool_op(spv::OpLogicalNot, {in[0]}), [&] {
          code.atomic(spv::OpAtomicIAdd, in[1], code.constant(1));
          code.atomic(spv::OpAtomicUMin, in[1], code.constant(kMaxUnevenCount));
          code.atomic(spv::OpAtomicUMin, code.plus(in[1], kUnevenInvocation),
                      invocations.emit_own(code));
        });
      });
  Words words;
  for (const UnmarkedAccess& access : accesses) {
    words.push_back(code.reserve({0, UINT32_MAX}));
    const uint32_t is_uniform =
        code.bool_op(spv::OpGroupNonUniformAllEqual,
                     {code.constant(spv::ScopeSubgroup), emit_index(code, analysis, access.index)});
    code.call(record, {is_uniform, code.constant(words.back())});
    code.insert_before(access.place, code.take_code());
  }
  store_zeros_as_output(code, analysis, context.capture());
  const Words report =
      InstrumentedRun(context.replayer, code.finish_shader(context.compiler)).run();

  CheckOutcome outcome{.places = accesses.size()};
  for (size_t i = 0; i < accesses.size(); ++i) {
    if (report[words[i] + kUnevenCount] == 0) continue;
    const UnmarkedAccess& access = accesses[i];
    const std::string binding = binding_text(access.resource->set, access.resource->binding);
    const std::string name = analysis.module.name(access.variable);
    outcome.findings.push_back(
        {.kind = FindingKind::kNonuniform,
         .message = strf("the index into the descriptor array {} differs within a subgroup, and is "
                         "not marked with nonuniformEXT() or NonUniformResourceIndex()",
                         name.empty() ? "at " + binding : name),
         .where = analysis.flow.line_at(access.place),
         .place = access.place,
         .invocation = invocations.id_of(report[words[i] + kUnevenInvocation]),
         .count = report[words[i] + kUnevenCount],
         .subject = binding});
  }
  return outcome;
}

}  // namespace vkr
