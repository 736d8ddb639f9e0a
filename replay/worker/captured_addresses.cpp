#include "replay/worker/captured_addresses.h"

#include "common/base/text.h"
#include "common/format/extents.h"

namespace vkr {
namespace {

spirv::AddressLayout address_layout_of(const Words& code, const PipelineState& state) {
  const spirv::Module module(code, "the shader");
  return spirv::find_address_layout(module, {module, state.specialization});
}

// Reads regions in pages, and keeps a bounded number of them.
class RegionPages {
 public:
  RegionPages(const CaptureFolder& folder, const std::vector<std::vector<Extent>>& contents)
      : folder_(folder), contents_(contents) {}

  std::pair<uint64_t, ByteView> read(size_t region, uint64_t offset) {
    constexpr uint64_t kMaxHeldBytes = 512 << 20;
    const uint64_t begin = offset / kMaxExtentBytes * kMaxExtentBytes;
    if (!pages_.contains({region, begin})) {
      if (held_bytes_ > kMaxHeldBytes) {
        pages_.clear();
        held_bytes_ = 0;
      }
      // An address may start in the last word of a page.
      const uint64_t end =
          std::min(begin + kMaxExtentBytes + 4, folder_.capture().regions[region].size_bytes);
      pages_[{region, begin}] = folder_.read(contents_[region], {begin, end});
      held_bytes_ += end - begin;
    }
    return {begin, pages_[{region, begin}]};
  }

