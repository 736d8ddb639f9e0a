// The shaders that `stats` compiles: captured ones, or bare SPIR-V files.
#pragma once

#include "common/base/error.h"
#include "common/format/selector.h"
#include "replay/source/variant.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr {

struct StatsInput {
  Path path;
  std::string key;              // Its path below the folder, by which it is found in a baseline.
  Capture capture;              // For a bare SPIR-V file, this has only what a pipeline needs.
  std::vector<Shader> shaders;  // Its own shader, followed by each variant.
  std::optional<Error> error;
};

struct StatsInputs {
  bool is_one = false;  // The path named a single capture or file.
  std::vector<StatsInput> list;
  std::vector<std::string> notes;
};

StatsInputs load_stats_inputs(CaptureStore& store, const Path& path,
                              const std::vector<VariantSpec>& variants, const Selector& selector,
                              const ReplayOptions& replay);

}  // namespace vkr
