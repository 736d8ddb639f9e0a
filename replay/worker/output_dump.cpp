#include "replay/worker/output_dump.h"

namespace vkr {
namespace {

bool stores_to(const Program& program, const View& view) {
  const spirv::Resource* resource = program.shader.interface.find(view.set, view.binding);
  return resource != nullptr && resource->access.written;
}

}  // namespace

std::vector<std::string> dump_outputs(Replayer& replayer, const Program& original,
                                      const Program& program, const Path& folder) {
  Coverage wanted = program.writable;
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = wanted[i] | original.writable[i];
  replayer.run_once(program, wanted);
  make_folders(folder);
  std::vector<std::string> files;
  for (const View& view : replayer.capture().views) {
    if (!view.region || !is_writable_descriptor(view.type) ||
        !(stores_to(original, view) || stores_to(program, view)))
      continue;
    const Path file = folder / (binding_file_name(view) + ".bin");
    const ScratchFolder scratch(folder);
    const Path partial = scratch.path() / "output";
    File out = File::create(partial, file);
    replayer.regions()[*view.region].read(
        RangeSet(view.range), false, [&](Range, ByteView bytes, ByteView) { out.write(bytes); });
    fs::rename(partial, file);
    files.push_back(file.string());
  }
  return files;
}

}  // namespace vkr
