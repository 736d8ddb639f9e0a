#include "replay/application/sequence_capture.h"

#include <algorithm>

#include "common/format/capture_writer.h"
#include "common/os/signals.h"
#include "replay/application/captures/derived_capture.h"
#include "replay/application/captures/join.h"
#include "replay/timing/neighbors.h"

namespace vkr {
namespace {

// In the order in which each queue ran them.
std::vector<CaptureFolder> open_layer_captures(const Path& folder) {
  std::vector<CaptureFolder> all;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent))
    if (is_capture(entry.path())) all.emplace_back(entry.path());
  std::ranges::sort(all, {}, [](const CaptureFolder& one) {
    return std::pair(one.capture().position.value().queue, one.capture().position->serial);
  });
  return all;
}

bool directly_follows(const CaptureFolder& later, const CaptureFolder& earlier) {
  const QueuePosition& a = *earlier.capture().position;
  const QueuePosition& b = *later.capture().position;
  return b.queue == a.queue && b.serial == a.serial + 1;
}

void write_steps(std::vector<CaptureFolder> folders, JoinOptions how,
                 const CaptureRunOptions& options, const CapturingRun& run,
                 const Path& destination) {
  if (folders.size() == 1) return write_alone(folders[0], destination);
  for (const CaptureFolder& folder : folders)
    if (folder.capture().lost_device)
      throw Error::could_not("the device was lost in {}; capture that dispatch by itself",
                             display_name(folder.capture()));
  store_application_times(folders[how.selected].path(), run);
  folders[how.selected] = CaptureFolder(folders[how.selected].path());
  const std::vector<Accesses> measured = options.replays_steps && folders[0].capture().ran
                                             ? measure_each(folders, options.replay)
                                             : std::vector<Accesses>();
  std::vector<JoinedStep> steps;
  for (size_t i = 0; i < folders.size(); ++i)
    steps.push_back({&folders[i], measured.empty() ? bound_accesses(folders[i]) : measured[i]});
  how.keeps_all_bound_memory = !options.trims_steps;
  join_steps(steps, how, destination);
}

bool is_picked(const CaptureFolder& folder, const Pick& pick) {
  const Capture& capture = folder.capture();
  OccurrenceKey key = occurrence_key(shape_key(capture));
  if (capture.replaced)
    key = {capture.replaced->shader, capture.indirect ? kIndirectGroups : capture.replaced->groups};
  return key == pick.key && capture.occurrence == pick.occurrence;
}

Path vacant_name(const Path& set, const Capture& capture) {
  make_folders(set);
  for (int number = 1;; ++number)
    if (Path path = set / name_in_set(capture, number); !fs::exists(path)) return path;
}

// Returns why the dispatch could not have its neighbors, or an empty string.
std::string write_neighborhood(const std::vector<CaptureFolder>& folders, size_t at,
                               const Neighborhood& wanted, const CaptureRunOptions& options,
                               const CapturingRun& run, const Path& destination) {
  // The steps that the second run had in the same order.
  StepRange found{wanted.selected, wanted.selected};
  const auto folder_of = [&](uint32_t step) {
    return folders.begin() + static_cast<ptrdiff_t>(at + step - wanted.selected);
  };
  while (found.first > 0 && folder_of(found.first) != folders.begin() &&
         directly_follows(*folder_of(found.first), *folder_of(found.first - 1)))
    --found.first;
  while (found.last + 1 < wanted.picks.size() && folder_of(found.last + 1) != folders.end() &&
         directly_follows(*folder_of(found.last + 1), *folder_of(found.last)))
    ++found.last;
  if (!found.contains(wanted.overlapping.first) || !found.contains(wanted.overlapping.last))
    return run.ran.layer.failures.empty()
               ? "other dispatches came beside it when the application ran again"
               : run.ran.layer.failures[0];
  std::string problem;
  for (const StepRange steps : {found, wanted.overlapping}) {
    try {
      write_steps({folder_of(steps.first), folder_of(steps.last) + 1},
                  {wanted.selected - steps.first, options.makes_set()}, options, run, destination);
      return "";
    } catch (const Error& error) {
      os::throw_if_interrupted();
      problem = error.what();
    }
  }
  return problem;
}

}  // namespace

