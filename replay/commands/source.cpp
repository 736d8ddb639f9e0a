#include "replay/commands/source.h"

#include "common/os/lock.h"
#include "common/os/signals.h"
#include "replay/check/output/check_captures.h"
#include "replay/source/edits.h"
#include "replay/source/fit.h"
#include "replay/source/recover/matcher.h"
#include "replay/source/source_names.h"
#include "replay/source/user_command.h"
#include "replay/store/each_capture.h"
#include "replay/store/optimized_folder.h"
#include "replay/worker/protocol/ask.h"

namespace vkr::commands {
namespace {

// Of ggml's two thousand variants, the right one is nearly always among the first few by name.
constexpr size_t kGgmlCandidates = 48;

// Returns why a replay with this SPIR-V is not bit-exact, or an empty string if it is.
std::string why_not_bit_exact(const CaptureFolder& folder, const Words& words,
                              const ReplayOptions& replay) {
  const ScratchFolder scratch;
  const VariantSpec spec{
      {.source = VariantCode::kSpirv, .file = scratch.path() / "candidate.spv", .as_it_is = true}};
  write_file(spec.code.file, bytes_of(words));
  OutputCheck found;
  try {
    VariantMaker maker(folder, replay.compiler);
    found = process::ask(replay.isolation,
                         CheckCapture{folder, replay, {}, maker.make(spec), maker.captured()})
                .check;
  } catch (const Error& error) {
    os::throw_if_interrupted();
    found = OutputCheck::not_checked(error.what());
  }
  if (found.verdict == OutputVerdict::kBitExact) return "";
  return found.reason.empty() ? "its output differs"
                              : replace_all(found.reason, spec.label(), "it");
}

RecoveredSource describe_match(const CaptureFolder& folder, const Match& match) {
  const Recipe& recipe = match.recipe;
  const Path root = folder.path() / "source";
  RecoveredSource out{recipe.match, recipe.origin, match.name, (root / recipe.call.main).string()};
  for (const auto& [path, text] : match.files) out.files.push_back((root / path).string());
  out.command = {match.compiler ? match.compiler->program.string() : "spirv-as (built in)"};
  for (const std::string& flag : recipe.call.flags) out.command.push_back(flag);
  for (const Path& include : recipe.call.include_folders)
    out.command.push_back("-I" + include.string());
  out.command.push_back(recipe.call.main.string());
  if (recipe.call.tool == Tool::kCommand) out.command = recipe.call.command.words;
  if (match.compiler) out.compiler_version = match.compiler->version;
  out.additions = recipe.additions.size();
  out.removals = recipe.removals.size();
  return out;
}

// The file of names for a new match. Source is of use without it, so a failure is only a note.
SourceTree name_records(const CaptureFolder& folder, const Match& match,
                        std::vector<std::string>& notes) {
  if (!has_own_names(match.recipe.origin)) return {};
  try {
    const SourceNames names{compile_names(folder, match.recipe, match.files,
                                          match.compiler ? &*match.compiler : nullptr),
                            match.recipe.origin == SourceOrigin::kGgml ? match.name : ""};
    return {{kNamesFile, names_file_text(names, folder.capture().shader)}};
  } catch (const Error& error) {
    os::throw_if_interrupted();
    notes.push_back(strf("the source's names are not known: {}", error.what()));
    return {};
  }
}

// Recovers the source of several captures. A build is examined only once for all of them.
class SourceRecovery {
 public:
  explicit SourceRecovery(const SourceRequest& request) : request_(request) {
    if (request.compile) command_ = parse_command(*request.compile);
  }

