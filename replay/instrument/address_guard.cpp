#include "replay/instrument/address_guard.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/spirv/addresses.h"
#include "replay/spirv/builder.h"

namespace vkr {
namespace {

// Passes every device address through a checking function before it is used. The added code holds
// addresses as uvec2, because the device may lack 64-bit integers.
class AddressRewriter {
 public:
  AddressRewriter(const Shader& shader, const AddressGuard& guard)
      : module_(shader.spirv, shader.label),
        types_(module_, shader.state.specialization),
        builder_(module_),
        guard_(guard),
        uint_(builder_.uint_type()),
        bool_(builder_.bool_type()),
        uvec2_(builder_.uvec_type(2)) {}

  Words rewrite() {
    const bool shadows = std::ranges::any_of(guard_.windows, &AddressGuard::Window::shadow);
    const uint32_t redirect = make_redirect_function(&AddressGuard::Window::address);
    const uint32_t redirect_to_shadow =
        shadows ? make_redirect_function(&AddressGuard::Window::shadow) : 0;
    const std::vector<spirv::Instruction>& all = module_.instructions();
    for (size_t place = 0; place < all.size(); ++place) {
      const spirv::Instruction& original = all[place];
      Words changed;
      for (const spirv::MemoryOperand& operand : spirv::memory_operands(original)) {
        if (!spirv::is_address(module_, original[operand.word])) continue;
        if (changed.empty()) changed = original.copy();
        changed[operand.word] = emit_redirected(redirect, original[operand.word]);
      }
      if (changed.empty()) continue;
      builder_.insert_before(place, builder_.take_code());
      builder_.replace(place, changed);
      const spirv::MemoryOperand first = spirv::memory_operands(original)[0];
      if (!shadows || !first.written || !spirv::is_address(module_, original[first.word])) continue;
      changed[first.word] = emit_redirected(redirect_to_shadow, original[first.word]);
      if (spirv::is_atomic_update(original.op()))
        builder_.statement(spv::OpStore,
                           {changed[first.word], original[2], spv::MemoryAccessAlignedMask,
                            pointee_bytes(original[first.word])});
      else
        builder_.statement(original.op(), {changed.begin() + 1, changed.end()});
      builder_.insert_after(place, builder_.take_code());
    }
    return builder_.finish();
  }

 private:
  uint32_t pointee_bytes(uint32_t pointer) const {
    const uint64_t size_bytes = types_.size_bytes(module_.pointee_of(pointer));
    if (size_bytes > AddressGuard::kReportBytes - AddressGuard::kSpareOffset)
      throw Error::could_not(
          "{} accesses {} at once through a device address, which is too much to check",
          module_.source(), size_text(size_bytes));
    return size_bytes;
  }

  uint32_t emit_redirected(uint32_t function, uint32_t pointer) {
    const uint32_t address = builder_.value(spv::OpBitcast, uvec2_, {pointer});
    const uint32_t moved =
        builder_.value(spv::OpFunctionCall, uvec2_,
                       {function, address, builder_.constant(pointee_bytes(pointer))});
    return builder_.value(spv::OpBitcast, module_.type_of(pointer), {moved});
  }

  uint32_t half(uint32_t wide, uint32_t index) {
    return builder_.value(spv::OpCompositeExtract, uint_, {wide, index});
  }

  uint32_t carry_if(uint32_t condition) {
    return builder_.value(spv::OpSelect, uint_,
                          {condition, builder_.constant(1), builder_.constant(0)});
  }

  uint32_t add(uint32_t a, uint32_t b) {
    const uint32_t sum = builder_.value(spv::OpIAdd, uvec2_, {a, b});
    const uint32_t carry =
        carry_if(builder_.value(spv::OpULessThan, bool_, {half(sum, 0), half(a, 0)}));
    return builder_.value(
        spv::OpIAdd, uvec2_,
        {sum, builder_.value(spv::OpCompositeConstruct, uvec2_, {builder_.constant(0), carry})});
  }

  uint32_t at_most(uint32_t value, uint64_t limit) {
    const uint32_t low_fits = builder_.value(
        spv::OpULessThanEqual, bool_, {half(value, 0), builder_.constant(limit & UINT32_MAX)});
    const uint32_t bound =
        builder_.value(spv::OpIAdd, uint_, {builder_.constant(limit >> 32), carry_if(low_fits)});
    return builder_.value(spv::OpULessThan, bool_, {half(value, 1), bound});
  }

  void report(uint64_t offset, uint32_t word) {
    const uint32_t pointer = builder_.value(
        spv::OpBitcast, builder_.pointer_type(spv::StorageClassPhysicalStorageBuffer, uint_),
        {builder_.wide_constant(guard_.report + offset)});
    builder_.statement(spv::OpStore, {pointer, word, spv::MemoryAccessAlignedMask, 4});
  }

  // Adds a function that takes an address and a size, and returns the address to use. For an access
  // inside a window, that is the same offset from the window's `target`. For any other access it is
  // spare memory, and an access outside every window is reported.
  uint32_t make_redirect_function(uint64_t AddressGuard::Window::*target) {
    return builder_.function(uvec2_, {uvec2_, uint_}, [&](const Words& parameters) {
      const uint32_t size =
          builder_.value(spv::OpCompositeConstruct, uvec2_, {parameters[1], builder_.constant(0)});
      uint32_t result = builder_.wide_constant(guard_.report + AddressGuard::kSpareOffset);
      uint32_t found =
          builder_.value(spv::OpINotEqual, bool_, {builder_.constant(0), builder_.constant(0)});
      for (const AddressGuard::Window& window : guard_.windows) {
        const uint32_t offset = add(parameters[0], builder_.wide_constant(-window.address));
        const uint32_t inside = builder_.value(
            spv::OpLogicalAnd, bool_,
            {at_most(offset, window.size_bytes), at_most(add(offset, size), window.size_bytes)});
        found = builder_.value(spv::OpLogicalOr, bool_, {found, inside});
        if (window.*target == 0) continue;
        const uint32_t both =
            builder_.value(spv::OpCompositeConstruct, builder_.type(spv::OpTypeVector, {bool_, 2}),
                           {inside, inside});
        result =
            builder_.value(spv::OpSelect, uvec2_,
                           {both, add(offset, builder_.wide_constant(window.*target)), result});
      }
      builder_.if_then(builder_.value(spv::OpLogicalNot, bool_, {found}), [&] {
        report(0, builder_.constant(1));
        report(8, half(parameters[0], 0));
        report(12, half(parameters[0], 1));
      });
      return result;
    });
  }

  spirv::Module module_;
  spirv::Types types_;
  spirv::Builder builder_;
  const AddressGuard& guard_;
  uint32_t uint_;
  uint32_t bool_;
  uint32_t uvec2_;
};

}  // namespace

Shader guard_addresses(const Shader& shader, const AddressGuard& guard) {
  Shader guarded = shader;
  guarded.spirv = AddressRewriter(shader, guard).rewrite();
  guarded.has_address_guard = true;
  return guarded;
}

}  // namespace vkr
