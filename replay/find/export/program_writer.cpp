#include "replay/find/export/program_writer.h"

#include <algorithm>

#include "common/format/extents.h"
#include "common/os/home.h"
#include "common/vulkan/descriptor_types.h"
#include "replay/model/differences.h"
#include "replay/process/installation.h"
#include "replay/worker/pass_list.h"

namespace vkr {
namespace {

// Text from a capture must stay text, whatever it holds.
std::string c_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text)
    quoted += c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?'
                  ? strf("\\{:03o}", c)
                  : std::string(1, static_cast<char>(c));
  return quoted + "\"";
}

// Newer values have no name in older headers.
std::string c_enum(const char* type, int64_t value) {
  constexpr int64_t kFirstOfExtensions = 1'000'000'000;
  const std::string name = enum_name(type, value);
  return value < kFirstOfExtensions && name.starts_with("VK_") ? name : strf("{}({})", type, value);
}

std::string c_extent(const Groups& groups) {
  return strf("{{{}, {}, {}}}", groups[0], groups[1], groups[2]);
}

std::string c_sampler(const SamplerInfo& sampler) {
  const VkSamplerCreateInfo& s = sampler.info;
  if (sampler.has_custom_border())
    throw Error::could_not("a sampler has a custom border colour, which `export` does not support");
  return strf(
      "{{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, nullptr, {}, {}, {},\n           {}, {},\n         "
      "  {}, {},\n           {:#}f, {}, {:#}f, {}, {}, {:#}f, {:#}f, {}, {}}}, {}",
      s.flags, c_enum("VkFilter", s.magFilter), c_enum("VkFilter", s.minFilter),
      c_enum("VkSamplerMipmapMode", s.mipmapMode), c_enum("VkSamplerAddressMode", s.addressModeU),
      c_enum("VkSamplerAddressMode", s.addressModeV),
      c_enum("VkSamplerAddressMode", s.addressModeW), s.mipLodBias, s.anisotropyEnable,
      s.maxAnisotropy, s.compareEnable, c_enum("VkCompareOp", s.compareOp), s.minLod, s.maxLod,
      c_enum("VkBorderColor", s.borderColor), s.unnormalizedCoordinates,
      c_enum("VkSamplerReductionMode", sampler.reduction));
}

// A data file, to which pieces are appended.
struct DataFile {
  // Returns the offset of the bytes.
  uint64_t add(ByteView bytes) {
    file.write(bytes);
    return std::exchange(size_bytes, size_bytes + bytes.size());
  }

  File file;
  uint64_t size_bytes = 0;
};

class ProgramWriter {
 public:
  ProgramWriter(Replayer& replayer, const Shader& captured, const Path& folder)
      : replayer_(replayer),
        capture_(replayer.capture()),
        shader_(replayer.replay_device().adapt(captured)),
        folder_(folder),
        input_{File::create(folder / "input.bin")},
        expected_{File::create(folder / "expected.bin")} {}

  void write(std::optional<double> max_nmse) {
    add_device();
    add_memory();
    if (shader_.passes.empty()) add_dispatch(capture_, shader_);
    for (const Pass& pass : shader_.passes) {
      for (const QueueCommand& command : pass.commands) add_command(command);
      add_dispatch(*pass.capture, pass.shader);
    }
    add_outputs();
    if (!input_addresses_.empty()) {
      write_file(folder_ / "addresses.bin",
                 bytes_at(input_addresses_.data(), 8 * input_addresses_.size()));
      line("r.relocate_input(\"addresses.bin\");");
    }
    line("return r.run({});", max_nmse.value_or(-1));
    write_file(folder_ / "main.cpp",
               bytes_of(strf("{}\nint main(int argc, char** argv) {{\n{}}}\n",
                             read_file(process::data_folder() / "reproducer.cpp.in"), text_)));
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + strf(format, std::forward<Args>(args)...) + "\n";
  }

  // The offset in the program's buffer of a byte of a region.
  uint64_t offset_of(uint64_t region, uint64_t offset) const {
    return replayer_.regions()[region].start_offset() + offset;
  }

  const CapturedAddresses& addresses() const { return replayer_.relocation().captured(); }

  // An expression for a shader's constants, with their device addresses relocated.
  std::string c_bytes(const Shader& shader, const spirv::AddressRoot& root, ByteView bytes) const {
    std::vector<std::string> offsets;
    for (const uint64_t at : addresses().in_constants(shader, root, bytes))
      offsets.push_back(strf("{}", at));
    const std::string plain = strf("hex(\"{}\")", to_hex(bytes));
    return offsets.empty() ? plain : strf("r.relocated({}, {{{}}})", plain, join(offsets, ", "));
  }

