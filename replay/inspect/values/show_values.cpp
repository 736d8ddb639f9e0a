#include "replay/inspect/values/show_values.h"

#include <algorithm>
#include <numeric>

#include "common/format/extents.h"
#include "common/vulkan/descriptor_types.h"
#include "replay/check/output/output_comparer.h"
#include "replay/inspect/values/picture.h"
#include "replay/inspect/values/slice.h"
#include "replay/inspect/values/summary.h"
#include "replay/source/fit.h"
#include "replay/store/each_capture.h"
#include "replay/worker/output_dump.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

constexpr size_t kUsualValues = 8;
constexpr size_t kMaxValues = 4096;

// The states of one binding. The last two may be missing.
struct BindingStates {
  BindingBytes before;
  std::optional<BindingBytes> after;
  std::optional<BindingBytes> variant;
};

// Runs the shader, and leaves its outputs in the folder `outputs`.
struct DumpOutputs {
  CaptureFolder folder;
  Shader captured;
  Shader shader;
  ReplayOptions replay;
  Path outputs;

  Notes run() const {
    Replayer replayer(folder, replay, {&captured, &shader});
    if (!replayer.replay_device().executes())
      throw Error::could_not("this driver runs nothing, so it gives no outputs");
    const Program program = replayer.build(shader);
    dump_outputs(replayer, replayer.build(captured), program, outputs);
    Notes notes;
    notes.add(program.shader.notes);
    if (const std::string mismatch = replayer.replay_device().subgroup_mismatch(program.shader);
        !mismatch.empty())
      notes.add(mismatch);
    return notes;
  }
};

Notes replay_into(const CaptureFolder& folder, const Shader& captured, const Shader& shader,
                  ReplayOptions replay, const Path& outputs) {
  replay.emulates_subgroups = true;
  return process::ask(replay.isolation, DumpOutputs{folder, captured, shader, replay, outputs});
}

class BindingViewer {
 public:
  BindingViewer(const CaptureFolder& folder, const Shader& shader, const View& view,
                const ShowOptions& options, const Path& outputs)
      : folder_(folder),
        view_(view),
        resource_(*shader.interface.find(view.set, view.binding)),
        options_(options) {
    if (!view.region) {
      states_.before = {view.data, RangeSet({0, view.data.size()})};
    } else {
      load(folder.capture().regions[*view.region], outputs / (binding_file_name(view) + ".bin"));
    }
    const std::optional<Scalar> given = given_type(resource_, options.check);
    const Format* format = find_format(view.format);
    type_ = given.value_or(format != nullptr ? format->component : resource_.element);
    if (type_ == Scalar::kUnknown) type_ = Scalar::kU8;
    if (!given && format == nullptr) find_members(shader);
    shape_ = options.shape.empty()
                 ? usual_shape(format)
                 : parse_shape(options.shape, states_.before.bytes.size() / scalar_bytes(type_));
  }

  ShownBinding show() const {
    ShownBinding out{describe(spirv::plain_field(type_))};
    out.name = resource_.name.empty() ? view_.buffer_name : resource_.name;
    if (view_.set != kAddressedSet) out.set = view_.set;
    out.binding = view_.binding;
    out.element = view_.element;
    out.size_bytes = view_.range.size() + view_.data.size();
    out.written = is_written();
    out.shape = shape_;
    out.value_map = heat_map(states_.after ? *states_.after : states_.before, type_);
    if (states_.after && states_.variant) add_difference(out);
    // With members and no shape, --at counts the elements of their arrays.
    const bool slices_members = !members_.empty() && options_.shape.empty();
    if (!slices_members)
      for (const uint64_t index : chosen_indices(out))
        out.values.push_back(
            value_at(index_text(index, shape_), index * scalar_bytes(type_), type_));
    for (const spirv::BlockField& field : members_) {
      out.members.push_back(describe(field));
      if (slices_members) add_member_values(field, out.members.back());
    }
    if (!options_.npy.empty()) write_files(out);
    return out;
  }

 private:
  bool is_written() const { return resource_.access.written && is_writable_descriptor(view_.type); }