  SourceResult recover(const CaptureFolder& folder) {
    if (std::optional<SourceResult> named = add_missing_names(folder)) return *named;
    expect_no_edits(folder);
    const Shader captured = captured_shader(folder);
    std::vector<std::string> notes;
    std::optional<Match> match;
    for (const auto& list_candidates : methods(folder, captured)) {
      const Candidates candidates = list_candidates();
      const size_t limit = request_.candidates.value_or(
          candidates.origin == SourceOrigin::kGgml ? kGgmlCandidates : SIZE_MAX);
      match = find_match(
          folder, captured, candidates, limit,
          [&](const Words& words) { return why_not_bit_exact(folder, words, request_.replay); },
          notes);
      if (match) break;
    }
    SourceResult result;
    result.capture = identity_of(folder);
    if (!match) {
      result.reason = join(notes, "\n");
      result.exit_status = kDiffers;
      return result;
    }
    const SourceTree records = name_records(folder, *match, notes);
    make_folders(folder.path());
    const os::WriteLock lock(folder.path());
    // The search can take minutes, in which the user may have begun to edit.
    expect_no_edits(folder);
    if (command_)
      store_with_command(folder, *match, records);
    else
      store_source(folder, match->recipe, match->files, records);
    result.recovered = describe_match(folder, *match);
    result.reason = match->reason;
    result.notes.add(notes);
    if (match->compiler && !remember_compiler(match->compiler->program))
      result.notes.add(strf("the compiler could not be remembered; pass --compiler {} from now on",
                            match->compiler->program.string()));
    return result;
  }

 private:
  // Source that has no names yet gets them from its unedited files, and is otherwise left as it is.
  // Returns nothing if the request is to find source afresh, which loses no edit.
  std::optional<SourceResult> add_missing_names(const CaptureFolder& folder) const {
    if (request_.force || command_ || !has_source(folder)) return std::nullopt;
    const bool names_method = !request_.build.empty() || !request_.build_command.empty() ||
                              !request_.file.empty() || request_.assembly;
    std::vector<std::string> ignored;
    const bool has_names = load_names(folder.path(), folder.capture().shader, ignored).has_value();
    // The source that `create` kept is better than any that can be recovered from the SPIR-V.
    if (has_names && (names_method || !folder.capture().created)) return std::nullopt;
    const EditableSource source = load_source(folder);
    const Recipe& recipe = source.recipe;
    if (!has_own_names(recipe.origin) || recipe.call.tool == Tool::kAssembler ||
        recipe.call.tool == Tool::kCommand || (names_method && !source.is_edited()))
      return std::nullopt;
    const Compiler compiler =
        need_compiler(recipe.call.tool, recipe.compiler_version, request_.replay.compiler);
    if (!has_names) {
      const std::string text = names_file_text(
          {compile_names(folder, recipe, source.originals, &compiler)}, folder.capture().shader);
      const os::WriteLock lock(folder.path());
      replace_file(path_inside(folder.path(), kNamesFile), bytes_of(text));
    }
    SourceResult result;
    result.capture = identity_of(folder);
    result.recovered =
        describe_match(folder, {recipe, source.originals, compiler, recipe.call.main.string()});
    result.notes.add(
        strf("the capture already had source, which is kept with any edits{}. --force replaces it",
             has_names ? "" : "; only its names are new"));
    return result;
  }

  // Whether --compile gives a command to the editable source that the capture already has.
  bool keeps_source(const CaptureFolder& folder) const {
    return command_ && request_.file.empty() && !request_.force && has_source(folder);
  }

  void store_with_command(const CaptureFolder& folder, Match& match,
                          const SourceTree& records) const {
    Recipe& recipe = match.recipe;
    std::optional<EditableSource> old;
    if (keeps_source(folder)) {
      old = load_source(folder);
      recipe.tree_prefix = old->recipe.tree_prefix;
      recipe.tree_root = old->recipe.tree_root;
      // With the same key, the command also applies to the pack that this folder came from.
      recipe.command_key = old->recipe.command_key;
    }
    if (recipe.command_key.empty()) recipe.command_key = new_command_key();
    remember_command(recipe);
    store_source(folder, recipe, match.files, records, old ? &old->files : nullptr);
  }

