#include "replay/commands/compare.h"

#include <thread>

#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/source/edits.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr::commands {
namespace {

// A text that changes whenever a file that the comparison reads does.
std::string inputs_fingerprint(const CompareRequest& request, CaptureStore& store) {
  std::string all;
  const auto add = [&](const std::function<SourceTree()>& read) {
    try {
      for (const auto& [name, text] : read()) all += name + short_hash(bytes_of(text));
    } catch (const std::exception& error) {
      // An editor may be half way through saving a file. That is a state like any other.
      all += error.what();
    }
  };
  const std::vector<Path> captures = store.open_each_step(request.path).captures;
  for (const VariantSpec& variant : request.variants) {
    for (const Path& path :
         variant.code.source == VariantCode::kGlsl ? captures : std::vector<Path>())
      add([&] {
        const CaptureFolder folder(path);
        const auto source = has_source(folder) ? std::optional(load_source(folder)) : std::nullopt;
        return find_includes(variant.code.file, source ? &*source : nullptr).files;
      });
    if (variant.code.source == VariantCode::kSpirv)
      add([&] { return SourceTree{{variant.code.file.string(), read_file(variant.code.file)}}; });
  }
  for (const Path& folder : captures) add([&] { return read_tree(folder, "source"); });
  return all;
}

}  // namespace

CompareResult compare(const CompareRequest& request, CaptureStore& store) {
  return compare_set(open_for_comparing(request, store), request);
}

void watch_and_compare(const CompareRequest& request, CaptureStore& store,
                       const std::function<void(CompareResult)>& show) {
  for (;;) {
    const std::string compared = inputs_fingerprint(request, store);
    process::forget_gpu_loss();
    try {
      show(compare(request, store));
    } catch (const Error& error) {
      os::throw_if_interrupted();
      process::print_message(store.with_pack_names(error.what()));
    }
    process::stop_workers();
    process::print_message("waiting for a change; Ctrl-C ends");
    // Wait until the files have changed, and have then stayed the same for one poll.
    for (std::string last = compared;;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      os::throw_if_interrupted();
      const std::string now = inputs_fingerprint(request, store);
      if (std::exchange(last, now) == now && now != compared) break;
    }
  }
}

}  // namespace vkr::commands
