// Makes source candidates from the captured SPIR-V itself.
#include <algorithm>

#include "common/base/error.h"
#include "common/os/process.h"
#include "replay/source/candidate.h"
#include "replay/spirv/embedded.h"
#include "replay/spirv/tools.h"

namespace vkr {
namespace {

// File names in a capture cannot be trusted, so only their paths relative to each other are kept.
std::vector<Path> relative_names(const Embedded& embedded) {
  std::vector<Path> paths;
  for (const auto& [name, text] : embedded.files) {
    const Path path = (Path("/_/_/_/_/_/_/_/_") / replace_all(name, "\\", "/")).lexically_normal();
    paths.push_back(path.has_filename() && !path.filename().string().starts_with('.')
                        ? path
                        : path.parent_path() / "shader.comp");
  }
  const Path root = common_folder(paths);
  for (Path& path : paths) path = path.lexically_relative(root);
  return paths;
}

void add_glsl(Candidates& out, const CompileCall& base, const SourceTree& files,
              const Shader& captured, const std::string& given_compiler,
              const std::map<Tool, std::vector<std::string>>& extra_flags) {
  for (const auto& [tool, choices] : extra_flags) {
    const std::optional<Compiler> compiler = find_compiler(tool, "", given_compiler);
    for (const std::string& choice : compiler ? choices : std::vector<std::string>()) {
      CompileCall call{tool, default_flags(tool, captured.interface.version), base.include_folders,
                       base.main};
      for (const std::string& flag : split(choice, " ")) call.flags.push_back(flag);
      call.flags.insert(call.flags.end(), base.flags.begin(), base.flags.end());
      expect_plain_flags(tool, call.flags);
      out.list.push_back({base.main, compiler, call, files});
    }
  }
  if (out.list.empty()) out.notes.emplace_back("neither glslc nor glslangValidator is on the PATH");
}

}  // namespace

Candidates embedded_candidates(const Shader& captured, const std::string& given_compiler) {
  Candidates out{SourceOrigin::kEmbedded};
  const Embedded embedded = read_embedded(captured.spirv);
  if (embedded.files.empty()) return out;
  const std::vector<Path> paths = relative_names(embedded);
  SourceTree files;
  std::set<Path> folders;
  for (size_t i = 0; i < paths.size(); ++i) {
    files.emplace(paths[i].string(), embedded.files[i].second);
    // An included file may have been found through any folder above it, so each becomes an include
    // folder.
    for (Path folder = paths[i].parent_path();
         i > 0 && folders.insert(folder.empty() ? "." : folder).second;)
      folder = folder.parent_path();
  }
  add_glsl(out, {Tool::kGlslc, embedded.defines, {folders.begin(), folders.end()}, paths[0]}, files,
           captured, given_compiler,
           {{Tool::kGlslc, {"-g", "-g -O"}}, {Tool::kGlslang, {"-g", "-gVS"}}});
  return out;
}

Candidates decompiled_candidates(const Shader& captured, const std::string& given_compiler) {
  Candidates out{SourceOrigin::kSpirvCross};
  const std::vector<Path> programs = find_companions("spirv-cross", given_compiler);
  if (programs.empty())
    return {out.origin, {}, {}, {"spirv-cross, which would give GLSL, is not on the PATH"}};
  const ScratchFolder scratch;
  write_file(scratch.path() / "shader.spv", bytes_of(captured.spirv));
  const os::Finished done =
      os::run_to_end({{programs[0], "--vulkan-semantics", "--version", "450", "--no-es", "--entry",
                       captured.state.entry_point, scratch.path() / "shader.spv"}});
  if (!done.exit.ok())
    return {out.origin,
            {},
            {},
            {strf("spirv-cross {}: {}", done.exit.describe(), trim(done.errors.substr(0, 300)))}};
  add_glsl(out, {.main = "shader.comp"}, {{"shader.comp", done.out}}, captured, given_compiler,
           {{Tool::kGlslc, {""}}, {Tool::kGlslang, {""}}});
  return out;
}

Candidates assembly_candidates(const Shader& captured, const std::string& given_compiler) {
  const CompileCall call{.tool = Tool::kAssembler, .main = "shader.spvasm"};
  if (spirv::is_known_to_tools(captured.spirv))
    return {SourceOrigin::kAssembly,
            {{call.main,
              std::nullopt,
              call,
              {{call.main, spirv::disassemble(captured.spirv, "the shader")}}}}};
  const ScratchFolder scratch;
  write_file(scratch.path() / "shader.spv", bytes_of(captured.spirv));
  for (const Path& program : find_companions("spirv-dis", given_compiler)) {
    const os::Finished done =
        os::run_to_end({{program, "--raw-id", "--no-header", scratch.path() / "shader.spv"}});
    const std::optional<Path> assembler = os::find_program(program.parent_path() / "spirv-as");
    if (done.exit.ok() && assembler)
      return {SourceOrigin::kAssembly,
              {{call.main,
                Compiler{*assembler, compiler_version(*assembler)},
                call,
                {{call.main, done.out}}}}};
  }
  return {SourceOrigin::kAssembly,
          {},
          {},
          {"the SPIR-V is newer than any SPIRV-Tools that were found; put a current spirv-dis and "
           "spirv-as on the PATH"}};
}

}  // namespace vkr