  Candidates candidates_for_command(const CaptureFolder& folder, const Shader& captured) const {
    if (!request_.file.empty()) return command_candidates(request_.file, *command_);
    if (keeps_source(folder)) {
      const EditableSource old = load_source(folder);
      const CompileCall& call = old.recipe.call;
      if (!old.originals.contains(call.main.string()))
        throw Error::bad_input("{} lacks its original files; give the source with --file",
                               old.folder.string());
      return command_candidates(old.recipe.origin, {call.main, std::nullopt, call, old.originals},
                                *command_);
    }
    const std::optional<Candidate> embedded = embedded_source(captured);
    if (!embedded)
      throw Error::bad_input("{} has no source for --compile to compile; give it with --file",
                             folder.path().string());
    return command_candidates(SourceOrigin::kEmbedded, *embedded, *command_);
  }

  void expect_no_edits(const CaptureFolder& folder) const {
    if (request_.force || keeps_source(folder) || is_vacant(folder.path() / "source")) return;
    if (!has_source(folder) || load_source(folder).is_edited())
      throw Error::bad_input("{} has edits; keep them with --patch, or discard them with --force",
                             (folder.path() / "source").string());
  }

  // The ways to get candidates, in the order in which they are tried.
  std::vector<std::function<Candidates()>> methods(const CaptureFolder& folder,
                                                   const Shader& captured) {
    const std::string& compiler = request_.replay.compiler;
    if (command_) return {[&] { return candidates_for_command(folder, captured); }};
    if (!request_.build.empty())
      return {[&] {
        if (!ggml_) ggml_.emplace(request_.build, compiler);
        return ggml_->candidates(folder.capture().name, captured);
      }};
    if (!request_.build_command.empty())
      return {[&] {
        return recorded_ ? *recorded_ : recorded_.emplace(record_build(request_.build_command));
      }};
    if (!request_.file.empty())
      return {[&] { return file_candidates(request_.file, request_.flags, captured, compiler); }};
    const auto assembly = [&] { return assembly_candidates(captured, compiler); };
    if (request_.assembly) return {assembly};
    return {[&] { return embedded_candidates(captured, compiler); },
            [&] { return decompiled_candidates(captured, compiler); }, assembly};
  }

  const SourceRequest& request_;
  std::optional<UserCommand> command_;
  std::optional<GgmlBuild> ggml_;
  std::optional<Candidates> recorded_;
};

// The user must be able to edit the source afterwards, so a pack is first unpacked beside itself.
CaptureSet open_for_editing(const Path& path, CaptureStore& store) {
  CaptureSet set = store.open_each_step(path);
  if (set.pack == nullptr) return set;
  const Path folder = default_unpack_folder(set.pack->file());
  unpack_to(set.pack->file(), folder);
  const Path rest = path.lexically_relative(set.pack->file());
  return store.open_each_step(rest == "." ? folder : folder / rest);
}

}  // namespace

PerCapture<SourceResult> source(const SourceRequest& request, CaptureStore& store) {
  if (!request.build.empty() + !request.build_command.empty() + !request.file.empty() +
          request.assembly + request.patch >
      1)
    throw Error::bad_input(
        "give only one of --build, a build command, --file, --assembly and --patch");
  if (request.flags && request.file.empty()) throw Error::bad_input("--flags goes with --file");
  if (request.compile && (!request.build.empty() || !request.build_command.empty() ||
                          request.flags || request.assembly || request.patch))
    throw Error::bad_input(
        "--compile does not go with --build, a build command, --flags, --assembly or --patch");
  if (!request.patch) {
    SourceRecovery recovery(request);
    return for_each_capture(open_for_editing(request.path, store),
                            [&](const CaptureFolder& folder) { return recovery.recover(folder); });
  }
  const CaptureSet set = store.open_each_step(request.path);
  SetSources sources;
  auto patches = for_each_capture(set, [&](const CaptureFolder& folder) {
    SourceResult result{{}, identity_of(folder), "", changes_for(folder.path(), folder.capture())};
    if (has_source(folder) || (!set.is_set && result.changes.empty()))
      result.patch = (sources[folder.path()] = load_source(folder)).patch();
    return result;
  });
  expect_compatible_patches(sources);
  return patches;
}

}  // namespace vkr::commands
