#include "replay/instrument/rules.h"

#include <algorithm>

#include "common/base/text.h"
#include "replay/instrument/access_path.h"
#include "replay/spirv/limits.h"

namespace vkr {
namespace {

// Finds members and array elements that overlap. A compiler computes a block's offsets from the
// default values of the specialization constants. If an array's length is an expression of them,
// glslang even leaves room for only one element.
void check_layouts(const Analysis& analysis, std::vector<Finding>& findings) {
  const spirv::Module& module = analysis.module;

  const auto check = [&](const std::string& name, uint32_t part, uint64_t room_bytes) {
    const uint64_t size_bytes = analysis.types.size_bytes(part);
    if (size_bytes > room_bytes)
      findings.push_back(
          {FindingKind::kLayout,
           strf("{} has {} bytes with these specialization constants, but the compiler laid it out "
                "without their values and left it only {} bytes, so it overlaps what follows",
                name, size_bytes, room_bytes)});
  };
  const auto name_of = [&](uint32_t type) {
    return module.name(type).empty() ? strf("%{}", type) : module.name(type);
  };
  for (const spirv::Instruction& type : module.instructions()) {
    if (type.op() == spv::OpTypeArray || type.op() == spv::OpTypeRuntimeArray)
      if (const auto stride = module.decoration(type[1], spv::DecorationArrayStride))
        check("an array's element " + name_of(type[2]), type[2], *stride);
    if (type.op() != spv::OpTypeStruct) continue;
    // The members' indices, by offset.
    std::map<uint32_t, uint32_t> members;
    for (uint32_t member = 0; member + 2 < type.size(); ++member)
      if (const auto offset = module.decoration(type[1], spv::DecorationOffset, member))
        members[*offset] = member;
    for (const auto& [offset, member] : members)
      if (const auto next = members.upper_bound(offset); next != members.end()) {
        const std::string name = module.name(type[1], member);
        check(strf("{}.{}", name_of(type[1]), name.empty() ? strf("{}", member) : name),
              type[2 + member], next->first - offset);
      }
  }
}

void check_strides(const Analysis& analysis, std::vector<Finding>& findings) {
  for (const AccessPath& path : find_accesses(analysis)) {
    const auto stride = path.matrix ? analysis.types.value(path.matrix->stride) : std::nullopt;
    if (!stride || *stride * path.matrix->unit_bytes % path.matrix->alignment_bytes() == 0)
      continue;
    findings.push_back({FindingKind::kAlignment,
                        strf("a cooperative-matrix {} {} has a stride of {} bytes, and Vulkan "
                             "requires a multiple of {}",
                             path.written ? "store to" : "load from", path.name,
                             *stride * path.matrix->unit_bytes, path.matrix->alignment_bytes()),
                        analysis.flow.line_at(path.place), path.place});
  }
}

}  // namespace

std::vector<Finding> find_broken_rules(const Analysis& analysis) {
  std::vector<Finding> findings;
  for (const std::string& limit : spirv::broken_limits(analysis.module))
    findings.push_back({FindingKind::kLimit, limit});
  check_layouts(analysis, findings);
  const std::vector<spirv::MatrixType>& matrices = analysis.shader.interface.matrices;
  if (!matrices.empty()) check_strides(analysis, findings);
  return findings;
}

}  // namespace vkr