 private:
  const CaptureFolder& folder_;
  const std::vector<std::vector<Extent>>& contents_;
  std::map<std::pair<size_t, uint64_t>, Bytes> pages_;
  uint64_t held_bytes_ = 0;
};

std::string doubt_about(const spirv::FoundAddress& found, const Capture& dispatch) {
  std::string place = strf("{} of {}", found.offset,
                           found.memory == spirv::AddressSearch::kFirstConstants
                               ? "the push constants"
                               : "a specialization constant or an inline uniform block");
  for (const View& view : dispatch.views)
    if (view.region == found.memory && RangeSet(view.range).contains(found.offset)) {
      place = strf("{} of {}", found.offset - view.range.begin,
                   binding_text(view.set, view.binding, view.element));
      break;
    }
  return strf(
      "it cannot be told whether the value {:#x} at byte {} is a device address or data: the "
      "shader "
      "may use it as either",
      found.value, place);
}

std::vector<std::vector<Extent>> first_contents(const Capture& capture) {
  std::vector<std::vector<Extent>> contents;
  contents.reserve(capture.regions.size());
  for (const Region& region : capture.regions) contents.push_back(region.before);
  return contents;
}

// What the application's step wrote, by region. A pass has the step's views, in parts of its
// regions.
std::map<uint32_t, std::vector<Extent>> outputs_of(const CaptureFolder& folder,
                                                   const PassCapture& pass) {
  std::map<uint32_t, std::vector<Extent>> outputs;
  if (pass.step >= folder.stored().steps.size()) return outputs;
  const Step& step = folder.stored().steps[pass.step];
  for (size_t i = 0; i < step.views.size(); ++i) {
    const View& own = step.views[i];
    const View& moved = pass.capture->views.at(i);
    if (const auto output = own.region ? step.outputs.find(*own.region) : step.outputs.end();
        output != step.outputs.end())
      overlay(outputs[*moved.region], moved_part(output->second, own.range, moved.range.begin));
  }
  return outputs;
}

}  // namespace

CapturedAddresses::CapturedAddresses(const Capture& capture) : places_(capture.regions.size()) {
  for (const View& view : capture.views) {
    if (view.set != kAddressedSet) continue;
    map_.add(buffers_.size(), view.address, view.range.size());
    buffers_.push_back(&view);
  }
}

CapturedAddresses::CapturedAddresses(const CaptureFolder& folder)
    : CapturedAddresses(folder.capture()) {
  if (buffers_.empty()) return;
  if (folder.passes().empty())
    search(folder, folder.capture(), folder.spirv(), first_contents(folder.capture()));
  else
    search_sequence(folder);
}

void CapturedAddresses::search(const CaptureFolder& folder, const Capture& dispatch,
                               const Words& code,
                               const std::vector<std::vector<Extent>>& contents) {
  const spirv::AddressLayout layout = address_layout_of(code, dispatch.pipeline);
  RegionPages pages(folder, contents);
  spirv::AddressSearch search(
      layout, map_,
      {[&](size_t i) {
         return spirv::MemorySpan{*buffers_[i]->region, buffers_[i]->range};
       },
       [&](size_t region, uint64_t offset) { return pages.read(region, offset); }},
      passed_on_);
  search.add_constants(dispatch.push_constants, dispatch.pipeline.specialization);
  for (const View& view : dispatch.views) {
    const spirv::AddressRoot root{spirv::AddressRoot::kBinding, view.set, view.binding};
    if (view.region) search.add(root, {*view.region, view.range});
    if (!view.data.empty()) search.add_constants(root, view.data);
  }
  for (const spirv::FoundAddress& found : search.finish()) {
    if (found.is_doubtful && doubt_.empty()) doubt_ = doubt_about(found, dispatch);
    if (found.is_address && found.memory < places_.size())
      places_[found.memory].emplace(found.offset, found.value);
  }
}

// An address that a step uses may have been put there by the steps and the copies before it, so the
// search goes backwards.
void CapturedAddresses::search_sequence(const CaptureFolder& folder) {
  const std::vector<PassCapture>& passes = folder.passes();
  // What each pass and the commands before it replaced, so that it can be put back.
  struct Replaced {
    size_t region;
    std::vector<Extent> extents;
  };
  std::vector<std::vector<Replaced>> by_commands(passes.size());
  std::vector<std::vector<Replaced>> by_pass(passes.size());
  std::vector<std::vector<Extent>> contents = first_contents(folder.capture());
  const auto write = [&](std::vector<Replaced>& log, size_t region,
                         const std::vector<Extent>& data) {
    log.insert(log.begin(), {region, part_of(contents[region], bytes_in(data))});
    overlay(contents[region], data);
  };
  for (size_t i = 0; i < passes.size(); ++i) {
    for (const QueueCommand& command : passes[i].commands)
      if (command.to) write(by_commands[i], command.to->memory, command.data);
    for (const auto& [region, output] : outputs_of(folder, passes[i]))
      write(by_pass[i], region, output);
  }
  for (size_t i = passes.size(); i-- > 0;) {
    const PassCapture& pass = passes[i];
    for (const auto& [region, written] : pass.written)
      for (const auto& [offset, value] : places_[region])
        if (written.contains(offset)) passed_on_.insert(map_.find(value)->buffer);
    for (const Replaced& old : by_pass[i]) overlay(contents[old.region], old.extents);
    if (!passed_on_.empty() ||
        std::ranges::count(pass.capture->views, kAddressedSet, &View::set) > 0)
      search(folder, *pass.capture, folder.spirv_of_step(pass.step), contents);
    for (const Replaced& old : by_commands[i]) overlay(contents[old.region], old.extents);
    for (auto command = pass.commands.rbegin(); command != pass.commands.rend(); ++command)
      if (command->kind == QueueCommand::kCopy) follow_copy(*command);
  }
}

void CapturedAddresses::follow_copy(const QueueCommand& copy) {
  const Range to = copy.to->range;
  const auto& places = places_[copy.to->memory];
  const std::vector<std::pair<uint64_t, uint64_t>> copied(places.lower_bound({to.begin, 0}),
                                                          places.lower_bound({to.end, 0}));
  for (const auto& [offset, value] : copied)
    if (offset + 8 <= to.end)
      places_[copy.from->memory].emplace(offset - to.begin + copy.from->range.begin, value);
}

RangeSet CapturedAddresses::bytes_of(size_t region) const {
  RangeSet bytes;
  for (const auto& [offset, value] : places_[region]) bytes.add({offset, offset + 8});
  return bytes;
}

std::vector<uint64_t> CapturedAddresses::in_memory(size_t region, uint64_t offset,
                                                   ByteView bytes) const {
  std::vector<uint64_t> offsets;
  for (auto place = places_[region].lower_bound({offset, 0});
       place != places_[region].end() && place->first + 8 <= offset + bytes.size(); ++place)
    if (bits_of(bytes.subspan(place->first - offset, 8)) == place->second)
      offsets.push_back(place->first - offset);
  return offsets;
}

std::vector<uint64_t> CapturedAddresses::in_constants(const Shader& shader,
                                                      const spirv::AddressRoot& root,
                                                      ByteView bytes) const {
  bool may_have_one = false;
  map_.scan(bytes, [&](uint64_t, AddressMap::Place) { may_have_one = true; });
  if (!may_have_one) return {};
  const spirv::AddressLayout layout = address_layout_of(shader.spirv, shader.state);
  spirv::AddressSearch search(layout, map_, {}, passed_on_);
  search.add_constants(root, bytes);
  std::vector<uint64_t> offsets;
  for (const spirv::FoundAddress& found : search.finish())
    if (found.is_address) offsets.push_back(found.offset);
  return offsets;
}

std::vector<uint64_t> CapturedAddresses::in_push_constants(const Capture& capture,
                                                           const Shader& shader) {
  return CapturedAddresses(capture).in_constants(shader, {}, capture.push_constants);
}

}  // namespace vkr
