#include "replay/commands/source.h"

#include "replay/commands/check.h"
#include "replay/source/matcher.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

// Of ggml's two thousand variants, the right one is nearly always among the first few by name.
constexpr size_t kGgmlCandidates = 48;

std::string replay_fault(const CaptureFolder& folder, const Words& words,
                         const ReplayOptions& replay) {
  const ScratchFolder scratch;
  const Path file = scratch.path() / "candidate.spv";
  write_file(file, bytes_of(words));
  const Json check = vkr::check({{folder.path()},
                                 {replay.isolation.driver},
                                 {.source = VariantSpec::kSpirv, .file = file, .as_it_is = true},
                                 replay})
                         .json["captures"][0]["check"];
  if (check["verdict"] == "bit-exact") return "";
  return check["reason"].is_null() ? "its output differs"
                                   : replace_all(check["reason"], "--spirv " + file.string(), "it");
}

Json match_json(const CaptureFolder& folder, const Match& match) {
  const Recipe& recipe = match.recipe;
  const Path root = folder.path() / "source";
  std::vector<std::string> command{match.compiler ? match.compiler->program.string()
                                                  : "spirv-as (built in)"};
  for (const std::string& flag : recipe.call.flags) command.push_back(flag);
  for (const Path& include : recipe.call.include_folders)
    command.push_back("-I" + include.string());
  command.push_back(recipe.call.main.string());
  Json files = Json::array();
  for (const auto& [path, text] : match.files) files.push_back((root / path).string());
  return {{"match", recipe.match},
          {"reason", match.reason.empty() ? Json() : Json(match.reason)},
          {"origin", recipe.origin},
          {"variant", match.name},
          {"main", (root / recipe.call.main).string()},
          {"files", files},
          {"command", command},
          {"compiler_version", match.compiler ? Json(match.compiler->version) : Json()},
          {"additions", recipe.additions.size()}};
}

// Keeps what the captures of a set can share.
class Recovery {
 public:
  explicit Recovery(const SourceRequest& request) : request_(request) {}

  Result recover(const CaptureFolder& folder) {
    expect_no_edits(folder);
    const Shader captured = captured_shader(folder);
    std::vector<std::string> notes;
    std::optional<Match> match;
    for (const auto& way : ways(folder, captured)) {
      const Candidates candidates = way();
      const size_t limit =
          request_.candidates.value_or(candidates.origin == "ggml" ? kGgmlCandidates : SIZE_MAX);
      match = find_match(
          folder, captured, candidates, limit,
          [&](const Words& words) { return replay_fault(folder, words, request_.replay); }, notes);
      if (match) break;
    }
    Result result{identity_json(folder)};
    if (!match) {
      result.json.update({{"match", "none"}, {"reason", join(notes, "\n")}});
      result.status = kDiffers;
      return result;
    }
    store_source(folder, match->recipe, match->files);
    result.json.update(match_json(folder, *match));
    if (match->compiler && !remember_compiler(match->compiler->program))
      notes.push_back(strf("the compiler could not be remembered; pass --compiler {} from now on",
                           match->compiler->program.string()));
    add_notes(result.json, notes);
    return result;
  }

 private:
  void expect_no_edits(const CaptureFolder& folder) const {
    if (request_.force || is_vacant(folder.path() / "source")) return;
    if (!has_source(folder) || load_source(folder).is_edited())
      throw Error::bad_input("{} has edits; keep them with --patch, or discard them with --force",
                             (folder.path() / "source").string());
  }

  std::vector<std::function<Candidates()>> ways(const CaptureFolder& folder,
                                                const Shader& captured) {
    const std::string& compiler = request_.replay.compiler;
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
  std::optional<GgmlBuild> ggml_;
  std::optional<Candidates> recorded_;
};

}  // namespace

Result source(const SourceRequest& request) {
  if (!request.build.empty() + !request.build_command.empty() + !request.file.empty() +
          request.assembly + request.patch >
      1)
    throw Error::bad_input(
        "give only one of --build, a build command, --file, --assembly and --patch");
  if (request.flags && request.file.empty()) throw Error::bad_input("--flags goes with --file");
  Recovery recovery(request);
  return for_each_capture(request.path, [&](const CaptureFolder& folder) {
    if (!request.patch) return recovery.recover(folder);
    Result result{identity_json(folder)};
    const bool in_set = !is_capture(capture_path(request.path));
    result.json["patch"] = in_set && !has_source(folder) ? "" : load_source(folder).patch();
    return result;
  });
}

}  // namespace vkr
