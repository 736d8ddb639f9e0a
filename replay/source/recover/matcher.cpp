#include "replay/source/recover/matcher.h"

#include <algorithm>
#include <thread>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/os/signals.h"
#include "replay/source/user_command.h"
#include "replay/spirv/entry_point.h"

namespace vkr {
namespace {

struct Attempt {
  const Candidate* candidate = nullptr;
  Compiled compiled;
  std::string error;
  // What the application removes at run time. It has been removed from `compiled` too.
  spirv::Removals removals;
};

// A command does not say which files it read, so they are found by the source's own includes.
Compiled compile_with_command(const CompileCall& call) {
  Compiled compiled{run_command(call)};
  for (const auto& [path, text] : read_with_includes(call.main, call.include_folders))
    compiled.files.emplace_back(path);
  return compiled;
}

// Compilers reject a byte-order mark, so such a file is compiled from a copy that lacks it.
Compiled compile_users_file(const Path& program, CompileCall call) {
  if (const std::string text = read_file(call.main); without_byte_order_mark(text) == text)
    return compile(program, call);
  Compiled compiled;
  SourceTree tree;
  for (const auto& [path, text] : read_with_includes(call.main, call.include_folders))
    tree[compiled.files.emplace_back(path).relative_path()] = text;
  call.main = call.main.relative_path();
  for (Path& folder : call.include_folders) folder = folder.relative_path();
  compiled.spirv = compile_tree(program, call, tree, "/");
  return compiled;
}

Attempt attempt(const CaptureFolder& folder, const Candidate& candidate) {
  Attempt out{&candidate};
  try {
    if (candidate.files.empty())
      out.compiled = candidate.compiler
                         ? compile_users_file(candidate.compiler->program, candidate.call)
                         : compile_with_command(candidate.call);
    else
      out.compiled.spirv = build_source(folder, {.call = candidate.call}, candidate.files,
                                        candidate.compiler ? &*candidate.compiler : nullptr);
    const std::string& entry_point = folder.capture().pipeline.entry_point;
    out.compiled.spirv =
        spirv::with_entry_point(spirv::Module(out.compiled.spirv, candidate.name), entry_point);
    spirv::Module(out.compiled.spirv, candidate.name).entry_point(entry_point);
    out.removals = spirv::find_removals(folder.spirv(), out.compiled.spirv);
    out.compiled.spirv = spirv::apply_removals(out.compiled.spirv, out.removals);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    out.error = error.what();
  }
  return out;
}

Path repository_of(const Path& file, const Path& otherwise) {
  for (Path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    if (fs::exists(folder / ".git")) return folder;
  return file.lexically_relative(otherwise).string().starts_with("..") ? file.parent_path()
                                                                       : otherwise;
}

// Copies the files that the compiler read into the match, and keeps their paths relative to each
// other.
void copy_source_files(const Attempt& from, const Path& tree, Match& match) {
  CompileCall& call = match.recipe.call;
  std::vector<Path> files{call.main};
  for (const Path& file : from.compiled.files) files.push_back(file.lexically_normal());
  std::erase_if(call.include_folders, [&](const Path& folder) {
    return std::ranges::none_of(from.compiled.files, [&](const Path& file) {
      return file.string().starts_with(folder.string());
    });
  });
  std::vector<Path> places = files;
  for (const Path& folder : call.include_folders) places.push_back(folder / "file");
  const Path root = common_folder(places);
  for (const Path& file : files)
    match.files[file.lexically_relative(root).string()] = read_file(file);
  const Path repository = repository_of(call.main, tree);
  const Path down = root.lexically_relative(repository);
  if (down.string().starts_with(".."))
    match.recipe.tree_root = repository.lexically_relative(root).string();
  else
    match.recipe.tree_prefix = down.string();
  call.main = call.main.lexically_relative(root);
  for (Path& folder : call.include_folders) folder = folder.lexically_relative(root);
}

bool has_debug_text(const Words& words) {
  const spirv::Module module(words, "the shader");
  return std::ranges::any_of(module.instructions(), [](const auto& instruction) {
    return instruction.op() == spv::OpString;
  });
}

std::string explain_difference(const Words& captured, const Words& rebuilt, const Match& match,
                               const Candidates& candidates) {
  if (candidates.origin == SourceOrigin::kSpirvCross) return "it is decompiled";
  if (spirv::same_code(captured, rebuilt))
    return "its capabilities, extensions or execution modes are in another order";
  if (captured[1] != rebuilt[1])
    return "the captured shader has a different SPIR-V version, so it was compiled with different "
           "options";
  const CompileCall& call = match.recipe.call;
  std::string compiler =
      call.tool == Tool::kCommand ? call.command.words[0] : "the built-in assembler";
  if (match.compiler)
    compiler = strf("{} ({})", match.compiler->program.string(), match.compiler->version);
  if (captured[2] != rebuilt[2])
    return strf(
        "the captured shader is from another compiler than {}: its header names generator {:#x}, "
        "not {:#x}",
        compiler, captured[2], rebuilt[2]);
  if (!candidates.notes.empty()) return join(candidates.notes, "; ");
  if (has_debug_text(captured))
    return "its debug information names files by their paths, which are different here";
  return strf(
      "its {} bytes are not the captured shader's {}: the application was built with another "
      "compiler than {} or from "
      "other source, or it rewrites its code at run time",
      rebuilt.size() * 4, captured.size() * 4, compiler);
}

// Counts the ways in which a compiled candidate's interface differs from the captured shader's.
// Returns nothing if it writes other bindings, because it then cannot be the same shader.
std::optional<size_t> distance(const Shader& captured, const Words& words) {
  Shader shader = captured;
  shader.spirv = spirv::apply_additions(words, spirv::find_additions(captured.spirv, words),
                                        captured.state.entry_point);
  shader.read_interface();
  const auto outputs = [](const Shader& some) {
    std::set<std::pair<uint32_t, uint32_t>> places;
    for (const spirv::Resource& resource : some.interface.resources)
      if (resource.access.written) places.emplace(resource.set, resource.binding);
    return places;
  };
  if (outputs(shader) != outputs(captured)) return std::nullopt;
  const std::set<uint32_t> ours(shader.interface.capabilities.begin(),
                                shader.interface.capabilities.end());
  const std::set<uint32_t> theirs(captured.interface.capabilities.begin(),
                                  captured.interface.capabilities.end());
  return (ours != theirs ? 1 : 0) +
         (shader.interface.push_bytes != captured.interface.push_bytes ? 1 : 0) +
         (shader.interface.shared_bytes != captured.interface.shared_bytes ? 1 : 0) +
         (words[1] != captured.spirv[1] ? 1 : 0);
}

class Matcher {
 public:
  Matcher(const CaptureFolder& folder, const Shader& captured, const Candidates& candidates,
          const ReplayFault& replay_fault)
      : folder_(folder),
        captured_(captured),
        candidates_(candidates),
        replay_fault_(replay_fault) {}

  // Returns the match if the candidate gives the captured bytes, or if its replay is bit-exact. The
  // check uses the copied files, compiled exactly as every later edit will be.
  std::optional<Match> prove(const Attempt& from) {
    const Candidate& candidate = *from.candidate;
    Match match{{folder_.capture().shader, candidates_.origin, SourceMatch::kIdentical,
                 candidate.call, candidate.compiler ? candidate.compiler->version : "",
                 spirv::find_additions(captured_.spirv, from.compiled.spirv)},
                candidate.files,
                candidate.compiler,
                candidate.name};
    match.recipe.removals = from.removals;
    std::string fault;
    try {
      if (match.files.empty()) copy_source_files(from, candidates_.tree, match);
      const Words rebuilt = build_source(folder_, match.recipe, match.files,
                                         match.compiler ? &*match.compiler : nullptr);
      if (rebuilt == captured_.spirv) return match;
      match.recipe.match = SourceMatch::kEquivalent;
      match.reason = explain_difference(captured_.spirv, rebuilt, match, candidates_);
      fault = replay_fault_(rebuilt);
      if (fault.empty()) return match;
    } catch (const Error& error) {
      os::throw_if_interrupted();
      fault = error.what();
    }
    if (first_failure.empty())
      first_failure = strf(
          "the nearest, {}, {}could not be confirmed by a replay: {}", candidate.name,
          match.reason.empty() ? "" : strf("gives other bytes ({}) and ", match.reason), fault);
    return std::nullopt;
  }

  // Why the first candidate that prove() rejected was not a match.
  std::string first_failure;

 private:
  const CaptureFolder& folder_;
  const Shader& captured_;
  const Candidates& candidates_;
  const ReplayFault& replay_fault_;
};

}  // namespace

std::optional<Match> find_match(const CaptureFolder& folder, const Shader& captured,
                                const Candidates& candidates, size_t limit,
                                const ReplayFault& replay_fault, std::vector<std::string>& notes) {
  constexpr size_t kMaxReplays = 6;
  Matcher matcher(folder, captured, candidates, replay_fault);
  limit = std::min(limit, candidates.list.size());
  std::vector<Attempt> attempts(limit);
  std::multimap<std::pair<size_t, size_t>, const Attempt*> similar;
  std::vector<const Attempt*> after_removals;
  const size_t batch_size = std::max(1U, std::thread::hardware_concurrency());
  for (size_t begin = 0; begin < limit; begin += batch_size) {
    const std::span<Attempt> some =
        std::span(attempts).subspan(begin, std::min(batch_size, limit - begin));
    parallel_for(some.size(),
                 [&](size_t i) { some[i] = attempt(folder, candidates.list[begin + i]); });
    for (const Attempt& one : some) {
      if (!one.error.empty()) continue;
      if (!spirv::keep_meaning(one.removals)) {
        // A later candidate may match with nothing removed, and is then the more likely source.
        after_removals.push_back(&one);
      } else if (spirv::same_code(captured.spirv, one.compiled.spirv)) {
        if (std::optional<Match> match = matcher.prove(one)) return match;
      } else if (const std::optional<size_t> differences = distance(captured, one.compiled.spirv)) {
        // Embedded source is tried with and without -O. The size tells which the application used.
        const auto [small, large] = std::minmax({captured.spirv.size(), one.compiled.spirv.size()});
        const bool by_size = candidates.origin == SourceOrigin::kEmbedded;
        similar.emplace(std::pair(*differences, by_size ? large - small : 0), &one);
      }
    }
  }
  for (const Attempt* one : after_removals)
    if (std::optional<Match> match = matcher.prove(*one)) return match;
  std::set<Words> replayed;
  for (const auto& [differences, one] : similar)
    if (replayed.size() < kMaxReplays && replayed.insert(one->compiled.spirv).second)
      if (std::optional<Match> match = matcher.prove(*one)) return match;

  notes.insert(notes.end(), candidates.notes.begin(), candidates.notes.end());
  if (attempts.empty()) return std::nullopt;
  std::string why = matcher.first_failure;
  if (why.empty() &&
      std::ranges::none_of(attempts, [](const Attempt& one) { return one.error.empty(); }))
    why = strf("it does not compile{}:\n{}",
               candidates.origin == SourceOrigin::kEmbedded
                   ? " (--compiler can name a newer compiler)"
                   : "",
               attempts[0].error);
  notes.push_back(strf("{} source: {} of {} tried{}; {}", name_of(candidates.origin), limit,
                       count_text(candidates.list.size(), "candidate"),
                       limit < candidates.list.size() ? " (see --candidates)" : "",
                       why.empty() ? "none writes the same bindings as the captured shader" : why));
  return std::nullopt;
}

}  // namespace vkr
