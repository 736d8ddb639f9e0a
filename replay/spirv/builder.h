// Adds types, constants, instructions and functions to a SPIR-V module, for instrumentation.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "replay/spirv/editor.h"

namespace vkr::spirv {

class Builder : public Editor {
 public:
  explicit Builder(const Module& module);

  // Returns the id of a type, and declares it if needed. Where SPIR-V forbids a duplicate
  // declaration, the module's existing one is used.
  uint32_t type(uint32_t op, const Words& operands = {});
  uint32_t bool_type() { return type(spv::OpTypeBool); }
  uint32_t uint_type() { return type(spv::OpTypeInt, {32, 0}); }
  uint32_t uvec_type(uint32_t size) { return type(spv::OpTypeVector, {uint_type(), size}); }
  uint32_t pointer_type(uint32_t storage, uint32_t to) {
    return type(spv::OpTypePointer, {storage, to});
  }
  uint32_t constant(uint32_t value);
  uint32_t constant_of(uint32_t of_type, const Words& literal) {
    return declare(spv::OpConstant, of_type, literal);
  }
  uint32_t null_constant(uint32_t of_type) { return declare(spv::OpConstantNull, of_type, {}); }
  uint32_t bool_constant(bool truth) {
    return declare(truth ? spv::OpConstantTrue : spv::OpConstantFalse, bool_type(), {});
  }
  // Returns a 64-bit constant as a uvec2, with the low word first.
  uint32_t wide_constant(uint64_t value);

  // value() and statement() append an instruction to the pending code, which take_code() hands
  // over. value() is for instructions that have a result, and returns the result's new id.
  uint32_t value(uint32_t op, uint32_t type, const Words& operands);
  void statement(uint32_t op, const Words& operands);
  Words take_code() { return std::exchange(code_, {}); }

  // Adds a function and returns its id. `body` receives the ids of the parameters and emits the
  // code. It returns the id of the function's result, or 0 if there is none.
  uint32_t function(uint32_t result_type, const Words& parameter_types,
                    const std::function<uint32_t(const Words&)>& body);
  // Emits a selection that runs the code that `then` emits only if `condition` is true.
  void if_then(uint32_t condition, const std::function<void()>& then,
               const std::function<void()>& otherwise = {});

 protected:
  void add_global(const Words& words) { insert_before(first_function_, words); }

 private:
  uint32_t declare(uint32_t op, uint32_t result_type, const Words& operands);

  size_t end_;
  size_t first_function_;
  // The ids of types and constants. The key is the opcode, the result type and the operands.
  std::map<Words, uint32_t> declared_;
  Words code_;
};

}  // namespace vkr::spirv
