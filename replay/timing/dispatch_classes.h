// Divides the dispatches of a shape by their push constants. A word of the push constants that has
// few values usually describes the work, as a matrix's size does, and tells two classes apart. A
// word that changes from call to call, as a position does, is ignored.
#pragma once

#include <map>

#include "common/format/profile_log.h"

namespace vkr::measure {

struct DispatchClass {
  ShapeKey shape;
  Bytes push_constants;  // The words that are ignored are 0.
  Bytes push_mask;       // 0xFF for each byte that counts.

  bool ignores_some_pushes() const;
  bool has(const ShapeKey& key, ByteView pushed) const;
};

class DispatchClasses {
 public:
  // The logs are of runs of one command. A word whose values differ between them is ignored too.
  explicit DispatchClasses(const std::vector<const log::Log*>& logs);

  // Returns the number of each dispatch's class. Classes that are new are added.
  std::vector<uint32_t> classify(const log::Log& log);
  const DispatchClass& operator[](uint32_t number) const { return classes_[number]; }

 private:
  std::map<ShapeKey, Bytes> masks_;
  std::vector<DispatchClass> classes_;
  std::map<ShapeKey, std::map<Bytes, uint32_t>> numbers_;
};

// Whether a word that has these values, in this order and without direct repeats, changes from call
// to call.
bool changes_between_calls(const Words& values);

}  // namespace vkr::measure
