#include "replay/source/variant.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/signals.h"
#include "replay/source/constants.h"
#include "replay/source/descriptions/descriptions.h"
#include "replay/source/edits.h"
#include "replay/source/fit.h"
#include "replay/source/macros.h"
#include "replay/source/source_names.h"
#include "replay/source/validation.h"
#include "replay/spirv/entry_point.h"
#include "replay/spirv/limits.h"
#include "replay/spirv/workgroup_size.h"

namespace vkr {
namespace {

void enable_line_information(CompileCall& call) {
  if (call.tool == Tool::kAssembler || call.tool == Tool::kCommand) return;
  std::erase(call.flags, "-g0");
  call.flags.emplace_back("-g");
}

bool sets_by_name(const VariantSpec& spec) {
  const auto is_name = [](const Assignment& given) { return !parse_unsigned(given.name); };
  return std::ranges::any_of(spec.settings.specs, is_name) ||
         std::ranges::any_of(spec.settings.pushes, is_name);
}

void add_float_controls(Shader& shader, const Shader& captured) {
  if (!shader.interface.float_modes.empty() || captured.interface.float_modes.empty()) return;
  shader.spirv = spirv::apply_additions(shader.spirv, spirv::float_controls_of(captured.spirv),
                                        shader.state.entry_point);
  shader.notes.emplace_back(
      "the file has no float controls, so it is run with those of the captured shader");
}

}  // namespace

std::string VariantSpec::label() const {
  std::vector<std::string> parts;
  const auto add = [&](const char* option, const std::string& value) {
    parts.push_back(strf("{} {}", option, shell_word(value)));
  };
  if (code.source == VariantCode::kSpirv || code.source == VariantCode::kGlsl)
    add(code.source == VariantCode::kSpirv ? "--spirv" : "--glsl", code.file.string());
  if (code.uses_edits()) parts.emplace_back("--edited");
  for (const auto& [option, list] :
       {std::pair("-D", &code.defines), std::pair("--spec", &settings.specs),
        std::pair("--push", &settings.pushes)})
    for (const Assignment& given : *list) add(option, given.name + "=" + given.value);
  if (settings.subgroup_size) add("--subgroup-size", strf("{}", *settings.subgroup_size));
  if (settings.workgroup_size) add("--workgroup-size", groups_text(*settings.workgroup_size));
  if (settings.groups) add("--groups", groups_text(*settings.groups));
  if (!settings.groups_formula.empty()) add("--groups", settings.groups_formula);
  for (const Rewrite& rewrite : rewrites) add("--rewrite", rewrite.text());
  for (const Assignment& given : binds) add("--bind", given.name + "=" + given.value);
  if (base_step) add("--like-step", strf("{}", *base_step));
  for (const VariantSpec& next : then)
    parts.push_back(next.empty() ? "--then" : "--then " + next.label());
  return parts.empty() ? "captured" : join(parts, " ");
}

VariantMaker::VariantMaker(const CaptureFolder& folder, std::string compiler)
    : folder_(folder),
      given_compiler_(std::move(compiler)),
      captured_(captured_shader(folder)),
      has_source_names_(!captured_.names.empty()) {
  use_descriptions(built_in_descriptions());
}

void VariantMaker::use_descriptions(const std::vector<Description>& descriptions) {
  const Description* found = captured_.passes.empty()
                                 ? find_description(descriptions, folder_.capture(), captured_)
                                 : nullptr;
  if (found == nullptr) return;
  spirv::Names names = found->names;
  captured_.names.spec_constants.merge(names.spec_constants);
  captured_.names.push_constants.merge(names.push_constants);
  captured_.read_interface();
}

void VariantMaker::use_source(EditableSource source) {
  if (std::vector<std::string> notes; !has_source_names_)
    if (const auto names = load_names(source.folder.parent_path(), source.recipe.shader, notes))
      use_names(names->interface);
  source_ = std::move(source);
}

void VariantMaker::use_names(const spirv::Names& names) {
  has_source_names_ = true;
  captured_.names = names;
  captured_.read_interface();
  use_descriptions(built_in_descriptions());
}

const EditableSource* VariantMaker::source() {
  const std::lock_guard lock(mutex_);
  if (!source_ && has_source(folder_)) source_ = load_source(folder_);
  return source_ ? &*source_ : nullptr;
}

const Compiler* VariantMaker::compiler_for(const Recipe& recipe, std::vector<std::string>& notes) {
  const Tool tool = recipe.call.tool;
  if (tool == Tool::kCommand || (tool == Tool::kAssembler && recipe.compiler_version.empty()))
    return nullptr;
  const std::lock_guard lock(mutex_);
  if (!compilers_.contains(tool))
    compilers_[tool] = need_compiler(tool, recipe.compiler_version, given_compiler_);
  const Compiler& compiler = compilers_[tool];
  if (!recipe.compiler_version.empty() && compiler.version != recipe.compiler_version)
    notes.push_back(
        strf("{} ({}) is not the compiler that the source was matched with ({}), so the compiler "
             "may be the cause of a difference; name the right one with --compiler",
             compiler.program.string(), compiler.version, recipe.compiler_version));
  return &compiler;
}

Words VariantMaker::compile_edited(const VariantCode& spec, std::vector<std::string>& notes) {
  if (source() == nullptr) expect_source(folder_);
  const EditableSource& edited = *source();
  Recipe recipe = edited.recipe;
  define(recipe.call, spec.defines);
  expect_mentioned(spec.defines, edited.files);
  if (spec.with_lines) enable_line_information(recipe.call);
  if (spec.for_names) keep_names(recipe.call);
  if (recipe.match != SourceMatch::kIdentical)
    notes.emplace_back(
        "the unedited source does not compile to the captured bytes, so a difference may have "
        "another cause than the edit");
  return build_source(folder_, recipe, spec.uses_edits() ? edited.files : edited.originals,
                      compiler_for(recipe, notes));
}

// Compiles a --glsl file. If the capture has editable source that was not generated from its
// SPIR-V, that source's options, include folders and compiler are used.
Words VariantMaker::compile_file(const VariantCode& spec, std::vector<std::string>& notes) {
  const EditableSource* edited = source();
  const GlslIncludes includes = find_includes(spec.file, edited);
  const SourceTree& own = includes.files;
  const std::string& text = own.at(spec.file);
  {
    const std::lock_guard lock(mutex_);
    files_read_.insert(own.begin(), own.end());
  }
  Recipe recipe;
  const ScratchFolder scratch;
  Path root;
  if (applies_to_glsl_files(edited)) {
    recipe = edited->recipe;
    root = lay_out_tree(with_changes(*edited, includes), recipe.call, edited->folder,
                        scratch.path() / "tree");
    recipe.call.include_folders.push_back(recipe.call.main.parent_path());
    for (Path& folder : recipe.call.include_folders) folder = root / folder;
    // These have the files that are new in the user's tree.
    for (const Path& folder : includes.folders)
      recipe.call.include_folders.push_back(absolute_path(folder));
  } else {
    const Tool tool = find_compiler(Tool::kGlslc, "", given_compiler_) ||
                              !find_compiler(Tool::kGlslang, "", given_compiler_)
                          ? Tool::kGlslc
                          : Tool::kGlslang;
    recipe.call = {tool, default_flags(tool, captured_.interface.version)};
  }
  CompileCall call = recipe.call;
  call.include_folders.insert(call.include_folders.begin(), absolute_path(spec.file).parent_path());
  // The file is compiled under its bare name, because that name goes into the line information.
  const Path directory = scratch.path() / "main";
  call.main = spec.file.filename();
  make_folders(directory);
  write_file(directory / call.main, bytes_of(without_byte_order_mark(text)));
  define(call, spec.defines);
  if (spec.with_lines) enable_line_information(call);
  if (spec.for_names) keep_names(call);
  const auto stage = [](const std::string& flag) {
    return flag.starts_with("-fshader-stage") || flag == "-S";
  };
  if (!std::ranges::any_of(call.flags, stage)) {
    if (call.tool == Tool::kGlslc)
      call.flags.emplace_back("-fshader-stage=compute");
    else
      call.flags.insert(call.flags.end(), {"-S", "comp"});
  }
  Compiled compiled;
  try {
    compiled = compile(compiler_for(recipe, notes)->program, call, directory);
  } catch (const Error& error) {
    throw Error(error.status(),
                relocate_messages(error.what(), {{call.main, ""}}, spec.file.parent_path()));
  }
  if (applies_to_glsl_files(edited) && !edited->recipe.call.include_folders.empty() &&
      includes.folders.empty() && std::ranges::any_of(compiled.files, [&](const Path& file) {
        return file.string().starts_with(root.string());
      }))
    notes.push_back(strf(
        "{} lies outside the shader's source tree, so the files that it includes through -I are "
        "the copies in {}; edit them there",
        spec.file.string(), edited->folder.string()));
  SourceTree read;
  for (const Path& file : spec.defines.empty() ? std::vector<Path>() : compiled.files)
    read[file.string()] = read_file(directory / file);
  expect_mentioned(spec.defines, read);
  return compiled.spirv;
}

bool VariantMaker::is_same_without_defines(const VariantCode& spec, const Words& words) try {
  return code_for({.source = VariantCode::kEdited, .with_lines = spec.with_lines}).spirv == words;
} catch (const Error&) {
  os::throw_if_interrupted();
  return false;
}

const VariantMaker::Code& VariantMaker::code_for(const VariantCode& spec) {
  const std::string label = VariantSpec{spec}.label();
  const std::string key = label + (spec.with_lines ? " -g" : "") + (spec.for_names ? " -O0" : "");
  if (const std::lock_guard lock(mutex_); codes_.contains(key)) return codes_[key];
  Code code{captured_.spirv};
  if (spec.uses_edits() || (spec.with_lines && spec.source == VariantCode::kCaptured)) {
    code.spirv = compile_edited(spec, code.notes);
    if (!spec.defines.empty() && source()->recipe.call.tool == Tool::kCommand &&
        is_same_without_defines(spec, code.spirv))
      code.notes.emplace_back(
          "-D did not change the SPIR-V; if it should, see that the command of "
          "--compile passes its -D arguments on");
  } else if (spec.source != VariantCode::kCaptured) {
    if (spec.source == VariantCode::kSpirv && !spec.defines.empty())
      throw Error::bad_input("-D does not apply to --spirv");
    code.spirv = spec.source == VariantCode::kGlsl
                     ? compile_file(spec, code.notes)
                     : spirv::words_from(bytes_of(read_file(spec.file, kMaxShaderBytes)),
                                         spec.file.string());
    const std::string& entry_point = captured_.state.entry_point;
    code.spirv =
        spirv::with_entry_point(spirv::Module(code.spirv, spec.file.string()), entry_point, "main");
    spirv::Module(code.spirv, spec.file.string()).entry_point(entry_point);
    if (!spec.as_it_is && source() != nullptr)
      code.spirv = as_at_run_time(code.spirv, source()->recipe, captured_.state.entry_point);
  }
  if (spec.source != VariantCode::kSpirv && !captured_.interface.has_local_size_id)
    code.spirv = spirv::without_local_size_id(code.spirv, captured_.state.entry_point);
  if (!spec.for_names &&
      (!accepts_past_limits_ || spirv::broken_limits(spirv::Module(code.spirv, label)).empty()))
    for (const std::string& note :
         validate_variant(code.spirv, captured_.spirv, label, given_compiler_))
      code.notes.push_back(note);
  const std::lock_guard lock(mutex_);
  return codes_.emplace(key, std::move(code)).first->second;
}

Shader VariantMaker::make_unbound(const VariantSpec& spec, bool needs_own_names) {
  const Code& code = code_for(spec.code);
  Shader shader = captured_;
  shader.label = spec.label();
  shader.spirv = code.spirv;
  shader.notes = code.notes;
  if (spec.code.is_compiled() && (needs_own_names || sets_by_name(spec))) {
    shader.names = {};
    shader.read_interface();
    if (spirv::names_in(shader.interface).empty()) {
      Shader named = shader;
      named.spirv = code_for({.source = spec.code.source,
                              .file = spec.code.file,
                              .defines = spec.code.defines,
                              .for_names = true})
                        .spirv;
      named.read_interface();
      shader.names = spirv::names_in(named.interface);
    }
    // A compiler that never keeps names leaves only the captured ones.
    if (shader.names.empty()) shader.names = captured_.names;
  }
  shader.read_interface();
  if (spec.code.is_from_build) add_float_controls(shader, captured_);
  apply_settings(shader, spec);
  return spec.rewrites.empty() ? shader : rewritten(shader, spec);
}

Shader VariantMaker::rewritten(const Shader& shader, const VariantSpec& spec) {
  const std::string key = spec.label() + content_id(shader);
  if (const std::lock_guard lock(mutex_); rewritten_.contains(key)) return rewritten_.at(key);
  Shader result = with_rewrites(shader, spec.rewrites, {&folder_, find_hints_});
  for (const std::string& note :
       validate_variant(result.spirv, shader.spirv, shader.label, given_compiler_))
    if (std::ranges::count(result.notes, note) == 0) result.notes.push_back(note);
  const std::lock_guard lock(mutex_);
  return rewritten_.emplace(key, std::move(result)).first->second;
}

Shader VariantMaker::make(const VariantSpec& spec, bool needs_own_names) {
  Shader shader = make_unbound(spec, needs_own_names);
  expect_fits(shader, folder_.capture());
  expect_same_constants(shader, captured_);
  if (shader.interface.float_modes.size() < captured_.interface.float_modes.size())
    shader.notes.emplace_back(
        "the captured shader has float controls that this one lacks; if the application adds them "
        "at run time, run `vkreplay source`, after which they are added to variants too");
  return shader;
}

}  // namespace vkr
