#include "replay/application/captures/join.h"

#include <algorithm>

#include "common/format/extents.h"
#include "replay/application/captures/blob_sources.h"
#include "replay/application/captures/prove_and_trim.h"
#include "replay/application/captures/shared_regions.h"

namespace vkr {
namespace {

constexpr size_t kMaxStoredReads = 64;
constexpr size_t kMaxPiecesOfWrite = 64;

std::vector<const Capture*> captures_of(const std::vector<JoinedStep>& steps) {
  std::vector<const Capture*> captures;
  for (const JoinedStep& step : steps) captures.push_back(&step.folder->capture());
  return captures;
}

// The host, or a command whose target is not known, may have written any memory there.
bool may_write_anywhere(const QueueCommand& command) {
  return command.kind == QueueCommand::kSubmission || command.kind == QueueCommand::kWait ||
         (command.kind == QueueCommand::kWrite && !command.to);
}

class Joiner {
 public:
  Joiner(const std::vector<JoinedStep>& sources, const JoinOptions& options)
      : sources_(sources),
        options_(options),
        layout_(captures_of(sources)),
        sequence_(sources[options.selected].folder->capture()),
        known_(layout_.regions().size()) {
    sequence_.regions = layout_.regions();
    sequence_.trimmed = true;
    sequence_.position.reset();
    sequence_.replaced.reset();
    sequence_.selected_step = options.selected;
    sequence_.steps_are_context = options.steps_are_context;
    for (const JoinedStep& source : sources) add(source);
    sequence_.views = sequence_.steps[options.selected].views;
  }

  void write(const Path& destination) {
    CaptureWriter writer(destination.parent_path());
    for (Region& region : sequence_.regions) blobs_.store(region.before, writer);
    for (size_t i = 0; i < sources_.size(); ++i) {
      Step& step = sequence_.steps[i];
      if (i != options_.selected) step.code = writer.store(bytes_of(sources_[i].folder->spirv()));
      std::erase_if(step.commands, [](const QueueCommand& command) {
        return command.kind >= QueueCommand::kDraw ||
               (command.kind == QueueCommand::kWrite && command.data.empty());
      });
      for (QueueCommand& command : step.commands) store(command, writer);
      for (auto& [region, extents] : step.outputs) {
        blobs_.store(extents, writer);
        overlay(sequence_.regions[region].after, extents);
      }
    }
    writer.describe(sequence_, sources_[options_.selected].folder->spirv());
    if (!writer.publish(destination))
      throw Error::could_not("{} already exists", destination.string());
  }

 private:
  // Region::after holds what the steps so far have written.
  void store(QueueCommand& command, CaptureWriter& writer) {
    if (!command.to) return;
    if (command.from) {
      std::vector<Extent> source = sequence_.regions[command.from->memory].before;
      overlay(source, sequence_.regions[command.from->memory].after);
      command.data = moved_part(source, command.from->range, command.to->range.begin);
    } else {
      blobs_.store(command.data, writer);
    }
    overlay(sequence_.regions[command.to->memory].after, command.data);
  }

  void add(const JoinedStep& source) {
    const Capture& capture = source.folder->capture();
    blobs_.add(*source.folder);
    for (const std::string& note : capture.notes)
      if (std::ranges::count(sequence_.notes, note) == 0) sequence_.notes.push_back(note);
    Step& step = sequence_.steps.emplace_back(Step{capture});
    for (View& view : step.views) view = layout_.moved(capture, view);
    if (sequence_.steps.size() > 1 && !options_.has_gaps)
      for (const QueueCommand& command : capture.position->commands) add_command(command);

    Coverage kept_before;
    Coverage kept_after;
    for (size_t i = 0; i < capture.regions.size(); ++i) {
      const RangeSet& written = source.accesses.written[i];
      const KeptBytes kept =
          choose_kept(capture.regions[i], source.accesses.read[i], written, !written.empty());
      kept_before.push_back(options_.keeps_all_bound_memory
                                ? RangeSet({0, capture.regions[i].size_bytes})
                                : kept.before);
      kept_after.push_back(kept.after);
    }
    auto before = layout_.moved(capture, &Region::before);
    auto needed =
        layout_.moved(capture, source.accesses.read | (kept_after - source.accesses.written));
    for (const auto& [region, bytes] : layout_.moved(capture, kept_before))
      add_inputs(region, part_of(before[region], bytes), needed[region]);
    for (const auto& [region, bytes] : layout_.moved(capture, source.accesses.read))
      if (!bytes.empty()) step.reads[region] = bytes.coarsened(kMaxStoredReads);
    auto after = layout_.moved(capture, &Region::after);
    for (const auto& [region, bytes] : layout_.moved(capture, kept_after))
      if (!bytes.empty())
        overlay(known_[region], step.outputs[region] = part_of(after[region], bytes));
  }

