#include "replay/application/create/bindings.h"

#include <algorithm>
#include <map>

#include "common/vulkan/descriptor_types.h"
#include "common/vulkan/tables.h"
#include "replay/application/create/array_fit.h"
#include "replay/application/create/image_formats.h"
#include "replay/application/create/new_image.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

// One use of an option.
struct GivenValue : Assignment {
  const char* option = "";
};

// By the view's index.
using GivenValues = std::map<size_t, GivenValue>;

// Adds the values of an option. Each must name one of the views, of a type that the option is for.
void assign_to_views(GivenValues& values, const Dispatch& dispatch, const Shader& shader,
                     const char* option, const std::vector<Assignment>& all, const char* noun,
                     bool (*is_for)(const View&)) {
  for (const Assignment& given : all) {
    const std::vector<View> named = views_named(dispatch, shader.interface, given.name);
    if (named.size() != 1 || !is_for(named[0]))
      throw Error::bad_input(
          "{} {}: that is not one {} that the shader uses; give BINDING, SET.BINDING or its name",
          option, given.name, noun);
    const auto view = std::ranges::find_if(dispatch.views, [&](const View& one) {
      return std::tie(one.set, one.binding, one.element) ==
             std::tie(named[0].set, named[0].binding, named[0].element);
    });
    if (!values.emplace(view - dispatch.views.begin(), GivenValue{given, option}).second)
      throw Error::bad_input("{} {}: that binding is given twice", option, given.name);
  }
}

bool view_has_memory(const View& view) { return view.region.has_value(); }
bool view_has_image(const View& view) { return view.region && is_image_descriptor(view.type); }
bool view_has_sampler(const View& view) { return has_sampler(view.type); }

GivenValues given_inputs(const Dispatch& dispatch, const Shader& shader,
                         const BindingOptions& options) {
  GivenValues inputs;
  assign_to_views(inputs, dispatch, shader, "--buffer", options.buffers, "buffer or image",
                  view_has_memory);
  assign_to_views(inputs, dispatch, shader, "--image", options.images, "image", view_has_image);
  return inputs;
}

// The size of what the lengths of zeros or random values count: a texel or a byte.
uint64_t generated_unit_bytes(const BufferSource& source, const Capture& capture, const View& view,
                              const std::string& where) {
  const std::vector<uint64_t> given(source.lengths.rbegin(), source.lengths.rend());
  if (!view.image_view) {
    if (given.size() == 1) return 1;
    throw Error::bad_input("{} has an extent, and {} is not an image; give a size in bytes",
                           source.text, where);
  }
  const Format& format = *find_format(view.format);
  const std::vector<uint64_t> own =
      view_lengths(*capture.regions[*view.region].image, *view.image_view);
  if (squeezed(given) == squeezed(own) && format.block_extent[0] == 1) return format.block_bytes;
  if (given.size() == 1) return 1;
  throw Error::bad_input("{} does not fit {}, which has {}x{}x{} texels, {} and {} bytes",
                         source.text, where, own[3], own[2], own[1], count_text(own[0], "layer"),
                         view.range.size());
}

Bytes bytes_for_view(BufferSource source, const Capture& capture, const Shader& shader,
                     const View& view, Notes& notes) {
  if (source.kind == BufferSource::kArray) expect_array_fits(source, capture, shader, view, notes);
  if (source.is_generated()) {
    const Format* format = find_format(view.format);
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    source.array.bytes =
        generated_bytes(source,
                        generated_unit_bytes(source, capture, view,
                                             shader.describe_binding(view.set, view.binding)),
                        format != nullptr     ? format->component
                        : resource != nullptr ? resource->element
                                              : Scalar::kUnknown,
                        uint64_t{view.set} << 32 | view.binding);
  }
  if (source.array.bytes.empty())
    throw Error::bad_input("{} is empty, and a binding cannot be", source.text);
  return std::move(source.array.bytes);
}

void replace_contents(DerivedCapture& derived, const Shader& shader, const GivenValues& all,
                      std::vector<Extent> Region::*contents, Notes& notes) {
  for (const auto& [index, given] : all) {
    const View& view = derived.capture().views[index];
    const Bytes bytes =
        bytes_for_view(read_buffer_source(given.value), derived.capture(), shader, view, notes);
    if (bytes.size() > view.range.size())
      throw Error::bad_input("{} {}: {} has {} bytes, and the binding has {}", given.option,
                             given.name, given.value, bytes.size(), view.range.size());
    if (bytes.size() < view.range.size())
      notes.add(strf("{} {} gives only the first {} of the binding's {} bytes", given.option,
                     given.name, bytes.size(), view.range.size()));
    derived.set(*view.region, contents, view.range.begin, bytes);
  }
}

