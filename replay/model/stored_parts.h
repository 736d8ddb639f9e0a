// The parts of a capture that results repeat. They have the same keys as in capture.json.
#pragma once

#include "common/base/scalar.h"
#include "common/format/replace_rules.h"
#include "replay/model/fields.h"

namespace vkr {

using Specialization = decltype(PipelineState::specialization);

void fields_of(Fields& f, Scalar& type);
void fields_of(Fields& f, Capture& capture);
void fields_of(Fields& f, Specialization& constants);
void fields_of(Fields& f, PipelineState& pipeline);
void fields_of(Fields& f, ReplaceRule& rule);
void fields_of(Fields& f, DeviceInfo& device);
void fields_of(Fields& f, ApplicationInfo& application);
void fields_of(Fields& f, QueueInfo& queue);
void fields_of(Fields& f, InApplication& timing);

// The image, the view and the sampler of a descriptor, as far as it has them.
struct ImageDescriptor {
  std::optional<ImageInfo> image;
  std::optional<ImageViewInfo> view;
  std::optional<SamplerInfo> sampler;

  void fields(Fields& f);
};

}  // namespace vkr
