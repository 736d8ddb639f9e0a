#include "replay/instrument/address_guard.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/spirv/addresses.h"
#include "replay/spirv/builder.h"

namespace vkr {
namespace {

// Passes every device address through a checking function before it is used. The added code holds
// addresses as uvec2, because the device may lack 64-bit integers.
class Rewriter {
 public:
  Rewriter(const Shader& shader, const AddressGuard& guard)
      : module_(shader.spirv, shader.label),
        types_(module_, shader.state.specialization),
        b_(module_),
        guard_(guard),
        uint_(b_.uint_type()),
        bool_(b_.bool_type()),
        wide_(b_.uvec_type(2)) {}

  Words rewrite() {
    const bool shadows = std::ranges::any_of(guard_.windows, &AddressGuard::Window::shadow);
    const uint32_t locate = make_locate(&AddressGuard::Window::address);
    const uint32_t locate_shadow = shadows ? make_locate(&AddressGuard::Window::shadow) : 0;
    const std::vector<spirv::Instruction>& all = module_.instructions();
    for (size_t place = 0; place < all.size(); ++place) {
      const spirv::Instruction& original = all[place];
      Words changed;
      for (const spirv::MemoryOperand& operand : spirv::memory_operands(original)) {
        if (!spirv::is_address(module_, original[operand.word])) continue;
        if (changed.empty()) changed = original.copy();
        changed[operand.word] = located(locate, original[operand.word]);
      }
      if (changed.empty()) continue;
      b_.insert_before(place, b_.take_code());
      b_.replace(place, changed);
      const spirv::MemoryOperand first = spirv::memory_operands(original)[0];
      if (!shadows || !first.written || !spirv::is_address(module_, original[first.word])) continue;
      changed[first.word] = located(locate_shadow, original[first.word]);
      if (spirv::is_atomic_update(original.op()))
        b_.statement(spv::OpStore, {changed[first.word], original[2], spv::MemoryAccessAlignedMask,
                                    size_behind(original[first.word])});
      else
        b_.statement(original.op(), {changed.begin() + 1, changed.end()});
      b_.insert_after(place, b_.take_code());
    }
    return b_.finish();
  }

 private:
  uint32_t type_of(uint32_t id) const { return module_.definition(id).result_type(); }

  uint32_t size_behind(uint32_t pointer) const {
    const uint64_t size_bytes = types_.size_bytes(module_.definition(type_of(pointer))[3]);
    if (size_bytes > AddressGuard::kReportBytes - AddressGuard::kSpareOffset)
      throw Error::could_not(
          "{} accesses {} at once through a device address, which is too much to check",
          module_.source(), size_text(size_bytes));
    return size_bytes;
  }

  uint32_t located(uint32_t function, uint32_t pointer) {
    const uint32_t address = b_.value(spv::OpBitcast, wide_, {pointer});
    const uint32_t moved = b_.value(spv::OpFunctionCall, wide_,
                                    {function, address, b_.constant(size_behind(pointer))});
    return b_.value(spv::OpBitcast, type_of(pointer), {moved});
  }

  uint32_t half(uint32_t wide, uint32_t index) {
    return b_.value(spv::OpCompositeExtract, uint_, {wide, index});
  }

  uint32_t carry_if(uint32_t condition) {
    return b_.value(spv::OpSelect, uint_, {condition, b_.constant(1), b_.constant(0)});
  }

  uint32_t add(uint32_t a, uint32_t b) {
    const uint32_t sum = b_.value(spv::OpIAdd, wide_, {a, b});
    const uint32_t carry = carry_if(b_.value(spv::OpULessThan, bool_, {half(sum, 0), half(a, 0)}));
    return b_.value(spv::OpIAdd, wide_,
                    {sum, b_.value(spv::OpCompositeConstruct, wide_, {b_.constant(0), carry})});
  }

  uint32_t at_most(uint32_t value, uint64_t limit) {
    const uint32_t low_fits =
        b_.value(spv::OpULessThanEqual, bool_, {half(value, 0), b_.constant(limit & UINT32_MAX)});
    const uint32_t bound =
        b_.value(spv::OpIAdd, uint_, {b_.constant(limit >> 32), carry_if(low_fits)});
    return b_.value(spv::OpULessThan, bool_, {half(value, 1), bound});
  }

  void report(uint64_t offset, uint32_t word) {
    const uint32_t pointer =
        b_.value(spv::OpBitcast, b_.pointer_type(spv::StorageClassPhysicalStorageBuffer, uint_),
                 {b_.wide_constant(guard_.report + offset)});
    b_.statement(spv::OpStore, {pointer, word, spv::MemoryAccessAlignedMask, 4});
  }

  // Adds a function that takes an address and a size, and returns the address to use. For an access
  // inside a window, that is the same offset from the window's `target`. For any other access it is
  // spare memory, and an access outside every window is reported.
  uint32_t make_locate(uint64_t AddressGuard::Window::*target) {
    return b_.function(wide_, {wide_, uint_}, [&](const Words& given) {
      const uint32_t size = b_.value(spv::OpCompositeConstruct, wide_, {given[1], b_.constant(0)});
      uint32_t result = b_.wide_constant(guard_.report + AddressGuard::kSpareOffset);
      uint32_t found = b_.value(spv::OpINotEqual, bool_, {b_.constant(0), b_.constant(0)});
      for (const AddressGuard::Window& window : guard_.windows) {
        const uint32_t offset = add(given[0], b_.wide_constant(-window.address));
        const uint32_t inside = b_.value(
            spv::OpLogicalAnd, bool_,
            {at_most(offset, window.size_bytes), at_most(add(offset, size), window.size_bytes)});
        found = b_.value(spv::OpLogicalOr, bool_, {found, inside});
        if (window.*target == 0) continue;
        const uint32_t both = b_.value(spv::OpCompositeConstruct,
                                       b_.type(spv::OpTypeVector, {bool_, 2}), {inside, inside});
        result = b_.value(spv::OpSelect, wide_,
                          {both, add(offset, b_.wide_constant(window.*target)), result});
      }
      b_.when(b_.value(spv::OpLogicalNot, bool_, {found}), [&] {
        report(0, b_.constant(1));
        report(8, half(given[0], 0));
        report(12, half(given[0], 1));
      });
      return result;
    });
  }

  spirv::Module module_;
  spirv::Types types_;
  spirv::Builder b_;
  const AddressGuard& guard_;
  uint32_t uint_;
  uint32_t bool_;
  uint32_t wide_;
};

}  // namespace

Shader guard_addresses(const Shader& shader, const AddressGuard& guard) {
  Shader guarded = shader;
  guarded.spirv = Rewriter(shader, guard).rewrite();
  return guarded;
}

}  // namespace vkr
