#include "replay/model/stored_parts.h"

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr {
namespace {

// An optional part of a stored format, with that format's writer and reader.
template <typename T>
struct StoredPart {
  std::optional<T>& part;
  Json (*write)(const T&);
  std::function<T(const Field&)> read;
};

template <typename T>
void fields_of(Fields& f, StoredPart<T>& given) {
  f.stored([&] { return given.part ? given.write(*given.part) : Json(); },
           [&](const Field& field) {
             if (!field.json().is_null()) given.part = given.read(field);
           });
}

}  // namespace

void fields_of(Fields& f, Scalar& type) {
  std::string name = scalar_name(type);
  f.value(name);
  if (f.reads())
    type = name == scalar_name(Scalar::kUnknown) ? Scalar::kUnknown : parse_scalar_name(name);
}

void fields_of(Fields& f, Capture& capture) {
  f.stored([&] { return capture_to_json(capture); },
           [&](const Field& field) { capture = capture_from_json(field.json(), "a capture"); });
}

void fields_of(Fields& f, Specialization& constants) {
  f.stored([&] { return specialization_to_json(constants); },
           [&](const Field& field) { constants = specialization_from_json(field); });
}

void fields_of(Fields& f, PipelineState& pipeline) {
  f.stored([&] { return pipeline_to_json(pipeline); },
           [&](const Field& field) { pipeline = pipeline_from_json(field); });
}

void fields_of(Fields& f, ReplaceRule& rule) {
  f.stored([&] { return rule_to_json(rule); },
           [&](const Field& field) { rule = rule_from_json(field); });
}

void fields_of(Fields& f, DeviceInfo& device) {
  f.stored([&] { return device_to_json(device); },
           [&](const Field& field) { device = device_from_json(field); });
}

void fields_of(Fields& f, ApplicationInfo& application) {
  f.stored([&] { return application_to_json(application); },
           [&](const Field& field) { application = application_from_json(field); });
}

void fields_of(Fields& f, QueueInfo& queue) {
  f.object();
  f.key("family", queue.family);
  f.key("graphics", queue.graphics);
}

void fields_of(Fields& f, InApplication& timing) {
  f.stored([&] { return in_application_to_json(timing); },
           [&](const Field& field) { timing = in_application_from_json(field); });
}

void ImageDescriptor::fields(Fields& f) {
  StoredPart<ImageInfo> image_part{image, image_to_json, image_from_json};
  StoredPart<ImageViewInfo> view_part{view, image_view_to_json, [&](const Field& field) {
                                        if (!image) field.fail("has no image");
                                        return image_view_from_json(field, *image);
                                      }};
  StoredPart<SamplerInfo> sampler_part{sampler, sampler_to_json, sampler_from_json};
  f.key("image", image_part);
  f.key("image_view", view_part);
  f.key("sampler", sampler_part);
}

}  // namespace vkr
