// Runs a command's work on each capture of a set.
#pragma once

#include "common/os/signals.h"
#include "replay/model/result.h"
#include "replay/process/progress.h"
#include "replay/store/set_variants.h"

namespace vkr {

inline CaptureIdentity identity_of(const CaptureFolder& folder) {
  CaptureIdentity identity = identity_of(folder.path().string(), folder.capture());
  if (!folder.passes().empty()) identity.steps = folder.steps().text();
  return identity;
}

// `work` takes a CaptureFolder and returns its result. In a set, an error in one capture is
// recorded and the others still run. For a single capture it is thrown.
template <typename Work>
auto for_each_capture(const CaptureSet& set, const Work& work) {
  PerCapture<std::invoke_result_t<Work, const CaptureFolder&>> all;
  all.is_set = set.is_set;
  all.path = (set.is_set ? set.path : set.root).string();
  for (const Path& path : set.captures) {
    auto& entry = all.entries.emplace_back();
    entry.path = path.string();
    if (set.is_set)
      process::progress(
          strf("{} of {}: {}", all.entries.size(), set.captures.size(), path.filename().string()));
    try {
      entry.result = work(CaptureFolder(path));
    } catch (const Error& error) {
      if (!set.is_set) throw;
      os::throw_if_interrupted();
      entry.error = Failure::of(error);
    }
    all.raise(entry.error ? entry.error->status : entry.result->exit_status);
  }
  return all;
}

// The same, for the captures that some variants apply to. `work` also takes a VariantMaker, which
// has the edits of the whole set.
template <typename Work>
auto for_each_capture(const SetVariants& set, const Work& work) {
  auto all = for_each_capture(set.captures(), [&](const CaptureFolder& folder) {
    return work(folder, *set.maker_for(folder));
  });
  all.notes.add(set.notes());
  return all;
}

}  // namespace vkr
