#include "replay/gpu/matrix_fit.h"

#include <algorithm>
#include <bit>

#include "common/base/text.h"
#include "common/spirv/types.h"

namespace vkr::gpu {
namespace {

// One of the device's multiplications. SPIR-V's Scope and VkScopeKHR have the same values.
struct Multiplication {
  uint32_t m, n, k;
  uint32_t a_type, b_type, c_type, result_type;
  uint32_t scope;
  bool is_flexible;  // Any multiple of each size is supported.
  uint32_t workgroup_invocations;
};

Multiplication multiplication_of(const newer::CooperativeMatrixPropertiesKHR& p) {
  return {p.MSize, p.NSize, p.KSize, p.AType, p.BType, p.CType, p.ResultType, p.scope, false, 0};
}

Multiplication multiplication_of(const newer::CooperativeMatrixFlexibleDimensionsPropertiesNV& p) {
  return {p.MGranularity, p.NGranularity, p.KGranularity, p.AType, p.BType,
          p.CType,        p.ResultType,   p.scope,        true,    p.workgroupInvocations};
}

bool is_component(uint32_t component, Scalar element) {
  // These are in the order of VkComponentTypeKHR. Newer component types are not told apart.
  constexpr Scalar kComponents[] = {Scalar::kF16, Scalar::kF32, Scalar::kF64, Scalar::kI8,
                                    Scalar::kI16, Scalar::kI32, Scalar::kI64, Scalar::kU8,
                                    Scalar::kU16, Scalar::kU32, Scalar::kU64};
  return component < std::size(kComponents)
             ? kComponents[component] == element
             : std::ranges::find(kComponents, element) == std::end(kComponents);
}

// An accumulator must have the component type `accumulator`.
bool is_operand(const Multiplication& offered, const spirv::MatrixType& type,
                uint32_t accumulator) {
  const auto has_size = [&](uint64_t size, uint32_t unit) {
    return size == unit || (offered.is_flexible && unit != 0 && size != 0 && size % unit == 0);
  };
  const auto fits = [&](uint32_t rows, uint32_t columns, uint32_t component) {
    return has_size(type.rows, rows) && has_size(type.columns, columns) &&
           is_component(component, type.element);
  };
  if (type.use == spirv::MatrixType::kA) return fits(offered.m, offered.k, offered.a_type);
  if (type.use == spirv::MatrixType::kB) return fits(offered.k, offered.n, offered.b_type);
  return fits(offered.m, offered.n, accumulator);
}

bool is_any_operand(const Multiplication& offered, const spirv::MatrixType& type) {
  return is_operand(offered, type, offered.c_type) ||
         is_operand(offered, type, offered.result_type);
}

class MatrixChecker {
 public:
  MatrixChecker(const Shader& shader, const PhysicalDevice& device)
      : shader_(shader),
        device_(device),
        module_(shader.spirv, shader.label),
        types_(module_, shader.state.specialization),
        size_(*shader.interface.workgroup_size),
        invocations_(size_[0] * size_[1] * size_[2]) {}

  std::set<std::string> check(bool has_flexible_dimensions) {
    for (const auto& one : device_.matrices) offered_.push_back(multiplication_of(one));
    for (const auto& one : device_.flexible_matrices) offered_.push_back(multiplication_of(one));
    const bool checks_sizes = has_flexible_dimensions && !device_.flexible_matrices.empty();
    for (const spirv::Instruction& instruction : module_.instructions()) {
      if (instruction.op() == spirv::kTypeCooperativeMatrix) {
        check_workgroup(types_.value(instruction[3]) == spv::ScopeWorkgroup);
        if (checks_sizes) check_type(instruction[1]);
      }
      if (instruction.op() == spirv::kCooperativeMatrixMulAdd && checks_sizes)
        check_multiplication(instruction);
    }
    return misfits_;
  }

 private:
  struct Matrix : spirv::MatrixType {
    uint64_t scope = 0;
  };

  // Returns nothing if the type is unknown or cannot be evaluated.
  std::optional<Matrix> matrix_of(uint32_t type_id) const {
    const spirv::Instruction type = module_.definition(type_id);
    const auto value = [&](size_t word) { return types_.value(type[word]); };
    if (type.op() != spirv::kTypeCooperativeMatrix || !value(3) || !value(4) || !value(5) ||
        !value(6))
      return std::nullopt;
    return Matrix{{types_.scalar(type[2]), *value(4), *value(5), *value(6)}, *value(3)};
  }

