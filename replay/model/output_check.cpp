#include "replay/model/output_check.h"

#include <algorithm>
#include <limits>

#include "replay/model/stored_parts.h"

namespace vkr {

void DifferingElement::fields(Fields& f) {
  f.key("index", index);
  f.key("expected", expected);
  f.key("actual", actual);
}

Mismatch Mismatch::of(const View& view, const std::string& name, Scalar type,
                      const measure::Difference& difference) {
  const auto as_text = [&](const measure::Element& element) {
    return DifferingElement{element.index, scalar_text(type, element.expected),
                            scalar_text(type, element.actual)};
  };
  return {view.set == kAddressedSet ? std::nullopt : std::optional(own_set(view.set)),
          view.binding,
          view.element,
          name,
          type,
          as_text(difference.first),
          as_text(difference.worst),
          difference,
          step_of_set(view.set)};
}

void Mismatch::fields(Fields& f) {
  f.key_if_set("step", step);
  f.key("set", set);
  f.key("binding", binding);
  f.key("element", element);
  f.key("name", name);
  f.key("type", type);
  f.key("compared", difference.compared);
  f.key("differing", difference.differing);
  f.key("beyond_tolerance", difference.beyond_tolerance);
  f.key("tolerated", difference.tolerated);
  f.key("first", first);
  f.key("worst", worst);
  f.key("new_nans", difference.new_nans);
  f.key("new_infinities", difference.new_infinities);
  f.key_or_infinite("max_absolute", difference.max_absolute);
  f.key_or_infinite("max_relative", difference.max_relative);
  f.key("max_ulps", difference.max_ulps);
  f.key_or_infinite("nmse", difference.nmse);
  // A part of zeros can have an infinite NMSE, which JSON cannot hold.
  double part_nmse = std::min(difference.worst_part.nmse, std::numeric_limits<double>::max());
  f.key_or_default("worst_part_nmse", part_nmse);
  difference.worst_part.nmse = part_nmse;
  f.nested("map", [&] {
    f.key("elements_per_cell", difference.map_cell);
    f.key("differing", difference.map);
  });
}

ExitStatus OutputCheck::exit_status() const {
  if (passed()) return kFine;
  return verdict == OutputVerdict::kNotChecked ? kCouldNot : kDiffers;
}

void OutputCheck::fields(Fields& f) {
  f.key("verdict", verdict);
  f.key_or_null("reason", reason);
  f.key("runs", runs);
  f.key("mismatches", mismatches);
  f.key_if_set("first_differing_step", first_differing_step);
}

void CheckedCapture::fields(Fields& f) {
  capture.fields(f);
  f.key_if_set("device", device);
  notes.fields(f);
  f.key("check", check);
  f.key_if_set("error", error);
  if (error)
    f.derived_key("wall_s", 0);
  else
    f.key_if_set("wall_s", wall_s);
}

}  // namespace vkr
