// Instruments a shader to record which descriptors it uses. An index for which the capture has no
// descriptor is replaced by that of a spare element, so that the run is safe.
#pragma once

#include "common/format/descriptor_list.h"
#include "replay/instrument/instrumenter.h"

namespace vkr {

// The array elements that have a view in the capture, for each binding that has any.
DescriptorList held_descriptors(const Capture& capture);

class DescriptorMarks {
 public:
  // An element for which the capture has no descriptor. It must get a harmless one of this type.
  struct Spare {
    uint32_t set = 0;
    uint32_t binding = 0;
    uint32_t element = 0;
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  };

  // Only the bindings in `held` are instrumented. It gives the elements that each has.
  DescriptorMarks(const Analysis& analysis, const Capture& capture, const DescriptorList& held);

  InstrumentedShader instrument();
  // These are known after instrument().
  const std::vector<Spare>& spares() const { return spares_; }
  // Returns the elements that were used. If the shader passes a whole array on, any of its elements
  // may have been used, so all are returned that the application had.
  DescriptorList read(const Words& report) const;

 private:
  // A binding's part of the report buffer. It has a word for each element, and one more for all
  // indices past the end.
  struct Table {
    RangeSet held;
    uint32_t count = 0;
    uint32_t start = 0;
    bool is_untracked = false;
  };
  struct Variable {
    Table* table = nullptr;
    bool is_array = false;
    uint32_t spare = 0;
  };
  // A pointer, an image or a sampler that comes from descriptors.
  struct Derived {
    // The ids of the descriptors' indices in the report buffer.
    Words words;
    // The instruction that gives the value, or 0 for a variable.
    size_t place = 0;
  };

  void add_table(Instrumenter& instrumenter, const spirv::Resource& resource, Table& table);
  void pick_element(Instrumenter& instrumenter, size_t place, const Variable& array);
  // Returns false if the instruction does more than to derive one value from others.
  bool derive(Instrumenter& instrumenter, size_t place);
  void mark_operands(Instrumenter& instrumenter, size_t place, uint32_t mark);

  const Analysis& analysis_;
  const Capture& capture_;
  std::map<std::pair<uint32_t, uint32_t>, Table> tables_;
  std::map<uint32_t, Variable> variables_;
  std::map<uint32_t, Derived> derived_;
  // The place of each NonUniform decoration, by the id that it decorates.
  std::map<uint32_t, size_t> non_uniform_;
  std::vector<Spare> spares_;
};

}  // namespace vkr
