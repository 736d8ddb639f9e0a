// Describes a fault that starts at one instruction, its origin, and that matters only if the value
// then reaches a certain use. An example is a NaN that reaches the output.
//
// To follow such a value, the instrumented shader keeps a mark for each scalar: a word that holds
// the number of the origin, or 0. Where code is emitted, the id 0 stands for a mark that is known
// to be 0.
#pragma once

#include "replay/check/sanitize/shadow/operation.h"
#include "replay/instrument/rules.h"
#include "replay/instrument/value_scalars.h"

namespace vkr {

// A mark without this bit comes from an origin that common idioms make harmless, such as the exp()
// of a sigmoid. Where marks meet, the larger is kept.
constexpr uint32_t kSevereMark = 1U << 30;

// Shared memory and cooperative matrices have no marks. A marked value that enters them is recorded
// as having entered a pool. A value that leaves them and looks faulty gets the pool as its origin.
enum PoolOrigin : uint32_t {
  kFloatPool = 1,
  kIntegerPool,
  // Added to a pool's number, it stands for only those of the pool's origins that are severe.
  kSevereOfPool = 2,
  kFirstOrigin = 5
};

// An instruction that a marked value must not reach.
struct HarmfulUse {
  size_t place = 0;
  Words values;
  std::string text;     // Such as "the store to y[]".
  std::string subject;  // The same without the shader's own names.
};

class OriginRules {
 public:
  OriginRules(Instrumenter& instrumenter, const Analysis& analysis)
      : tests(instrumenter, analysis), code_(instrumenter), analysis_(analysis) {}
  OriginRules(const OriginRules&) = delete;
  OriginRules& operator=(const OriginRules&) = delete;
  virtual ~OriginRules() = default;

  // Whether the fault can start at this instruction.
  virtual bool is_origin(const Operation& operation) const = 0;
  virtual bool is_severe(const Operation&) const { return true; }
  // Whether the result can ever inherit a mark from the operands.
  virtual bool passes_marks(const Operation& operation) const = 0;
  virtual std::vector<HarmfulUse> harmful_uses() const = 0;
  // Gives the kind, the message and the subject.
  virtual Finding describe(const Operation& origin, const HarmfulUse& use) const = 0;

  // The functions below emit code that runs after the instruction, and return an id.
  // Whether the fault starts at this scalar of the result.
  virtual uint32_t emit_starts(const Operation& origin, uint32_t position) = 0;
  // The mark that this scalar of the result inherits. `marks` has one for each operand.
  virtual uint32_t emit_inherited(const Operation& operation, uint32_t position, Words marks) = 0;
  // Whether a scalar that leaves a pool looks faulty. It returns 0 if that cannot be told.
  virtual uint32_t emit_looks_faulty(uint32_t value, uint32_t position) = 0;

  ScalarTests tests;

 protected:
  uint32_t keep_if(uint32_t condition, uint32_t mark) {
    return mark == 0 ? 0 : code_.select(condition, mark, code_.constant(0));
  }
  uint32_t is_severe_mark(uint32_t mark) {
    return code_.bool_op(spv::OpUGreaterThanEqual, {mark, code_.constant(kSevereMark)});
  }
  uint32_t largest_mark(const Words& marks) {
    uint32_t largest = 0;
    for (const uint32_t mark : marks) largest = tests.larger(largest, mark);
    return largest;
  }
  // Keeps the marks of only those operands that equal the result, by the comparison `equal`.
  void keep_picked(const Operation& operation, uint32_t position, spv::Op equal, Words& marks) {
    for (size_t i = 0; i < marks.size(); ++i)
      if (marks[i] != 0)
        marks[i] = keep_if(code_.bool_op(equal, {tests.scalar(operation.result, position),
                                                 tests.scalar(operation.operands[i], position)}),
                           marks[i]);
  }

  Instrumenter& code_;
  const Analysis& analysis_;
};

}  // namespace vkr