  void add_command(const QueueCommand& given) {
    std::vector<QueueCommand>& commands = sequence_.steps.back().commands;
    if (given.kind == QueueCommand::kBarrier) {
      // One barrier for each buffer is replayed as one for all memory.
      if (commands.empty() || commands.back().kind != QueueCommand::kBarrier)
        commands.emplace_back();
      for (const auto mask : {&QueueCommand::src_stages, &QueueCommand::src_access,
                              &QueueCommand::dst_stages, &QueueCommand::dst_access})
        commands.back().*mask |= given.*mask;
      // A replay gives every grid directly.
      commands.back().dst_access &= ~VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
      return;
    }
    if (!given.to) return commands.push_back(given);
    layout_.locate(*given.to, [&](const Place& to, uint64_t address) {
      if (given.kind == QueueCommand::kOtherQueue)
        return commands.push_back({.kind = given.kind, .to = to});
      const std::vector<QueueCommand> replayed = replayable_parts(given, to, address);
      // The rest gets its data from the first step that reads it.
      RangeSet rest(to.range);
      known_[to.memory] = part_of(known_[to.memory], RangeSet({0, UINT64_MAX}) - rest);
      for (const QueueCommand& command : replayed) {
        rest = rest - RangeSet(command.to->range);
        overlay(known_[to.memory], commands.emplace_back(command).data);
      }
      for (const Range& range : rest)
        commands.push_back({.kind = QueueCommand::kWrite, .to = Place{to.memory, range}});
      has_placed_writes_ = has_placed_writes_ || !rest.empty();
    });
  }

  // Returns the parts of a copy or a fill whose data is known. `to` is a part of its target, and
  // starts at `address`.
  std::vector<QueueCommand> replayable_parts(const QueueCommand& given, const Place& to,
                                             uint64_t address) {
    std::vector<QueueCommand> parts;
    const uint64_t skipped = address - given.to->range.begin;
    if (given.kind == QueueCommand::kFill && skipped % 4 == 0 && to.range.size() >= 4) {
      const Range words{to.range.begin, to.range.end - to.range.size() % 4};
      parts.push_back({.kind = given.kind,
                       .to = Place{to.memory, words},
                       .word = given.word,
                       .data = blobs_.filled(words, given.word)});
    }
    if (!given.from) return parts;
    const uint64_t start = given.from->range.begin + skipped;
    layout_.locate(
        {given.from->memory, {start, start + to.range.size()}},
        [&](const Place& from, uint64_t from_address) {
          for (const Range& range : bytes_in(known_[from.memory]) & RangeSet(from.range)) {
            const uint64_t begin =
                to.range.begin + from_address - start + range.begin - from.range.begin;
            parts.push_back({.kind = given.kind,
                             .from = Place{from.memory, range},
                             .to = Place{to.memory, {begin, begin + range.size()}},
                             .data = moved_part(known_[from.memory], range, begin)});
          }
        });
    return parts;
  }

  // `found` is what the newest step found in a region, and `needed` the bytes of it that matter.
  void add_inputs(uint32_t region, const std::vector<Extent>& found, const RangeSet& needed) {
    RangeSet unknown = bytes_in(found) - bytes_in(known_[region]);
    const RangeSet changed = blobs_.differing(known_[region], part_of(found, needed));
    overlay(known_[region], part_of(found, unknown | changed));
    for (auto step = sequence_.steps.rbegin();
         has_placed_writes_ && !unknown.empty() && step != sequence_.steps.rend(); ++step)
      for (auto command = step->commands.rbegin(); command != step->commands.rend(); ++command) {
        if (command->kind != QueueCommand::kWrite || !command->to || command->to->memory != region)
          continue;
        overlay(command->data, part_of(found, unknown & RangeSet(command->to->range)));
        unknown = unknown - RangeSet(command->to->range);
      }
    overlay(sequence_.regions[region].before, part_of(found, unknown));
    if (!changed.empty()) add_outside_write(region, part_of(found, needed), changed);
  }