  void add_device() {
    const gpu::Features& features = replayer_.device().features();
    const gpu::PhysicalDevice& device = replayer_.device().physical();
    line("Reproducer r({}, {}, VK_MAKE_API_VERSION(0, 1, {}, 0));",
         c_string(os::without_home(capture_.application.name)),
         c_string(capture_.application.engine), device.minor);
    line("r.choose_device(argc > 1 ? argv[1] : nullptr, {});", c_string(device.name()));
    line("const std::vector<const char*> extensions{{");
    for (const char* name : features.extensions()) line("    {},", c_string(name));
    line("}};\n  const std::vector<Features> features{{");
    for (const auto& [table, members] : features.by_struct()) {
      std::vector<std::string> indices;
      for (const size_t member : members) indices.push_back(strf("{}", member));
      line("    // {}\n      {{{}, {{{}}}}},", table->name,
           table->core_minor == 0 ? 0 : table->structure_type, join(indices, ", "));
    }
    line("}};\n  r.create_device(extensions, features, {});\n",
         !capture_.regions.empty() && replayer_.regions()[0].work().buffer().address() != 0);
  }

  void add_memory() {
    for (uint32_t i = 0; i < capture_.regions.size(); ++i) {
      VkBufferUsageFlags usage = 0;
      VkImageUsageFlags image_usage = 0;
      for (const View& view : capture_.views) {
        if (view.region != i) continue;
        if (is_image_descriptor(view.type)) image_usage |= image_usage_for(view.type);
        if (is_buffer_descriptor(view.type) && !is_storage_descriptor(view.type))
          usage |= VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
        if (is_texel_descriptor(view.type))
          usage |= is_writable_descriptor(view.type) ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
                                                     : VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
      }
      line("Buffer m{} = r.buffer({}, {:#x});", i,
           replayer_.regions()[i].work().buffer().size_bytes(), usage);
      if (capture_.regions[i].image) add_image(i, *capture_.regions[i].image, image_usage);
    }
    for (const View& view : capture_.views)
      if (view.set == kAddressedSet)
        line("r.moved({:#x}, {}, m{}, {});", view.address, view.range.size(), *view.region,
             offset_of(*view.region, view.range.begin));
    line("r.barrier();");
    for (uint32_t i = 0; i < capture_.regions.size(); ++i)
      add_input(i, capture_.regions[i].before, true);
    line("r.barrier();");
  }

  void add_image(uint32_t region, const ImageInfo& image, VkImageUsageFlags usage) {
    line("r.add_image(m{}, {}, {}, {}, {}, {}, {:#x}, {:#x},\n              {}, {{", region,
         c_enum("VkImageType", image.type), c_enum("VkFormat", image.format),
         c_extent(image.extent), image.mips, image.layers, image.flags & gpu::kReplayedImageFlags,
         usage, image.linear ? "VK_IMAGE_TILING_LINEAR" : "VK_IMAGE_TILING_OPTIMAL");
    const std::vector<Range> places = image.places();
    for (size_t i = 0; i < places.size(); ++i) {
      const VkBufferImageCopy copy =
          image.copy_of(image.parts[i], offset_of(region, places[i].begin));
      const VkImageSubresourceLayers& part = copy.imageSubresource;
      line("    {{{}, 0, 0, {{{}, {}, {}, {}}}, {{0, 0, 0}}, {}}},", copy.bufferOffset,
           part.aspectMask, part.mipLevel, part.baseArrayLayer, part.layerCount,
           c_extent({copy.imageExtent.width, copy.imageExtent.height, copy.imageExtent.depth}));
    }
    line("}});");
  }

  // With `onto_zeros`, long runs of zeros are left out.
  void add_input(uint32_t region, const std::vector<Extent>& contents, bool onto_zeros) {
    constexpr uint64_t kBlockBytes = 256;
    constexpr size_t kMaxPieces = 64;
    for (const Range& range : bytes_in(contents)) {
      const Bytes bytes = replayer_.folder().read(contents, range);
      const RangeSet all({0, bytes.size()});
      RangeSet address_bytes;
      for (const uint64_t at : addresses().in_memory(region, range.begin, bytes))
        address_bytes.add({at, at + 8});
      const RangeSet needed = (measure::bytes_other_than(bytes, 0) | address_bytes)
                                  .aligned(kBlockBytes)
                                  .coarsened(kMaxPieces) &
                              all;
      for (const Range& part : onto_zeros ? needed : all) {
        const ByteView piece = ByteView(bytes).subspan(part.begin, part.size());
        const uint64_t file_offset = input_.add(piece);
        for (const uint64_t at : addresses().in_memory(region, range.begin + part.begin, piece))
          input_addresses_.push_back(file_offset + at);
        line("r.input(m{}, {}, {}, {});", region, offset_of(region, range.begin + part.begin),
             part.size(), file_offset);
      }
    }
    if (capture_.regions[region].image) line("r.to_image(m{});", region);
  }