  void load(const Region& region, const Path& replayed) {
    constexpr uint64_t kLongBindingBytes = 64 << 20;
    const Capture& capture = folder_.capture();
    const bool has_outputs = is_written() && !capture.outputs_hashed && !capture.lost_device;
    const std::vector<Extent> after = has_outputs ? region.final_contents() : region.before;
    // A binding may reach to the end of a large buffer, of which the capture keeps only the start.
    Range range = view_.range;
    if (const RangeSet kept = bytes_in(after) & RangeSet(range);
        range.size() > kLongBindingBytes && !region.image)
      range.end = kept.empty() ? range.begin : kept.ranges().back().end;
    const auto read = [&](const std::vector<Extent>& contents) {
      return BindingBytes{folder_.read(contents, range, 0),
                          moved_part(bytes_in(contents), range, 0)};
    };
    states_.before = read(region.before);
    if (has_outputs) states_.after = read(after);
    if (!fs::exists(replayed)) return;
    const std::string bytes = read_file(replayed, kMaxCaptureBytes).substr(0, range.size());
    states_.variant = {{bytes.begin(), bytes.end()},
                       has_outputs ? states_.after->kept : RangeSet({0, range.size()})};
  }

  // Of several declarations, the one with the most members says most about the data.
  void find_members(const Shader& shader) {
    const spirv::Module module(shader.spirv, shader.label);
    const spirv::Types types(module, shader.state.specialization);
    for (const spirv::Declaration& declaration : resource_.declarations)
      if (auto fields = spirv::block_fields(module, types, declaration.variable);
          fields.size() > std::max<size_t>(members_.size(), 1))
        members_ = std::move(fields);
  }

  // An image is shown by its first mip level, with its layers or slices below each other.
  std::vector<uint64_t> usual_shape(const Format* format) const {
    const uint64_t count = states_.before.bytes.size() / scalar_bytes(type_);
    if (!view_.image_view || format->block_extent[0] != 1 ||
        format->block_bytes % scalar_bytes(type_) != 0)
      return {count};
    const ImageInfo& image = *folder_.capture().regions[*view_.region].image;
    const auto length = [&](size_t axis) {
      return std::max<uint64_t>(image.extent[axis] >> view_.image_view->mip, 1);
    };
    const uint64_t components = format->block_bytes / scalar_bytes(type_);
    const uint64_t rows =
        length(1) * (image.type == VK_IMAGE_TYPE_3D ? length(2) : view_.image_view->layers);
    return rows * length(0) * components <= count ? std::vector{rows, length(0), components}
                                                  : std::vector{count};
  }

  ShownArray describe(const spirv::BlockField& field) const {
    ShownArray out{field.name, field.type, summarize_values(states_.before, field)};
    if (states_.after) out.after = summarize_values(*states_.after, field);
    if (states_.variant) out.variant = summarize_values(*states_.variant, field);
    return out;
  }

  void add_difference(ShownBinding& out) const {
    measure::DifferenceCounter counter(type_, options_.check.tolerance);
    counter.add(states_.after->bytes, states_.variant->bytes, 0, states_.after->kept);
    if (const measure::Difference difference = counter.finish(); difference.differing > 0)
      out.difference = Mismatch::of(view_, out.name, type_, difference);
    out.error_map = heat_map(*states_.after, type_, &*states_.variant);
  }

  // Without --at, the values start at the first difference, or else at the first NaN.
  std::vector<uint64_t> chosen_indices(const ShownBinding& out) const {
    if (!options_.at.empty()) return slice_indices(options_.at, shape_, kMaxValues);
    const BindingBytes& latest = states_.after ? *states_.after : states_.before;
    uint64_t first =
        out.after.value_or(out.before)
            .first_nan.value_or(
                latest.kept.empty() ? 0 : latest.kept.begin()->begin / scalar_bytes(type_));
    if (out.difference) first = out.difference->first.index;
    std::vector<uint64_t> indices;
    for (uint64_t i = first; i < std::min(first + kUsualValues, element_count()); ++i)
      indices.push_back(i);
    return indices;
  }

  uint64_t element_count() const {
    return std::accumulate(shape_.begin(), shape_.end(), uint64_t{1}, std::multiplies());
  }

  ShownValue value_at(std::string at, uint64_t offset, Scalar type) const {
    const auto text = [&](const BindingBytes* contents) {
      const std::optional<uint64_t> bits =
          contents != nullptr ? contents->bits_at(offset, type) : std::nullopt;
      return bits ? scalar_text(type, *bits) : "";
    };
    return {std::move(at), text(&states_.before), text(states_.after ? &*states_.after : nullptr),
            text(states_.variant ? &*states_.variant : nullptr)};
  }

