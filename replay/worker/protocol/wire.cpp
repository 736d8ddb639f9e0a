#include "replay/worker/protocol/wire.h"

#include "common/base/error.h"

namespace vkr::process {

void Wire::carry_bytes(void* data, size_t size_bytes) {
  if (!reads_) {
    written_.append(static_cast<const char*>(data), size_bytes);
    return;
  }
  if (size_bytes > unread_.size()) throw Error::could_not("a message of the worker is cut short");
  unread_.remove_prefix(unread_.copy(static_cast<char*>(data), size_bytes));
}

size_t Wire::carry_size(size_t size) {
  carry_bytes(&size, sizeof size);
  return size;
}

void Wire::carry(std::string& text) {
  text.resize(carry_size(text.size()));
  carry_bytes(text.data(), text.size());
}

void Wire::carry(Path& path) {
  std::string text = path.string();
  carry(text);
  if (reads_) path = text;
}

void Wire::carry(RangeSet& ranges) {
  std::vector<Range> list = ranges.ranges();
  carry(list);
  if (!reads_) return;
  ranges = {};
  for (const Range& range : list) ranges.add(range);
}

// These three have a base class, so their members must be listed. The counts keep the lists whole.

void Wire::carry(Step& step) {
  static_assert(member_count<Step>() == 5);
  (*this)(static_cast<Dispatch&>(step), step.code, step.commands, step.reads, step.outputs);
}

void Wire::carry(Capture& capture) {
  static_assert(member_count<Capture>() == 20);
  (*this)(static_cast<Dispatch&>(capture), capture.trimmed, capture.outputs_hashed,
          capture.lost_device, capture.ran, capture.created, capture.in_application,
          capture.cache_history, capture.application, capture.device, capture.queue,
          capture.regions, capture.steps, capture.selected_step, capture.steps_are_context,
          capture.position, capture.replaced, capture.scratch, capture.notes, capture.foreign_keys);
}

void Wire::carry(Pass& pass) {
  static_assert(member_count<Pass>() == 2);
  (*this)(static_cast<PassCapture&>(pass), pass.shader);
}

// These two are here so that their many member types are compiled only once.

void Wire::carry(Shader& shader) { visit_members(shader, *this); }

void Wire::carry(Expression& expression) { expression.visit_members(*this); }

void Wire::carry(CaptureFolder& folder) { folder.visit_members(*this); }

}  // namespace vkr::process
