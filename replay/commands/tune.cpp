#include "replay/commands/tune.h"

#include <algorithm>

#include "replay/store/each_capture.h"

namespace vkr::commands {

PerCapture<TuneResult> tune(TuneRequest request, CaptureStore& store) {
  if (request.is_automatic())
    request.descriptions = load_descriptions(request.description_files);
  else if (!request.description_files.empty())
    throw Error::bad_input("--description does not go with a space or a variant of your own");
  // Macros apply to the edited source, so the search is only for captures that have source.
  VariantSpec base = request.space.base;
  if (base.empty() && std::ranges::count(request.space.parameters, SpaceSpec::kDefine,
                                         &SpaceSpec::Parameter::kind) > 0)
    base.code.source = VariantCode::kEdited;
  const SetVariants set(store.open_each_step(request.path), {base}, request.selector,
                        request.comparison.replay);
  return for_each_capture(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    const Description* found =
        find_description(request.descriptions, folder.capture(), maker.captured());
    if (!request.description_files.empty() && (found == nullptr || found->is_built_in))
      process::print_message(strf("no description of yours fits {}", folder.path().string()));
    return tune_capture(set.captures(), folder, maker, request);
  });
}

}  // namespace vkr::commands
