#include "replay/worker/protocol/wire.h"

namespace vkr {

// These three have a base class, so their members must be listed. The counts keep the lists whole.

void carry_on(Wire& wire, Step& step) {
  static_assert(member_count<Step>() == 5);
  wire(static_cast<Dispatch&>(step), step.code, step.commands, step.reads, step.outputs);
}

void carry_on(Wire& wire, Capture& capture) {
  static_assert(member_count<Capture>() == 20);
  wire(static_cast<Dispatch&>(capture), capture.trimmed, capture.outputs_hashed,
       capture.lost_device, capture.ran, capture.created, capture.in_application,
       capture.cache_history, capture.application, capture.device, capture.queue, capture.regions,
       capture.steps, capture.selected_step, capture.steps_are_context, capture.position,
       capture.replaced, capture.scratch, capture.notes, capture.foreign_keys);
}

void carry_on(Wire& wire, Pass& pass) {
  static_assert(member_count<Pass>() == 2);
  wire(static_cast<PassCapture&>(pass), pass.shader);
}

// These two are here so that their many member types are compiled only once.

void carry_on(Wire& wire, Shader& shader) { visit_members(shader, wire); }

void carry_on(Wire& wire, Expression& expression) { expression.visit_members(wire); }

void carry_on(Wire& wire, CaptureFolder& folder) { folder.visit_members(wire); }

}  // namespace vkr