  void add_member_values(const spirv::BlockField& field, ShownArray& out) const {
    const uint64_t size_bytes = states_.before.bytes.size();
    std::vector<uint64_t> shape;
    for (const auto& [count, stride] : field.dimensions)
      shape.push_back(count != 0 ? count
                                 : (size_bytes - std::min(field.offset, size_bytes) + stride - 1) /
                                       stride);
    if (shape.empty()) return out.values.push_back(value_at("", field.offset, field.type));
    const bool is_sliced = !options_.at.empty() && field.dimensions[0].count == 0;
    if (shape[0] == 0) return;
    for (const uint64_t index : slice_indices(is_sliced ? options_.at : ":", shape,
                                              is_sliced ? kMaxValues : kUsualValues)) {
      uint64_t offset = field.offset;
      for (uint64_t rest = index, i = shape.size(); i-- > 0; rest /= shape[i])
        offset += rest % shape[i] * field.dimensions[i].stride;
      out.values.push_back(value_at(index_text(index, shape), offset, field.type));
    }
  }

  void write_files(ShownBinding& out) const {
    make_folders(options_.npy);
    const auto write = [&](const char* state, const BindingBytes& contents) {
      const TypedArray array{
          type_,
          shape_,
          {contents.bytes.begin(),
           contents.bytes.begin() + static_cast<ptrdiff_t>(element_count() * scalar_bytes(type_))}};
      const auto add = [&](const char* ending, const Bytes& bytes) {
        out.files.push_back(
            (options_.npy / strf("{}.{}.{}", binding_file_name(view_), state, ending)).string());
        replace_file(out.files.back(), bytes);
      };
      add("npy", npy_file(array));
      if (view_.image_view && shape_.size() == 3 &&
          find_format(view_.format)->component != Scalar::kUnknown)
        add("png",
            png_file(array, enum_name("VkFormat", view_.format).starts_with("VK_FORMAT_B8")));
    };
    write("before", states_.before);
    // What the shader cannot write is the same afterwards.
    if (states_.after || !is_written())
      write("after", states_.after ? *states_.after : states_.before);
    if (states_.variant) write("variant", *states_.variant);
  }

  const CaptureFolder& folder_;
  const View& view_;
  const spirv::Resource& resource_;
  const ShowOptions& options_;
  BindingStates states_;
  Scalar type_ = Scalar::kU8;
  std::vector<uint64_t> shape_;
  std::vector<spirv::BlockField> members_;
};

std::vector<View> views_to_show(const Capture& capture, const Shader& shader,
                                const ShowOptions& options, Notes& notes) {
  constexpr size_t kMaxViews = 64;
  const size_t bracket = options.binding.find('[');
  std::vector<View> views =
      options.binding.empty()
          ? capture.views
          : views_named(capture, shader.interface, options.binding.substr(0, bracket));
  std::erase_if(views, [&](const View& view) {
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    return (!view.region && view.data.empty()) || resource == nullptr ||
           (options.only_outputs && !resource->access.written) ||
           (options.binding.empty() && !resource->access.used) ||
           (bracket != std::string::npos &&
            options.binding.substr(bracket) != strf("[{}]", view.element));
  });
  if (views.empty() && !options.binding.empty())
    throw Error::bad_input(
        "the capture has no binding {} with data; `vkreplay info` lists the bindings",
        options.binding);
  if (views.size() > kMaxViews) {
    notes.add(strf("only the first {} of {} descriptors are shown; name one as BINDING[ELEMENT]",
                   kMaxViews, views.size()));
    views.resize(kMaxViews);
  }
  return views;
}

}  // namespace

ShowResult show_values(const CaptureFolder& folder, VariantMaker& maker,
                       const ShowOptions& options) {
  const Capture& capture = folder.capture();
  const Shader& captured = maker.captured();
  ShowResult result{{}, identity_of(folder)};
  if (options.binding.empty() && (!options.at.empty() || !options.shape.empty()))
    throw Error::bad_input("--at and --shape are for one binding; name it after the capture");
  for (const auto& [key, type] : options.check.types)
    if (!key.empty() && views_named(capture, captured.interface, key).empty())
      throw Error::bad_input("--type names {}, which is no binding of the capture", key);
  const std::vector<View> views = views_to_show(capture, captured, options, result.notes);
  const ScratchFolder outputs;
  if (options.replays || !options.variant.empty()) {
    result.notes.add(
        replay_into(folder, captured, maker.make(options.variant), options.replay, outputs.path()));
    result.variant = options.variant.empty() ? "a replay" : options.variant.label();
  }
  for (const View& view : views)
    result.bindings.push_back(
        BindingViewer(folder, captured, view, options, outputs.path()).show());
  result.notes.add(capture.notes);
  if (capture.outputs_hashed)
    result.notes.add(
        "the capture keeps only hashes of its outputs; --replay shows those of a replay");
  if (capture.trimmed && !options.npy.empty())
    result.notes.add(
        "in the files, values that the capture has dropped are 0; `capture --no-trim` keeps them");
  return result;
}

}  // namespace vkr
