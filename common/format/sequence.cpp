#include "common/format/sequence.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/format/extents.h"

namespace vkr {

std::string StepRange::text() const {
  return first == last ? strf("{}", first) : strf("{}-{}", first, last);
}

StepRange parse_steps(std::string_view text) {
  const size_t dash = text.find('-');
  const auto first = parse_unsigned(trim(text.substr(0, dash)));
  const auto last =
      dash == std::string_view::npos ? first : parse_unsigned(trim(text.substr(dash + 1)));
  if (!first || !last || *first > *last || *last >= kMaxSteps)
    throw Error::bad_input("\"{}\" is neither a step, such as 3, nor a range of steps, such as 3-5",
                           text);
  return {static_cast<uint32_t>(*first), static_cast<uint32_t>(*last)};
}

Capture with_steps(Capture capture) {
  if (!capture.steps.empty()) return capture;
  Step& step = capture.steps.emplace_back(Step{capture});
  for (uint32_t i = 0; i < capture.regions.size(); ++i) {
    step.reads[i] = bytes_in(capture.regions[i].before);
    step.outputs[i] = capture.regions[i].changes();
  }
  return capture;
}

Coverage inputs_of(const Capture& sequence, StepRange steps) {
  Coverage inputs(sequence.regions.size());
  Coverage written(inputs.size());
  const auto read = [&](size_t region, const RangeSet& bytes) {
    inputs[region] = inputs[region] | (bytes - written[region]);
  };
  for (uint32_t i = steps.first; i <= steps.last; ++i) {
    const Step& step = sequence.steps[i];
    for (const QueueCommand& command :
         i > steps.first ? std::span(step.commands) : std::span<const QueueCommand>()) {
      if (command.from) read(command.from->memory, RangeSet(command.from->range));
      if (command.to)
        written[command.to->memory] = written[command.to->memory] | bytes_in(command.data);
    }
    for (const auto& [region, bytes] : step.reads) read(region, bytes);
    for (const auto& [region, extents] : step.outputs)
      written[region] = written[region] | bytes_in(extents);
  }
  return inputs;
}

SequenceCut::SequenceCut(const Capture& sequence, StepRange steps,
                         const std::vector<View>& more_views)
    : sequence_(sequence), steps_(steps), more_views_(more_views) {
  cut_.trimmed = true;
  cut_.ran = sequence.ran;
  cut_.created = sequence.created;
  cut_.application = sequence.application;
  cut_.device = sequence.device;
  cut_.queue = sequence.queue;
  cut_.notes = sequence.notes;
  choose_regions();
  fill_regions();
}

void SequenceCut::choose_regions() {
  // Each region takes allocations in a replay, and devices limit their number.
  constexpr size_t kMaxParts = 16;
  std::vector<Place> used;
  const auto add_views = [&](const std::vector<View>& views) {
    for (const View& view : views)
      if (view.region) used.push_back({*view.region, view.range});
  };
  add_views(more_views_);
  for (uint32_t i = steps_.first; i <= steps_.last; ++i) {
    add_views(sequence_.steps[i].views);
    for (const QueueCommand& command : sequence_.steps[i].commands)
      for (const std::optional<Place>& place : {command.from, command.to})
        if (place && i > steps_.first) used.push_back(*place);
  }
  std::ranges::sort(used, {}, [](const Place& place) { return place.range.begin; });
  Coverage parts(sequence_.regions.size());
  for (const auto& [index, range] : used) {
    const Region& region = sequence_.regions[index];
    parts[index].add(region.image ? Range{0, region.size_bytes} : range);
  }
  for (size_t i = 0; i < parts.size(); ++i)
    for (const Range& range : parts[i].coarsened(kMaxParts)) places_.push_back({i, range});
}

void SequenceCut::fill_regions() {
  for (const auto& [index, range] : places_) {
    Region& region = cut_.regions.emplace_back(sequence_.regions[index]);
    region.size_bytes = range.size();
    region.allocation_offset += range.begin;
    region.before = moved_part(region.before, range, 0);
    region.after.clear();
    region.written.reset();
    for (uint32_t i = 0; i <= steps_.last; ++i) {
      const Step& step = sequence_.steps[i];
      for (const QueueCommand& command : step.commands)
        if (command.to && command.to->memory == index)
          overlay(i <= steps_.first ? region.before : region.after,
                  moved_part(command.data, range, 0));
      if (const auto output = step.outputs.find(index); output != step.outputs.end())
        overlay(i < steps_.first ? region.before : region.after,
                moved_part(output->second, range, 0));
    }
  }
}

void SequenceCut::set_scratch(const Coverage& scratch) {
  const Coverage inputs = inputs_of(sequence_, steps_);
  for (size_t i = 0; i < places_.size(); ++i) {
    const auto& [index, range] = places_[i];
    Region& region = cut_.regions[i];
    const RangeSet all({0, region.size_bytes});
    const RangeSet& bytes = cut_.scratch.emplace_back(moved_part(scratch[index], range, 0));
    // What an earlier round of the application left there must not pass for a variant's result.
    region.before = part_of(region.before, all - ((bytes & bytes_in(region.after)) -
                                                  moved_part(inputs[index], range, 0)));
    region.after = part_of(region.after, all - bytes);
  }
}

Place SequenceCut::moved(const Place& place) const {
  const auto found = std::ranges::lower_bound(
      places_, std::pair(place.memory, place.range.end), {},
      [](const Place& one) { return std::pair(one.memory, one.range.end); });
  return {static_cast<uint64_t>(found - places_.begin()),
          {place.range.begin - found->range.begin, place.range.end - found->range.begin}};
}

View SequenceCut::moved(View view) const {
  if (!view.region) return view;
  const Place place = moved(Place{*view.region, view.range});
  view.region = place.memory;
  view.range = place.range;
  return view;
}

Capture SequenceCut::capture_of(const Dispatch& dispatch) const {
  Capture capture = cut_;
  static_cast<Dispatch&>(capture) = dispatch;
  for (View& view : capture.views) view = moved(view);
  return capture;
}

PassCapture SequenceCut::pass_of(uint32_t step, const Dispatch& dispatch,
                                 std::vector<QueueCommand> commands) const {
  Capture capture = capture_of(dispatch);
  // A long sequence would otherwise hold every extent once for each step.
  Coverage bound(capture.regions.size());
  for (const View& view : capture.views)
    if (view.region) bound[*view.region].add(view.range);
  for (size_t i = 0; i < bound.size(); ++i)
    for (std::vector<Extent>* extents : {&capture.regions[i].before, &capture.regions[i].after})
      *extents = part_of(*extents, bound[i]);
  for (QueueCommand& command : commands) {
    if (command.from) command.from = moved(*command.from);
    if (!command.to) continue;
    const Place to = moved(*command.to);
    command.data = moved_part(command.data, command.to->range, to.range.begin);
    command.to = to;
  }
  return {step, std::make_shared<Capture>(std::move(capture)), std::move(commands)};
}

std::vector<PassCapture> SequenceCut::passes() const {
  std::vector<PassCapture> passes;
  for (uint32_t i = steps_.first; i <= steps_.last; ++i) {
    const Step& step = sequence_.steps[i];
    passes.push_back(
        pass_of(i, step, i > steps_.first ? step.commands : std::vector<QueueCommand>()));
    for (uint32_t region = 0; region < places_.size(); ++region)
      if (const auto output = step.outputs.find(places_[region].memory);
          output != step.outputs.end())
        passes.back().written[region] =
            moved_part(bytes_in(output->second), places_[region].range, 0);
  }
  return passes;
}

Capture SequenceCut::whole() const {
  const Step& main =
      sequence_
          .steps[steps_.contains(sequence_.selected_step) ? sequence_.selected_step : steps_.first];
  Dispatch all{main.name, main.shader, main.groups, main.base_group, main.labels, main.occurrence};
  std::map<uint64_t, View> addressed;
  const auto add_views = [&](uint32_t step, const std::vector<View>& views) {
    for (View view : views) {
      view.set = set_in_step(step, view.set);
      if (view.set == kAddressedSet)
        addressed.emplace(view.address, view).first->second.holds_addresses |= view.holds_addresses;
      else
        all.views.push_back(view);
    }
  };
  for (uint32_t i = steps_.first; i <= steps_.last; ++i) {
    const Step& step = sequence_.steps[i];
    add_views(i, step.views);
    // The next three decide how the device is set up.
    all.set_layouts.insert(all.set_layouts.end(), step.set_layouts.begin(), step.set_layouts.end());
    all.missing.insert(all.missing.end(), step.missing.begin(), step.missing.end());
    if (all.pipeline.required_subgroup_size == 0)
      all.pipeline.required_subgroup_size = step.pipeline.required_subgroup_size;
  }
  add_views(kMaxSteps, more_views_);
  for (uint32_t element = 0; const auto& [address, view] : addressed)
    all.views.emplace_back(view).element = element++;
  Capture whole = capture_of(all);
  // The steps warm the caches for each other. Only the other memory that comes between two rounds
  // counts.
  whole.cache_history = sequence_.cache_history;
  for (size_t i = 0; whole.cache_history && i < whole.cache_history->size(); ++i)
    std::erase_if((*whole.cache_history)[i],
                  [](const Touch& touch) { return touch.view.has_value(); });
  return whole;
}

}  // namespace vkr
