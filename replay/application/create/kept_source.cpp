#include "replay/application/create/kept_source.h"

#include "common/os/signals.h"
#include "replay/source/edits.h"
#include "replay/source/macros.h"
#include "replay/source/recover/matcher.h"
#include "replay/source/source_names.h"

namespace vkr {
namespace {

// The calls that may have compiled a --glsl file.
Candidates glsl_candidates(const Shader& shader, const VariantCode& code,
                           const EditableSource* base, const std::string& given_compiler) {
  const Path file = absolute_path(code.file);
  Candidates candidates{SourceOrigin::kFile, {}, fs::current_path()};
  const auto add = [&](CompileCall call, const std::string& version) {
    const std::optional<Compiler> compiler = find_compiler(call.tool, version, given_compiler);
    if (!compiler) return;
    call.main = file;
    define(call, code.defines);
    candidates.list.push_back({file.filename(), compiler, call});
    // `#include <FILE>` needs the file's own folder among the include folders.
    call.include_folders.insert(call.include_folders.begin(), file.parent_path());
    candidates.list.push_back({file.filename(), compiler, call});
  };
  if (applies_to_glsl_files(base))
    add({base->recipe.call.tool, base->recipe.call.flags, find_includes(file, base).folders},
        base->recipe.compiler_version);
  for (const Tool tool : {Tool::kGlslc, Tool::kGlslang})
    if (candidates.list.empty()) add({tool, default_flags(tool, shader.interface.version)}, "");
  return candidates;
}

EditableSource source_of_file(const CaptureFolder& created, const Shader& shader,
                              const VariantCode& code, const EditableSource* base,
                              const std::string& given_compiler) {
  const Candidates candidates = glsl_candidates(shader, code, base, given_compiler);
  std::vector<std::string> reasons;
  const std::optional<Match> match = find_match(
      created, shader, candidates, SIZE_MAX,
      [](const Words&) { return "only the same bytes count here"; }, reasons);
  if (!match) throw Error::could_not("{}", join(reasons, "; "));
  if (!given_compiler.empty()) remember_compiler(match->compiler->program);
  return {{}, match->recipe, match->files, match->files};
}

// Edits that were compiled become the original of the new capture. Others stay edits.
EditableSource source_of_base(const CaptureFolder& created, const VariantCode& code,
                              EditableSource source) {
  source.recipe.shader = created.capture().shader;
  if (!code.uses_edits()) return source;
  if (source.recipe.call.tool == Tool::kCommand && !code.defines.empty())
    throw Error::could_not("the command of --compile cannot keep -D");
  define(source.recipe.call, code.defines);
  source.recipe.match = SourceMatch::kIdentical;
  source.originals = source.files;
  return source;
}

}  // namespace

void keep_source(const CaptureFolder& created, const Shader& shader, const VariantSpec& spec,
                 const EditableSource* base, const std::string& given_compiler, Notes& notes) {
  const bool is_file = spec.code.source == VariantCode::kGlsl;
  if (!is_file && (base == nullptr || spec.code.source == VariantCode::kSpirv)) return;
  std::optional<EditableSource> source;
  try {
    if (spec.settings.workgroup_size || shader.is_rewritten())
      throw Error::could_not("the options changed the SPIR-V after it was compiled");
    source = is_file ? source_of_file(created, shader, spec.code, base, given_compiler)
                     : source_of_base(created, spec.code, *base);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    notes.add(strf("the source is not kept: {}", error.what()));
    return;
  }
  SourceTree records;
  if (has_own_names(source->recipe.origin))
    records[kNamesFile] =
        names_file_text({spirv::names_in(shader.interface)}, created.capture().shader);
  store_source(created, source->recipe, source->originals, records, &source->files);
}

}  // namespace vkr
