// Adds declarations and code to a module, for instrumenting it.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "replay/spirv/editor.h"

namespace vkr::spirv {

class Builder : public Editor {
 public:
  explicit Builder(const Module& module);

  // The module's own, where SPIR-V allows only one of its kind.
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
  // A uvec2.
  uint32_t wide_constant(uint64_t value);

  // Code collects until it is taken. value() makes the result's id, and returns it.
  uint32_t value(uint32_t op, uint32_t type, const Words& operands);
  void statement(uint32_t op, const Words& operands);
  Words take_code() { return std::exchange(code_, {}); }

  // `body` is given the parameters, and returns the result, or 0 for none.
  uint32_t function(uint32_t result_type, const Words& parameter_types,
                    const std::function<uint32_t(const Words&)>& body);
  void when(uint32_t condition, const std::function<void()>& then);

 protected:
  void add_global(const Words& words) { insert_before(first_function_, words); }

 private:
  uint32_t declare(uint32_t op, uint32_t result_type, const Words& operands);

  size_t end_;
  size_t first_function_;
  std::map<Words, uint32_t> declared_;
  Words code_;
};

}  // namespace vkr::spirv