// Adds a view for each binding that the shader uses or that is given contents. Their regions are
// still empty.
void add_views(Capture& capture, const Shader& shader, const BindingOptions& options) {
  for (const spirv::Resource& resource : shader.interface.resources) {
    View view{resource.set, resource.binding, 0, resource.type};
    const auto names_it = [&](const Assignment& given) {
      return !views_named({.views = {view}}, shader.interface, given.name).empty();
    };
    if (!resource.access.used && std::ranges::none_of(options.buffers, names_it) &&
        std::ranges::none_of(options.images, names_it) &&
        std::ranges::none_of(options.samplers, names_it))
      continue;
    const bool has_memory = is_buffer_descriptor(view.type) || is_image_descriptor(view.type);
    if (resource.set >= kMaxSets || resource.count != 1 || resource.all_types.size() > 1 ||
        (!has_memory && !has_sampler(view.type)))
      throw Error::bad_input(
          "the shader uses {}, and `create` binds only single storage buffers, uniform buffers, "
          "images and samplers; start from a capture of it instead",
          resource.set == kAddressedSet ? "device addresses"
                                        : shader.describe_binding(resource.set, resource.binding));
    if (has_memory) {
      view.region = capture.regions.size();
      capture.regions.push_back({.memory_properties = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
    }
    capture.set_layouts.resize(resource.set + 1);
    capture.set_layouts.back().bindings.push_back({resource.binding, view.type, 1});
    capture.views.push_back(view);
  }
}

void fill_new_region(DerivedCapture& derived, const Shader& shader, View& view,
                     const std::string& contents, const std::string& format, Notes& notes) {
  Region& region = derived.capture().regions[*view.region];
  BufferSource source = read_buffer_source(contents);
  if (is_image_descriptor(view.type)) {
    const NewImage made =
        describe_new_image(shader, *shader.interface.find(view.set, view.binding), source, format);
    region.image = std::make_shared<ImageInfo>(made.image);
    view.image_view = std::make_shared<ImageViewInfo>(made.view);
    view.format = made.image.format;
  } else {
    region.buffer_usage = is_storage_descriptor(view.type) ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
                                                           : VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  }
  const Bytes bytes = bytes_for_view(std::move(source), derived.capture(), shader, view, notes);
  if (region.image && bytes.size() != region.image->size_bytes())
    throw Error::bad_input("{} has too few components for {}", contents,
                           enum_name("VkFormat", view.format));
  view.range.end = region.size_bytes = bytes.size();
  derived.set(*view.region, &Region::before, 0, bytes);
}

void set_sampler(View& view, const Shader& shader, const std::string& settings) {
  SamplerInfo sampler = parse_sampler(settings);
  if (view.image_view && !is_read_as(view.format, Scalar::kF32)) {
    if (sampler.info.magFilter == VK_FILTER_LINEAR)
      throw Error::bad_input("--sampler {}: {} has an integer format, which cannot be filtered",
                             settings, shader.describe_binding(view.set, view.binding));
    sampler.info.borderColor = VK_BORDER_COLOR_INT_TRANSPARENT_BLACK;
  }
  view.sampler = std::make_shared<SamplerInfo>(sampler);
}

}  // namespace

void add_bindings(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                  Notes& notes) {
  Capture& capture = derived.capture();
  add_views(capture, shader, options);
  const GivenValues inputs = given_inputs(capture, shader, options);
  GivenValues formats;
  assign_to_views(formats, capture, shader, "--format", options.formats, "image", view_has_image);
  GivenValues samplers;
  assign_to_views(samplers, capture, shader, "--sampler", options.samplers, "sampler",
                  view_has_sampler);
  for (size_t i = 0; i < capture.views.size(); ++i) {
    View& view = capture.views[i];
    const std::string where = shader.describe_binding(view.set, view.binding);
    const bool is_image = is_image_descriptor(view.type);
    if (view.region && !inputs.contains(i))
      throw Error::bad_input("the shader uses {}; give it contents, as in {} {}.{}=zeros:{}", where,
                             is_image ? "--image" : "--buffer", view.set, view.binding,
                             is_image ? "64x64" : "4096");
    if (view.region)
      fill_new_region(derived, shader, view, inputs.at(i).value, formats[i].value, notes);
    if (!has_sampler(view.type)) continue;
    if (!samplers.contains(i) && samples_images(shader))
      notes.add(strf("{} has the sampler nearest,clamp; --sampler gives another", where));
    set_sampler(view, shader, samplers[i].value);
  }
}

void replace_inputs(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                    Notes& notes) {
  if (!options.formats.empty() || !options.samplers.empty())
    throw Error::bad_input(
        "--format and --sampler are for a new capture; one that starts from a capture keeps its "
        "formats and samplers");
  replace_contents(derived, shader, given_inputs(derived.capture(), shader, options),
                   &Region::before, notes);
}

void replace_outputs(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                     Notes& notes) {
  GivenValues expected;
  assign_to_views(expected, derived.capture(), shader, "--expect", options.expected,
                  "buffer or image", view_has_memory);
  replace_contents(derived, shader, expected, &Region::after, notes);
}

}  // namespace vkr
