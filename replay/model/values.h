// The result of `show`: the values in the bindings of a capture.
#pragma once

#include "replay/model/output_check.h"
#include "replay/model/stored_parts.h"

namespace vkr {

struct ValueSummary {
  uint64_t count = 0;  // Of the values that the capture keeps.
  uint64_t nans = 0;
  uint64_t infinities = 0;
  uint64_t zeros = 0;
  std::optional<uint64_t> first_nan;  // Its index.
  // These are of the finite values. The histogram has equal steps from the least to the greatest.
  std::optional<double> min;
  std::optional<double> max;
  std::optional<double> mean;
  std::vector<uint64_t> histogram;

  void fields(Fields& f) {
    f.key("count", count);
    f.key("nans", nans);
    f.key("infinities", infinities);
    f.key("zeros", zeros);
    f.key("first_nan", first_nan);
    f.key("min", min);
    f.key("max", max);
    f.key("mean", mean);
    f.key("histogram", histogram);
  }
};

// The largest magnitude in each run of `elements_per_cell` values. A cell is -1 if one of them is
// not finite, and empty if the capture keeps none.
struct HeatMap {
  uint64_t elements_per_cell = 1;
  std::vector<std::optional<double>> cells;

  void fields(Fields& f) {
    f.key("elements_per_cell", elements_per_cell);
    f.key("cells", cells);
  }
};

// The values are text, since JSON has no NaN. One that the capture does not keep is empty.
struct ShownValue {
  std::string at;
  std::string before;
  std::string after;
  std::string variant;

  void fields(Fields& f) {
    f.key("at", at);
    f.key_or_null("before", before);
    f.key_or_null("after", after);
    f.key_or_null("variant", variant);
  }
};

// A binding as one array, or one member of its block.
struct ShownArray {
  std::string name;
  Scalar type = Scalar::kUnknown;
  ValueSummary before;
  std::optional<ValueSummary>
      after;  // None unless the shader may write it, and the output is known.
  std::optional<ValueSummary> variant;
  std::vector<ShownValue> values;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("type", type);
    f.key("before", before);
    f.key("after", after);
    f.key_if_set("variant", variant);
    f.key("values", values);
  }
};

struct ShownBinding : ShownArray {
  std::optional<uint32_t> set;  // None for memory that is reached through device addresses.
  uint32_t binding = 0;
  uint32_t element = 0;
  uint64_t size_bytes = 0;
  bool written = false;
  std::vector<uint64_t> shape;
  std::vector<ShownArray> members;     // Empty unless its block has several.
  std::optional<Mismatch> difference;  // Of the variant from the capture.
  HeatMap value_map;
  std::optional<HeatMap> error_map;
  std::vector<std::string> files;

  void fields(Fields& f) {
    f.key("set", set);
    f.key("binding", binding);
    f.key("element", element);
    f.key("size_bytes", size_bytes);
    f.key("written", written);
    f.key("shape", shape);
    ShownArray::fields(f);
    f.key("members", members);
    f.key("difference", difference);
    f.key("value_map", value_map);
    f.key("error_map", error_map);
    f.key("files", files);
  }
};

struct ShowResult : Result {
  CaptureIdentity capture;
  std::string variant;  // What ran to be compared with the capture. Empty if nothing did.
  std::vector<ShownBinding> bindings;

  void fields(Fields& f) {
    capture.fields(f);
    f.key_or_null("variant", variant);
    f.key("bindings", bindings);
    notes.fields(f);
  }
};

}  // namespace vkr