  void add_command(const QueueCommand& command) {
    if (command.kind == QueueCommand::kBarrier) {
      const auto [from, to] = replayed_stages(command);
      line("r.barrier({:#x}, {:#x}, {:#x}, {:#x});", from, command.src_access, to,
           command.dst_access);
    }
    if (command.kind == QueueCommand::kWait) line("r.barrier();");
    if (!command.to) return;
    const auto [region, range] = *command.to;
    if (command.kind == QueueCommand::kCopy)
      line("r.copy(m{}, {}, m{}, {}, {});", command.from->memory,
           offset_of(command.from->memory, command.from->range.begin), region,
           offset_of(region, range.begin), range.size());
    if (command.kind == QueueCommand::kFill)
      line("r.fill(m{}, {}, {}, {:#x});", region, offset_of(region, range.begin), range.size(),
           command.word);
    if (command.kind != QueueCommand::kWrite) return;
    line("r.barrier();");
    if (capture_.regions[region].image) line("r.from_image(m{});", region);
    add_input(region, command.data, false);
    line("r.barrier();");
  }

  std::string descriptor_text(const View& view) const {
    std::string text = "Descriptor{{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}}";
    if (const auto& image = view.image_view) {
      if (image->min_lod > 0)
        throw Error::could_not(
            "an image view has a minimum level of detail, which `export` does not support");
      const bool is_identity =
          std::ranges::count(image->swizzle, VK_COMPONENT_SWIZZLE_IDENTITY) == 4;
      std::vector<std::string> swizzle;
      for (const VkComponentSwizzle one : image->swizzle)
        swizzle.push_back(c_enum("VkComponentSwizzle", one));
      text = strf("r.view(m{}, {}, {}, {{{}}}, {}, {}, {}, {}, {:#x})", *view.region,
                  c_enum("VkImageViewType", image->type), c_enum("VkFormat", view.format),
                  is_identity ? "" : join(swizzle, ", "), image->mip, image->mips, image->layer,
                  image->layers, image_usage_for(view.type));
    } else if (view.region) {
      const std::string range = strf("m{}, {}, {}", *view.region,
                                     offset_of(*view.region, view.range.begin), view.range.size());
      text = is_texel_descriptor(view.type)
                 ? strf("r.texels({}, {})", range, c_enum("VkFormat", view.format))
                 : strf("r.range({})", range);
    }
    return view.sampler ? strf("r.with_sampler({},\n          {})", text, c_sampler(*view.sampler))
                        : text;
  }

  void add_binding(const Capture& capture, const Shader& shader, const spirv::Resource& resource) {
    constexpr uint64_t kMaxElements = 1024;
    const std::string where = binding_text(resource.set, resource.binding);
    std::vector<const View*> views;
    for (const View& view : capture.views)
      if (view.set == resource.set && view.binding == resource.binding) views.push_back(&view);
    const uint64_t count =
        std::max<uint64_t>(resource.count, views.empty() ? 1 : views.back()->element + 1);
    if (count > kMaxElements ||
        std::ranges::any_of(views, [&](const View* view) { return view->type != views[0]->type; }))
      throw Error::could_not(
          "{} is an array of more than {} descriptors, or of several types, which `export` does "
          "not support",
          where, kMaxElements);
    if (views.empty() && !is_buffer_descriptor(resource.type))
      throw Error::could_not("{} has no descriptor in the capture, which `export` needs", where);
    VkDescriptorType type = views.empty() ? resource.type : views[0]->type;
    // The range of a view includes its dynamic offset.
    if (is_dynamic_descriptor(type))
      type = is_storage_descriptor(type) ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                                         : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    const std::string head = strf("d.bindings.push_back({{{}, {}, {},", resource.set,
                                  resource.binding, c_enum("VkDescriptorType", type));
    if (type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK)
      return line("  {} {{}}, {}}});", head,
                  c_bytes(shader, {spirv::AddressRoot::kBinding, resource.set, resource.binding},
                          views[0]->data));
    // The dispatch does not use the elements that the capture lacks, so any valid descriptor will
    // do there.
    std::vector<std::string> elements(
        count, views.empty() ? "r.range(r.buffer(256, 0x10), 0, 256)" : descriptor_text(*views[0]));
    for (const View* view : views) elements[view->element] = descriptor_text(*view);
    line("  {}{}{{{}}}}});", head, count > 1 || !is_buffer_descriptor(type) ? "\n        " : " ",
         join(elements, ",\n         "));
  }

