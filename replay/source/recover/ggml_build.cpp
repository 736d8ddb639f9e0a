// Finds source in a ggml build. ggml compiles its shaders through a generator program that has
// their options in its code. Running that generator with a fake compiler, which only logs its
// arguments, gives the command for every shader variant in seconds.
#include <algorithm>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/os/process.h"
#include "common/spirv/module.h"
#include "common/vulkan/tables.h"
#include "replay/process/installation.h"
#include "replay/source/recover/candidate.h"
#include "replay/spirv/additions.h"

namespace vkr {
namespace {

std::string cache_entry(const Path& build, const std::string& key) {
  for (const std::string& line : split(read_file(build / "CMakeCache.txt"), "\r\n"))
    if (line.starts_with(key + ":")) return line.substr(line.find('=') + 1);
  return "";
}

// The generator is searched for, because its folder differs between ggml and llama.cpp and between
// their versions.
Path find_generator(const Path& build) {
  std::optional<Path> newest;
  for (const auto& entry :
       fs::recursive_directory_iterator(build, fs::directory_options::skip_permission_denied))
    if (entry.path().filename() == strf("vulkan-shaders-gen{}", os::kProgramSuffix) &&
        os::find_program(entry.path()) &&
        (!newest || entry.last_write_time() > fs::last_write_time(*newest)))
      newest = entry.path();
  if (!newest)
    throw Error::bad_input(
        "{0} has no vulkan-shaders-gen. For ggml, configure with -DGGML_VULKAN=ON and run `cmake "
        "--build {0} "
        "--target vulkan-shaders-gen`; for another project, give its build command after --",
        build.string());
  return *newest;
}

Path find_shaders(const Path& build) {
  for (const char* key : {"ggml_SOURCE_DIR", "CMAKE_HOME_DIRECTORY"})
    for (const char* below :
         {"src/ggml-vulkan/vulkan-shaders", "ggml/src/ggml-vulkan/vulkan-shaders"})
      if (const Path root = cache_entry(build, key);
          !root.empty() && fs::is_directory(root / below))
        return root / below;
  throw Error::bad_input(
      "the source tree that {} names has no src/ggml-vulkan/vulkan-shaders; was it moved?",
      (build / "CMakeCache.txt").string());
}

std::vector<Candidate> list_variants(const Path& generator, const Path& logger, const Path& source,
                                     const Compiler& compiler) {
  const ScratchFolder scratch;
  const Path& out = scratch.path();
  write_file(out / "log", {});
  const os::Finished done =
      os::run_to_end({{generator, "--glslc", logger, "--source", source, "--output-dir", out,
                       "--target-hpp", out / "a.hpp", "--target-cpp", out / "a.cpp"},
                      {{"VKREPLAY_LOG", out / "log"}},
                      out});
  const std::vector<std::string> calls = split(read_file(out / "log"), "\x1E");
  if (!done.exit.ok() && calls.empty())
    throw Error::could_not("{} {} for {}: {}", generator.string(), done.exit.describe(),
                           source.string(), done.errors.substr(0, 500));
  std::vector<Candidate> variants;
  for (const std::string& text : calls) {
    const std::vector<std::string> arguments = split(text, "\x1F");
    const auto output = std::find(arguments.begin(), arguments.end() - 1, "-o");
    for (CompileCall& call : read_compiler_arguments(Tool::kGlslc, arguments, source.parent_path()))
      variants.push_back({output + 1 < arguments.end() ? Path(output[1]).stem() : source.stem(),
                          compiler, std::move(call)});
  }
  return variants;
}

// Returns the words to look for in the names of ggml's shader variants. A pipeline is named like
// its variant, with some words added and some left out. The SPIR-V's capabilities imply some of the
// missing words.
std::multiset<std::string> search_words(const std::string& pipeline_name, const Shader& captured) {
  const std::vector<std::string> own = split(pipeline_name, "_");
  std::multiset<std::string> words(own.begin(), own.end());
  std::set<std::string> has;
  for (const uint32_t capability : captured.interface.capabilities)
    for (const std::string& name : capability_names(capability)) has.insert(name);
  if (has.contains("CooperativeMatrixKHR"))
    words.insert(has.contains("TensorAddressingNV") ? "cm2" : "cm1");
  if (has.contains("GroupNonUniformArithmetic")) words.insert("subgroup");
  if (has.contains("DotProductFloat16AccFloat32VALVE")) words.insert("dot2");
  if (has.contains("Float4EXT") || has.contains("Float8EXT")) words.insert("ocp");
  return words;
}

int name_similarity(const std::string& variant_name, std::multiset<std::string> wanted) {
  int score = 0;
  // The first word names the operation, so it counts the most.
  int weight = 8;
  for (const std::string& word : split(variant_name, "_")) {
    const auto found = wanted.find(word);
    score += found != wanted.end() ? weight : -1;
    if (found != wanted.end()) wanted.erase(found);
    weight = 3;
  }
  return score;
}

// Returns the names of the .spv files in the build that have the same code as the captured shader.
std::set<std::string> built_variants_matching(const Path& build, const Shader& captured) {
  std::set<std::string> names;
  const uint64_t size_bytes = captured.spirv.size() * 4;
  // What ggml adds or removes at run time changes the size by less than this.
  constexpr uint64_t kSlackBytes = 1024;
  for (const auto& entry :
       fs::recursive_directory_iterator(build, fs::directory_options::skip_permission_denied)) {
    if (entry.path().extension() != ".spv" || !entry.is_regular_file() ||
        entry.file_size() > size_bytes + kSlackBytes ||
        entry.file_size() + kSlackBytes < size_bytes)
      continue;
    try {
      const Words built = spirv::words_from(bytes_of(read_file(entry.path())), "");
      const spirv::Removals removals = spirv::find_removals(captured.spirv, built);
      if (spirv::keep_meaning(removals) &&
          spirv::same_code(captured.spirv, spirv::apply_removals(built, removals)))
        names.insert(entry.path().stem());
    } catch (const Error&) {
      // A damaged file, such as one that an interrupted build left, is simply not a match.
    }
  }
  return names;
}

}  // namespace

GgmlBuild::GgmlBuild(const Path& build, const std::string& given_compiler)
    : build_(absolute_path(build)) {
  if (!fs::exists(build_ / "CMakeCache.txt"))
    throw Error::bad_input(
        "{} has no CMakeCache.txt; --build takes the build folder of ggml or llama.cpp",
        build.string());
  const Path generator = find_generator(build_);
  const Path shaders = find_shaders(build_);
  const std::string configured = cache_entry(build_, "Vulkan_GLSLC_EXECUTABLE");
  const Compiler compiler = need_compiler(
      Tool::kGlslc, "",
      given_compiler.empty() && os::find_program(configured) ? configured : given_compiler);
  all_ = {SourceOrigin::kGgml, {}, cache_entry(build_, "CMAKE_HOME_DIRECTORY")};

  const ScratchFolder scratch;
  // The generator cannot take a path with a space, which that of the installation may have.
  const Path logger = scratch.path() / strf("glslc{}", os::kProgramSuffix);
  fs::copy(process::layer_library().parent_path() / strf("vkreplay-log-call{}", os::kProgramSuffix),
           logger);
  std::vector<Path> sources;
  for (const auto& entry : fs::directory_iterator(shaders)) {
    if (entry.path().extension() == ".comp") sources.push_back(entry.path());
    if (entry.path().extension() == ".cpp" &&
        entry.last_write_time() > fs::last_write_time(generator))
      all_.notes.push_back(strf("the build is stale: {} is newer than {}", entry.path().string(),
                                generator.string()));
  }
  std::vector<std::vector<Candidate>> lists(sources.size());
  parallel_for(sources.size(), [&](size_t i) {
    lists[i] = list_variants(generator, logger, sources[i], compiler);
  });
  for (const std::vector<Candidate>& list : lists)
    all_.list.insert(all_.list.end(), list.begin(), list.end());
  if (all_.list.empty())
    throw Error::could_not(
        "{} compiled nothing. It may predate its --source option, or {} may not allow programs to "
        "run (set TMPDIR)",
        generator.string(), scratch.path().parent_path().string());
}

Candidates GgmlBuild::candidates(const std::string& pipeline_name, const Shader& captured) const {
  const std::multiset<std::string> words = search_words(pipeline_name, captured);
  const std::set<std::string> built = built_variants_matching(build_, captured);
  std::multimap<std::pair<int, std::string>, const Candidate*> ranked;
  for (const Candidate& candidate : all_.list)
    ranked.emplace(
        std::pair(built.contains(candidate.name) ? -1000 : -name_similarity(candidate.name, words),
                  candidate.name),
        &candidate);
  Candidates out{all_.origin, {}, all_.tree, all_.notes};
  for (const auto& [rank, candidate] : ranked) out.list.push_back(*candidate);
  if (!built.empty())
    out.notes.push_back(strf(
        "the build is stale: its {}.spv is the captured shader, but the source has changed since",
        *built.begin()));
  if (built.empty() && pipeline_name.empty())
    out.notes.emplace_back(
        "the pipeline has no name to search by; capture with GGML_VK_DEBUG_MARKERS=1, or build the "
        "shaders");
  return out;
}

}  // namespace vkr