std::vector<Neighborhood> find_neighborhoods(const log::Log& log, const std::vector<Pick>& picks,
                                             bool only_if_overlapping) {
  const std::vector<uint32_t> occurrences = measure::occurrences(log);
  const auto pick_of = [&](size_t i) {
    return Pick{occurrence_key(log.shapes[log.dispatches[i].shape].key), occurrences[i]};
  };
  std::vector<Neighborhood> all;
  for (const Pick& pick : picks) {
    Neighborhood& one = all.emplace_back(Neighborhood{{pick}});
    size_t at = 0;
    while (at < occurrences.size() &&
           (occurrences[at] != pick.occurrence || pick_of(at).key != pick.key))
      ++at;
    if (at == occurrences.size()) continue;
    const auto [overlapping, with_sides] = measure::find_neighbors(log, at);
    if (only_if_overlapping && overlapping.size() == 1) continue;
    const auto step_of = [begin = with_sides.begin](size_t i) {
      return static_cast<uint32_t>(i - begin);
    };
    Neighborhood wide{{}, step_of(at), {step_of(overlapping.begin), step_of(overlapping.end - 1)}};
    for (size_t i = with_sides.begin; i < with_sides.end; ++i) wide.picks.push_back(pick_of(i));
    // A shader whose SPIR-V the layer did not see cannot be picked.
    if (std::ranges::none_of(wide.picks,
                             [](const Pick& other) { return other.key.shader.empty(); }))
      one = std::move(wide);
  }
  return all;
}

void join_counted_steps(const Path& steps, const CaptureRunOptions& options, CapturingRun& run,
                        const Path& output) {
  std::vector<CaptureFolder> folders = open_layer_captures(steps);
  if (folders.empty()) return;
  if (!run.ran.layer.failures.empty() && folders.size() < options.count)
    throw Error::could_not("nothing was captured, because a step of the sequence is missing: {}",
                           run.ran.layer.failures[0]);
  // Each process of the application has its own sequence.
  const auto gap = std::ranges::adjacent_find(
      folders,
      [](const CaptureFolder& a, const CaptureFolder& b) { return !directly_follows(b, a); });
  if (gap != folders.end()) folders.erase(gap + 1, folders.end());
  if (folders.size() < options.count)
    run.notes.push_back(strf("the sequence has {} in place of {}, because its queue ran no more",
                             count_text(folders.size(), "dispatch"), options.count));
  write_steps(std::move(folders), {}, options, run, output);
}

void join_neighborhoods(const Path& steps, const std::vector<Neighborhood>& all,
                        const CaptureRunOptions& options, CapturingRun& run, const Path& output) {
  for (const Neighborhood& wanted : all) {
    // Making a sequence may trim the captures of its steps, so they are opened anew.
    const std::vector<CaptureFolder> folders = open_layer_captures(steps);
    const auto own = std::ranges::find_if(folders, [&](const CaptureFolder& folder) {
      return is_picked(folder, wanted.picks[wanted.selected]);
    });
    if (own == folders.end()) continue;
    const Path destination = options.makes_set() ? vacant_name(output, own->capture()) : output;
    const std::string problem =
        write_neighborhood(folders, own - folders.begin(), wanted, options, run, destination);
    if (problem.empty()) continue;
    if (!options.makes_set())
      throw Error::could_not("the dispatch cannot be captured with its neighbors: {}", problem);
    run.notes.push_back(strf("{} is captured without the dispatches that overlap it: {}",
                             destination.filename().string(), problem));
    write_alone(CaptureFolder(own->path()), destination);
  }
  // The failure to capture a neighbor has been noted, and is no failure of the set.
  const auto is_of_neighbor = [&](const std::string& failure) {
    return std::ranges::none_of(all, [&](const Neighborhood& one) {
      return failure.find(strf("({} groups)", groups_text(one.picks[one.selected].key.groups))) !=
             std::string::npos;
    });
  };
  if (!is_vacant(output)) std::erase_if(run.ran.layer.failures, is_of_neighbor);
}

}  // namespace vkr