  void add_dispatch(const Capture& capture, const Shader& shader) {
    const PipelineState& state = shader.state;
    const std::string file =
        shader_.passes.empty() ? "shader.spv" : strf("shader-{}.spv", capture.shader);
    write_file(folder_ / file, bytes_of(shader.spirv));
    text_ += "\n";
    line("{{  // {}\n    Dispatch d;\n    d.shader = \"{}\";", c_string(display_name(capture)),
         file);
    if (state.entry_point != "main") line("  d.entry_point = {};", c_string(state.entry_point));
    if (state.stage_flags != 0) line("  d.stage_flags = {:#x};", state.stage_flags);
    if (state.required_subgroup_size != 0)
      line("  d.subgroup_size = {};", state.required_subgroup_size);
    if (const auto& robust = state.robustness)
      line("  d.robustness = {{{}, {}, {}}};", robust->storage_buffers, robust->uniform_buffers,
           robust->images);
    for (const auto& [id, value] : state.specialization)
      line("  d.specialization[{}] = {};  // {}", id,
           c_bytes(shader, {spirv::AddressRoot::kSpecConstant, 0, id}, value), bits_of(value));
    if (!shader.push_constants.empty())
      line("  d.push_constants = {};", c_bytes(shader, {}, shader.push_constants));
    for (const spirv::Resource& resource : shader.interface.resources)
      if (resource.access.used && resource.set != kAddressedSet)
        add_binding(capture, shader, resource);
    if (shader.base_group != Groups{}) line("  d.base_group = {};", c_extent(shader.base_group));
    line("  d.groups = {};\n    r.dispatch(d);\n  }}", c_extent(shader.groups));
  }

  void add_outputs() {
    text_ += "\n";
    line("r.barrier();");
    if (capture_.lost_device) return;
    Coverage left;
    for (uint32_t i = 0; i < capture_.regions.size(); ++i) {
      const Region& region = capture_.regions[i];
      left.push_back(bytes_in(capture_.trimmed ? region.after : region.changes()));
      if (region.image && !left.back().empty()) line("r.from_image(m{});", i);
    }
    // Bytes have the type of the last step that wrote them, and of its binding that starts nearest
    // before them.
    std::vector<const View*> views;
    for (const View& view : capture_.views)
      if (const spirv::Resource* resource = shader_.interface.find(view.set, view.binding);
          view.region && resource != nullptr && resource->access.written)
        views.push_back(&view);
    std::ranges::stable_sort(views, std::greater(), [](const View* view) {
      return std::pair(step_of_set(view->set), view->range.begin);
    });
    for (const View* view : views) {
      RangeSet own = left[*view->region] & RangeSet(view->range);
      for (Pass& pass : shader_.passes)
        if (pass.step == step_of_set(view->set)) own = own & pass.written[*view->region];
      const Format* format = find_format(view->format);
      add_output(shader_.describe_binding(view->set, view->binding, view->element),
                 format != nullptr ? format->component
                                   : shader_.interface.find(view->set, view->binding)->element,
                 *view->region, own);
      left[*view->region] = left[*view->region] - own;
    }
    for (uint32_t i = 0; i < left.size(); ++i)
      add_output(strf("buffer m{}", i), Scalar::kUnknown, i, left[i]);
  }

  void add_output(const std::string& name, Scalar type, uint32_t region, const RangeSet& bytes) {
    const char* type_name = type == Scalar::kF16   ? "kF16"
                            : type == Scalar::kF32 ? "kF32"
                            : type == Scalar::kF64 ? "kF64"
                                                   : "kBytes";
    for (const Range& range : bytes)
      line("r.expect({}, {}, m{}, {}, {}, {});", c_string(name),
           range.size() % scalar_bytes(type) == 0 ? type_name : "kBytes", region,
           offset_of(region, range.begin), range.size(),
           expected_.add(replayer_.folder().read(capture_.regions[region].after, range)));
  }

  Replayer& replayer_;
  const Capture& capture_;
  Shader shader_;
  Path folder_;
  DataFile input_;
  DataFile expected_;
  std::vector<uint64_t> input_addresses_;  // Their offsets in input.bin.
  std::string text_;
};

}  // namespace

void write_program(Replayer& replayer, const Shader& captured, std::optional<double> max_nmse,
                   const Path& folder) {
  ProgramWriter(replayer, captured, folder).write(max_nmse);
}

}  // namespace vkr