  static std::string text_of(const Matrix& matrix) {
    return strf("{}x{} {}", matrix.rows, matrix.columns, scalar_name(matrix.element));
  }

  template <typename Fits>
  void need(const Matrix& matrix, const std::string& what, Fits fits) {
    const bool is_workgroup = matrix.scope == spv::ScopeWorkgroup;
    for (const Multiplication& one : offered_)
      if (one.scope == matrix.scope && fits(one) &&
          (!is_workgroup || !one.is_flexible || one.workgroup_invocations == invocations_))
        return;
    misfits_.insert(is_workgroup ? strf("{} in a workgroup of {}", what, invocations_) : what);
  }

  // VUID-RuntimeSpirv 10165 and 10167.
  void check_type(uint32_t type) {
    const std::optional<Matrix> matrix = matrix_of(type);
    if (!matrix) return;
    const std::string what = "cooperative matrices of " + text_of(*matrix);
    const uint32_t most = device_.matrix_limits.cooperativeMatrixFlexibleDimensionsMaxDimension;
    if (std::max(matrix->rows, matrix->columns) > most)
      misfits_.insert(strf("{} (the device's limit is {} rows or columns)", what, most));
    need(*matrix, what, [&](const Multiplication& one) { return is_any_operand(one, *matrix); });
  }

  // VUID-RuntimeSpirv 10166. The result has the sizes of C, and gives M and N.
  void check_multiplication(const spirv::Instruction& instruction) {
    const std::optional<Matrix> result = matrix_of(instruction[1]);
    const std::optional<Matrix> a = matrix_of(module_.type_of(instruction[3]));
    const std::optional<Matrix> b = matrix_of(module_.type_of(instruction[4]));
    const std::optional<Matrix> c = matrix_of(module_.type_of(instruction[5]));
    if (!result || !a || !b || !c) return;
    need(*result, strf("a product of {} and {} matrices", text_of(*a), text_of(*b)),
         [&](const Multiplication& one) {
           return is_operand(one, *a, 0) && is_operand(one, *b, 0) &&
                  is_operand(one, *c, one.c_type) && is_operand(one, *result, one.result_type);
         });
  }

  // VUID-VkPipelineShaderStageCreateInfo-module 08987 and 10169, and VUID-RuntimeSpirv 10168.
  void check_workgroup(bool has_workgroup_scope) {
    const uint32_t required = shader_.state.required_subgroup_size;
    const uint32_t subgroup =
        std::max(required != 0 ? required : device_.subgroups.subgroupSize, 1U);
    if (size_[0] % subgroup != 0)
      misfits_.insert(
          strf("cooperative matrices in a workgroup whose width, {}, is not a multiple of the "
               "subgroup size, {}",
               size_[0], subgroup));
    if (!has_workgroup_scope) return;
    const auto& limits = device_.matrix_limits;
    const uint32_t most = limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize;
    if (!std::has_single_bit(invocations_) || invocations_ > most)
      misfits_.insert(
          strf("cooperative matrices across {} invocations (the device has powers of two up to {})",
               invocations_, most));
    const uint64_t reserved_bytes = limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory;
    const uint64_t limit_bytes = device_.properties.limits.maxComputeSharedMemorySize;
    if (shader_.interface.shared_bytes + reserved_bytes > limit_bytes)
      misfits_.insert(
          strf("{} bytes of shared memory (the device reserves {} of its {} for cooperative "
               "matrices)",
               shader_.interface.shared_bytes, reserved_bytes, limit_bytes));
  }

  const Shader& shader_;
  const PhysicalDevice& device_;
  spirv::Module module_;
  spirv::Types types_;
  std::array<uint64_t, 3> size_;
  uint64_t invocations_;
  std::vector<Multiplication> offered_;
  std::set<std::string> misfits_;
};

}  // namespace

bool has_fixed_size(const PhysicalDevice& device, const spirv::MatrixType& type) {
  return std::ranges::any_of(device.matrices, [&](const auto& offered) {
    return is_any_operand(multiplication_of(offered), type);
  });
}

std::set<std::string> find_matrix_misfits(const Shader& shader, const PhysicalDevice& device,
                                          bool has_flexible_dimensions) {
  if (shader.interface.matrices.empty() || !shader.interface.workgroup_size) return {};
  return MatrixChecker(shader, device).check(has_flexible_dimensions);
}

}  // namespace vkr::gpu
