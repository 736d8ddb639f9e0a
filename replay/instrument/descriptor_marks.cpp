#include "replay/instrument/descriptor_marks.h"

#include <algorithm>

#include "replay/instrument/access_path.h"

namespace vkr {
namespace {

// The bits of an element's word in the report buffer.
constexpr uint32_t kDescriptorHeld = 1;
constexpr uint32_t kDescriptorUsed = 2;

}  // namespace

DescriptorList held_descriptors(const Capture& capture) {
  DescriptorList held;
  const std::vector<View>& views = capture.views;
  for (size_t first = 0, end = 1; first < views.size(); first = end++) {
    const View& view = views[first];
    while (end < views.size() && views[end].set == view.set && views[end].binding == view.binding &&
           views[end].element == view.element + (end - first))
      ++end;
    held[{view.set, view.binding}].add({view.element, view.element + (end - first)});
  }
  return held;
}

DescriptorMarks::DescriptorMarks(const Analysis& analysis, const Capture& capture,
                                 const DescriptorList& held)
    : analysis_(analysis), capture_(capture) {
  for (const auto& [place, elements] : held) tables_[place].held = elements;
  const std::vector<spirv::Instruction>& all = analysis.module.instructions();
  for (size_t place = 0; place < all.size(); ++place)
    if (all[place].op() == spv::OpDecorate && all[place][2] == spv::DecorationNonUniform)
      non_uniform_[all[place][1]] = place;
}

void DescriptorMarks::add_table(Instrumenter& instrumenter, const spirv::Resource& resource,
                                Table& table) {
  const LayoutBinding& declared = *capture_.set_layouts[resource.set].find(resource.binding);
  table.count = std::min(declared.count, kMaxDescriptors);
  Words words(table.count + 1);
  for (const Range& range : table.held)
    std::fill(words.data() + range.begin, words.data() + range.end, kDescriptorHeld);
  table.start = instrumenter.reserve(words);

  RangeSet free = RangeSet({0, resource.count > 0 ? resource.count : kMaxDescriptors}) - table.held;
  std::map<VkDescriptorType, uint32_t> spare_of;
  // A variable that is not an array cannot be redirected, so it has the first claim to element 0.
  std::vector<spirv::Declaration> declarations = resource.declarations;
  std::ranges::stable_sort(declarations, {}, &spirv::Declaration::is_array);
  for (const spirv::Declaration& declaration : declarations) {
    if (!declaration.access.used) continue;
    const VkDescriptorType type =
        declared.type == VK_DESCRIPTOR_TYPE_MUTABLE_EXT ? declaration.type : declared.type;
    if (!spare_of.contains(type) && !free.empty()) {
      const uint32_t element = spare_of[type] = free.begin()->begin;
      spares_.push_back({resource.set, resource.binding, element, type});
      free = free - RangeSet({element, element + 1});
    }
    variables_[declaration.variable] = {&table, declaration.is_array, spare_of[type]};
    if (!declaration.is_array)
      derived_[declaration.variable] = {{instrumenter.constant(table.start)}};
  }
}

// Handles an access chain whose first index chooses an element of a descriptor array.
void DescriptorMarks::pick_element(Instrumenter& instrumenter, size_t place,
                                   const Variable& array) {
  const Table& table = *array.table;
  Words chain = analysis_.at(place).copy();
  uint32_t word = 0;
  // A constant index stays constant, because the device may allow no other.
  if (const std::optional<uint64_t> constant = analysis_.types.value(chain[4])) {
    word = instrumenter.constant(table.start + std::min<uint64_t>(*constant, table.count));
    if (!table.held.contains(*constant)) chain[4] = instrumenter.constant(array.spare);
  } else {
    const uint32_t index = emit_index(instrumenter, analysis_, chain[4]);
    word = instrumenter.plus(instrumenter.minimum(index, instrumenter.constant(table.count)),
                             table.start);
    const uint32_t held_bit = instrumenter.uint_op(
        spv::OpBitwiseAnd, {instrumenter.load(word), instrumenter.constant(kDescriptorHeld)});
    const uint32_t safe = instrumenter.select(
        instrumenter.bool_op(spv::OpINotEqual, {held_bit, instrumenter.constant(0)}), index,
        instrumenter.constant(array.spare));
    if (const auto decoration = non_uniform_.find(chain[4]); decoration != non_uniform_.end())
      instrumenter.insert_after(
          decoration->second,
          spirv::instruction(spv::OpDecorate, {safe, spv::DecorationNonUniform}));
    chain[4] = safe;
    instrumenter.insert_before(place, instrumenter.take_code());
  }
  derived_[chain[2]] = {{word}, place};
  instrumenter.replace(place, std::move(chain));
}

bool DescriptorMarks::derive(Instrumenter& instrumenter, size_t place) {
  const spirv::Instruction& instruction = analysis_.at(place);
  const uint32_t op = instruction.op();
  const uint32_t loaded = op == spv::OpLoad ? analysis_.module.definition(instruction[1]).op() : 0;
  if (!spirv::derives_pointer(op) && op != spv::OpImageTexelPointer && op != spv::OpImage &&
      op != spv::OpSampledImage && (loaded < spv::OpTypeImage || loaded > spv::OpTypeSampledImage))
    return false;
  if (const auto array = variables_.find(instruction[3]);
      array != variables_.end() && array->second.is_array) {
    if ((op != spv::OpAccessChain && op != spv::OpInBoundsAccessChain) || instruction.size() < 5)
      return false;
    pick_element(instrumenter, place, array->second);
    return true;
  }
  Words words;
  for (const uint32_t source : {instruction[3], op == spv::OpSampledImage ? instruction[4] : 0})
    if (const auto found = derived_.find(source); found != derived_.end())
      words.insert(words.end(), found->second.words.begin(), found->second.words.end());
  if (!words.empty()) derived_[instruction[2]] = {words, place};
  return true;
}

// A value that is passed on to where it cannot be followed counts as used.
void DescriptorMarks::mark_operands(Instrumenter& instrumenter, size_t place, uint32_t mark) {
  const spirv::Instruction& instruction = analysis_.at(place);
  const uint32_t op = instruction.op();
  // Nothing can be put before an OpPhi, and a word of an unknown instruction may be a literal.
  const bool can_mark_here = op != spv::OpPhi && instruction.is_known();
  for (const uint32_t id : analysis_.module.used_ids(instruction)) {
    const auto variable = variables_.find(id);
    const auto found = derived_.find(id);
    if (variable != variables_.end() && (variable->second.is_array || op == spv::OpPhi)) {
      variable->second.table->is_untracked = true;
    } else if (found != derived_.end()) {
      for (const uint32_t word : found->second.words) instrumenter.call(mark, {word});
      instrumenter.insert_before(
          can_mark_here || found->second.place == 0 ? place : found->second.place + 1,
          instrumenter.take_code());
    }
  }
}

InstrumentedShader DescriptorMarks::instrument() {
  Instrumenter instrumenter(analysis_);
  for (auto& [place, table] : tables_)
    add_table(instrumenter, *analysis_.shader.interface.find(place.first, place.second), table);
  const uint32_t mark = instrumenter.procedure({instrumenter.uint_type()}, [&](const Words& word) {
    const uint32_t used = instrumenter.constant(kDescriptorUsed);
    instrumenter.if_then(instrumenter.bool_op(spv::OpULessThan, {instrumenter.load(word[0]), used}),
                         [&] { instrumenter.atomic(spv::OpAtomicOr, word[0], used); });
  });
  std::vector<size_t> consumers;
  for (const size_t place : analysis_.places())
    if (!derive(instrumenter, place)) consumers.push_back(place);
  for (const size_t place : consumers) mark_operands(instrumenter, place, mark);
  return instrumenter.finish_shader("");
}

DescriptorList DescriptorMarks::read(const Words& report) const {
  DescriptorList used;
  for (const auto& [place, table] : tables_) {
    RangeSet& elements = used[place];
    for (uint64_t element = 0; element <= table.count; ++element)
      if ((report[table.start + element] & kDescriptorUsed) != 0)
        elements.add({element, element + 1});
    if (!table.is_untracked) continue;
    elements = elements | table.held;
    for (const MissingDescriptors& missing : capture_.missing)
      if (std::pair(missing.set, missing.binding) == place) elements = elements | missing.elements;
  }
  return used;
}

}  // namespace vkr
