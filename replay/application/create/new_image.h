// Describes the images and the samplers of a new capture, from the shader and the options.
#pragma once

#include "common/format/shader.h"
#include "replay/inspect/values/buffer_source.h"

namespace vkr {

struct NewImage {
  ImageInfo image;
  ImageViewInfo view;
};

// The source gives the extent. `format` is the value of --format, or empty.
NewImage describe_new_image(const Shader& shader, const spirv::Resource& resource,
                            const BufferSource& source, const std::string& format);

// `settings` is the value of --sampler, such as "linear,repeat", or empty.
SamplerInfo parse_sampler(const std::string& settings);

// Whether the shader has an instruction whose result depends on a sampler.
bool samples_images(const Shader& shader);

}  // namespace vkr