  // Something outside the sequence has changed these bytes since a step last touched them. The
  // write is put at the latest point where the host could have made it.
  void add_outside_write(uint32_t region, const std::vector<Extent>& found,
                         const RangeSet& changed) {
    std::optional<std::pair<size_t, size_t>> point;  // A step, and an index into its commands.
    RangeSet touched_since;
    RangeSet touched;
    const size_t newest = sequence_.steps.size() - 1;
    bool may_be_anywhere = options_.has_gaps;
    for (size_t i = newest + 1; i-- > 0 && (touched & changed).empty();) {
      Step& step = sequence_.steps[i];
      if (const auto read = step.reads.find(region); read != step.reads.end())
        touched = touched | read->second;
      if (const auto output = step.outputs.find(region); output != step.outputs.end())
        touched = touched | bytes_in(output->second);
      for (size_t at = step.commands.size(); at-- > 0 && (touched & changed).empty();) {
        const QueueCommand& command = step.commands[at];
        expect_reproducible(command, region, changed, i);
        for (const std::optional<Place>& place : {command.from, command.to})
          if (place && place->memory == region && command.kind != QueueCommand::kOtherQueue)
            touched.add(place->range);
        // The host may have changed the source of a copy.
        may_be_anywhere = may_be_anywhere || command.from;
        if (point || !may_write_anywhere(command)) continue;
        point = {i, at + 1};
        touched_since = touched;
      }
    }
    for (size_t i = 0; !point && i <= newest; ++i)
      may_be_anywhere = may_be_anywhere || (has_seen_submission(i) && i < newest);
    if (!point && !may_be_anywhere)
      throw Error::could_not(
          "the host or another queue changed the inputs of step {} ({}) while the sequence ran",
          newest, display_name(sequence_.steps.back()));
    const auto [step, at] =
        point.value_or(std::pair(newest, sequence_.steps.back().commands.size()));
    const std::vector<Extent> data =
        part_of(found, changed.aligned(4).coarsened(kMaxPiecesOfWrite) - touched_since);
    std::vector<QueueCommand>& commands = sequence_.steps[step].commands;
    commands.insert(commands.begin() + static_cast<ptrdiff_t>(at),
                    {.kind = QueueCommand::kWrite,
                     .to = Place{region, {data.at(0).range.begin, data.back().range.end}},
                     .data = data});
  }

  // Reads are stored with their gaps filled, so a step may seem to have touched bytes that the host
  // wrote before it.
  bool has_seen_submission(size_t step) const {
    return std::ranges::any_of(sequence_.steps[step].commands, may_write_anywhere);
  }

  void expect_reproducible(const QueueCommand& command, uint32_t region, const RangeSet& changed,
                           size_t step) const {
    constexpr uint64_t kWritableUsage =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    const Region& memory = sequence_.regions[region];
    const bool may_have_written =
        command.to
            ? command.to->memory == region && !(changed & RangeSet(command.to->range)).empty()
            : memory.image || (memory.buffer_usage & kWritableUsage) != 0;
    if (command.kind >= QueueCommand::kDraw && may_have_written)
      throw Error::could_not(
          "{} between steps {} and {} may have written the inputs of step {} ({}), which a "
          "sequence cannot reproduce. Capture only the {} before it",
          command.kind == QueueCommand::kDraw ? "a draw" : "another queue", step - 1, step,
          sequence_.steps.size() - 1, display_name(sequence_.steps.back()),
          count_text(step, "step"));
  }

  const std::vector<JoinedStep>& sources_;
  const JoinOptions& options_;
  SharedRegions layout_;
  Capture sequence_;
  BlobSources blobs_;
  // What each region holds after the steps so far, as far as that is known.
  std::vector<std::vector<Extent>> known_;
  bool has_placed_writes_ = false;
};

}  // namespace

void join_steps(const std::vector<JoinedStep>& steps, const JoinOptions& options,
                const Path& destination) {
  Joiner(steps, options).write(destination);
}

}  // namespace vkr
