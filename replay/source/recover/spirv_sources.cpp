// Makes source candidates from the captured SPIR-V itself.
#include <algorithm>

#include "common/base/error.h"
#include "common/os/process.h"
#include "common/spirv/module.h"
#include "replay/model/json.h"
#include "replay/source/recover/candidate.h"
#include "replay/spirv/embedded.h"
#include "replay/spirv/tools.h"

namespace vkr {
namespace {

// A name from any system, as one that both Windows and Linux can hold. Some versions of glslang
// store a name that is not ASCII as bytes that are not UTF-8.
std::string storable_name(const std::string& name) {
  std::string text = replace_all(valid_utf8(name), "\\", "/");
  std::ranges::replace_if(
      text, [](char c) { return c != '/' && !is_portable_name(strf("a{}a", c)); }, '_');
  return replace_all(text, "//", "/");
}

// File names in a capture cannot be trusted, so only their paths relative to each other are kept.
std::vector<Path> relative_names(const Embedded& embedded) {
  std::vector<Path> paths;
  for (const auto& [name, text] : embedded.files) {
    const Path path = (Path("/_/_/_/_/_/_/_/_") / storable_name(name)).lexically_normal();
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

// Makes the files of `embedded` a candidate, with no compiler yet.
Candidate embedded_files(const Embedded& embedded) {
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
  return {paths[0],
          std::nullopt,
          {Tool::kGlslc, embedded.defines, {folders.begin(), folders.end()}, paths[0]},
          files};
}

bool has_version_directive(const std::string& glsl) {
  return std::ranges::any_of(split(without_byte_order_mark(glsl), "\r\n"), [](const auto& line) {
    const std::string_view text = trim(line);
    return text.starts_with('#') && trim(text.substr(1)).starts_with("version");
  });
}

// WGSL's workgroup memory starts as zeros, and Dawn says so with an initializer. Older versions of
// SPIRV-Cross drop it. Zeros are also a valid start for any variable that had no initializer.
std::string with_zeroed_shared_variables(const std::string& glsl, const Words& words) {
  const spirv::Module module(words, "the shader");
  if (glsl.find("GL_EXT_null_initializer") != std::string::npos ||
      std::ranges::none_of(module.instructions(), [](const spirv::Instruction& one) {
        return one.op() == spv::OpVariable && one[3] == spv::StorageClassWorkgroup && one[4] != 0;
      }))
    return glsl;
  std::string text = glsl;
  text.insert(text.find('\n') + 1, "#extension GL_EXT_null_initializer : require\n");
  for (size_t at = 0; (at = text.find("\nshared ", at)) != std::string::npos;)
    if (at = text.find_first_of(";{=", at); at != std::string::npos && text[at] == ';')
      text.insert(at, " = {}");
  return text;
}

}  // namespace

std::optional<Candidate> embedded_source(const Shader& captured) {
  const Embedded embedded = read_embedded(captured.spirv);
  return embedded.files.empty() ? std::nullopt : std::optional(embedded_files(embedded));
}

Candidates embedded_candidates(const Shader& captured, const std::string& given_compiler) {
  Candidates out{SourceOrigin::kEmbedded};
  const Embedded embedded = read_embedded(captured.spirv);
  if (embedded.files.empty()) return out;
  if (embedded.language > spv::SourceLanguageGLSL) {
    out.notes.emplace_back(
        "the embedded source is not GLSL; to edit it, give its compiler with --compile");
    return out;
  }
  // The version of a file with no #version was given on the command line, as FFmpeg does.
  std::string glslc = "-g";
  std::string glslang;
  if (!has_version_directive(embedded.files[0].second)) {
    const std::string version =
        strf("{}{}", embedded.language_version != 0 ? embedded.language_version : 460,
             embedded.language == spv::SourceLanguageESSL ? "es" : "");
    glslc += " -std=" + version;
    glslang = " --glsl-version " + version;
  }
  const Candidate source = embedded_files(embedded);
  add_glsl(out, source.call, source.files, captured, given_compiler,
           {{Tool::kGlslc, {glslc, glslc + " -O"}},
            {Tool::kGlslang, {"-g" + glslang, "-gVS" + glslang}}});
  return out;
}

Candidates decompiled_candidates(const Shader& captured, const std::string& given_compiler) {
  Candidates out{SourceOrigin::kSpirvCross};
  const std::vector<Path> programs = find_companions("spirv-cross", given_compiler);
  if (programs.empty())
    return {out.origin, {}, {}, {"spirv-cross, which would give GLSL, is not on the PATH"}};
  const ScratchFolder scratch;
  write_file(scratch.path() / "shader.spv", bytes_of(captured.spirv));
  const os::Finished done = os::run_to_end(
      {{programs[0], "--vulkan-semantics", "--version", "450", "--no-es", "--entry",
        captured.state.entry_point, "--stage", "comp", scratch.path() / "shader.spv"}});
  if (!done.exit.ok())
    return {out.origin,
            {},
            {},
            {strf("spirv-cross {}: {}", done.exit.describe(), trim(done.errors.substr(0, 300)))}};
  add_glsl(out, {.main = "shader.comp"},
           {{"shader.comp", with_zeroed_shared_variables(done.out, captured.spirv)}}, captured,
           given_compiler, {{Tool::kGlslc, {""}}, {Tool::kGlslang, {""}}});
  return out;
}

Candidates assembly_candidates(const Shader& captured, const std::string& given_compiler) {
  const CompileCall call{.tool = Tool::kAssembler, .main = "shader.spvasm"};
  if (const std::optional<std::string> text = spirv::disassemble(captured.spirv))
    return {SourceOrigin::kAssembly, {{call.main, std::nullopt, call, {{call.main, *text}}}}};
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
