#include "replay/source/built_shaders.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/fit.h"
#include "replay/source/source_names.h"

namespace vkr {
namespace {

using NameWords = std::vector<std::string>;

// A guess needs code that is this near, and every other candidate must be this many times as far.
constexpr double kMaxGuessDistance = 0.4;
constexpr double kLeadWithoutName = 2;
constexpr double kLeadWithName = 1.1;

// "Blur.comp.spv" and "blur" both give {"blur"}.
NameWords words_of_name(const std::string& name) {
  static const std::set<std::string> kExtensions{"spv",   "comp", "glsl", "hlsl",
                                                 "slang", "wgsl", "cs"};
  NameWords words = split(lower_case(name), "_-. ");
  while (words.size() > 1 && kExtensions.contains(words.back())) words.pop_back();
  return words;
}

// ggml builds a shader in several forms, for what a device supports. Its pipelines' names do not
// say which form they have, so these words of a file's name do not contradict them.
bool is_device_word(const std::string& word) {
  static const std::set<std::string> kWords{"cm1",   "cm2",  "fp32",     "f16acc",
                                            "rte",   "dot2", "subgroup", "no",
                                            "shmem", "int8", "ocp",      "subgroups"};
  return kWords.contains(word);
}

// How many words of a pipeline's name a file's name lacks. Returns nothing if the file's name
// contradicts it, as matmul_q5_k does matmul_q4_k.
std::optional<size_t> words_lacking(const NameWords& file, const NameWords& pipeline) {
  if (file.empty() || pipeline.empty() || file[0] != pipeline[0]) return std::nullopt;
  // The words must come in order, so that cpy_f16_f32 is not taken for cpy_f32_f16.
  auto next = pipeline.begin();
  size_t lacking = pipeline.size();
  for (const std::string& word : file) {
    if (is_device_word(word)) {
      lacking -= lacking > 0 && std::ranges::count(pipeline, word) > 0 ? 1 : 0;
      continue;
    }
    next = std::find(next, pipeline.end(), word);
    if (next == pipeline.end()) return std::nullopt;
    ++next;
    lacking -= lacking > 0 ? 1 : 0;
  }
  return lacking;
}

// Returns no words if the file is not SPIR-V. Such a file can still match by its name, and the
// check then says what is wrong with it.
Words read_built(const Path& file) {
  try {
    Words words = spirv::words_from(bytes_of(read_file(file, kMaxShaderBytes)), file.string());
    const spirv::Module module(words, file.string());
    return words;
  } catch (const Error&) {
    return {};
  }
}

std::optional<spirv::Interface> interface_in_place_of(const Shader& captured, const Words& words) {
  try {
    return spirv::read_interface(spirv::Module(words, "the file"), captured.state.entry_point,
                                 captured.state.specialization);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool binds_alike(const Shader& captured, const Path& file) {
  const auto used = [](const spirv::Interface& interface) {
    std::set<std::tuple<uint32_t, uint32_t, VkDescriptorType, bool>> all;
    for (const spirv::Resource& one : interface.resources)
      if (one.access.used) all.emplace(one.set, one.binding, one.type, one.access.written);
    return all;
  };
  const auto interface = interface_in_place_of(captured, read_built(file));
  return interface && used(*interface) == used(captured.interface) &&
         interface->push_bytes == captured.interface.push_bytes;
}

}  // namespace

WantedShader WantedShader::of(const CaptureFolder& folder) {
  WantedShader wanted{captured_shader(folder), folder.capture().name};
  if (!has_source(folder)) return wanted;
  const Recipe recipe = load_source(folder).recipe;
  if (has_own_names(recipe.origin) && recipe.origin != SourceOrigin::kGgml)
    wanted.source_name = recipe.call.main.filename().string();
  std::vector<std::string> notes;
  if (const auto names = load_names(folder.path(), folder.capture().shader, notes))
    wanted.built_as = names->built_as;
  return wanted;
}

BuiltShaders::BuiltShaders(const Path& folder) : folder_(folder) {
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(folder, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    const Path& path = entry->path();
    std::error_code ignored;
    if (path.extension() == ".spv" && entry->is_regular_file(ignored) &&
        !fs::exists(path.parent_path() / "capture.json", ignored))
      entries_.push_back(
          {path, words_of_name(path.filename().string()), entry->file_size(ignored)});
  }
  if (error) throw Error::bad_input("cannot read all of {}: {}", folder.string(), error.message());
  if (entries_.empty())
    throw Error::bad_input("{} has no .spv file, at any depth; build the shaders first",
                           folder.string());
  std::ranges::sort(entries_, {}, &Entry::path);
}

template <typename Condition>
BuiltShaders::Entries BuiltShaders::those(Condition condition) {
  Entries found;
  for (Entry& entry : entries_)
    if (condition(entry)) found.push_back(&entry);
  return found;
}

bool BuiltShaders::has_code_of(const Entry& entry, const Shader& captured) const {
  // The application may have added a few declarations at run time.
  constexpr uint64_t kMaxAddedBytes = 1024;
  if (captured.spirv.size() * 4 - entry.size_bytes > kMaxAddedBytes) return false;
  const Words words = read_built(entry.path);
  if (words.empty() || !spirv::same_code(captured.spirv, words)) return false;
  const auto interface = interface_in_place_of(captured, words);
  return interface && interface->workgroup_size == captured.interface.workgroup_size;
}

BuiltShaders::Ranking BuiltShaders::by_distance(const Entries& entries, const Shader& captured) {
  const spirv::CodeProfile own(spirv::Module(captured.spirv, captured.label));
  Ranking ranking;
  for (Entry* entry : entries) {
    if (const Words words = entry->profile ? Words() : read_built(entry->path); !words.empty())
      entry->profile.emplace(spirv::Module(words, entry->path.string()));
    ranking.emplace_back(entry->profile ? entry->profile->distance_to(own) : 1, entry);
  }
  std::ranges::sort(ranking);
  return ranking;
}

// A stale copy in another folder must not stand in for the file that was just built.
BuiltMatch BuiltShaders::one_of_name(const Entry& entry, MatchedBy by) {
  for (const Entry* other :
       those([&](const Entry& one) { return &one != &entry && one.words == entry.words; }))
    if (read_built(other->path) != read_built(entry.path))
      return {{},
              by,
              strf("{} and {} have the same name and differ; give the folder of one",
                   entry.path.string(), other->path.string())};
  return {entry.path, by};
}

std::optional<BuiltMatch> BuiltShaders::match_for_certain(const WantedShader& wanted) {
  const NameWords name = words_of_name(wanted.pipeline_name);
  const NameWords built_as = words_of_name(wanted.built_as);
  const NameWords source = words_of_name(wanted.source_name);
  const auto named = [&](const NameWords& words) {
    return those([&](const Entry& one) { return !words.empty() && one.words == words; });
  };
  const auto fits_name = [&](const Entry* one) {
    return words_lacking(one->words, name).has_value();
  };
  const Entries exact = named(name);
  // Two files can have the same code until one is changed. The pipeline's own name then outweighs
  // what was recorded, and the code.
  if (const Entries recorded = named(built_as);
      !recorded.empty() && (exact.empty() || words_lacking(built_as, name) == 0U))
    return one_of_name(*recorded[0], MatchedBy::kSource);
  Entries same = those([&](const Entry& one) { return has_code_of(one, wanted.captured); });
  std::ranges::stable_sort(same, {}, [&](const Entry* one) {
    return std::pair(words_lacking(one->words, name).value_or(SIZE_MAX), one->words != source);
  });
  if (!same.empty() && (exact.empty() || words_lacking(same[0]->words, name) == 0U)) {
    BuiltMatch found = one_of_name(*same[0], MatchedBy::kCode);
    const Entries rivals = those([&](const Entry& one) {
      return fits_name(&one) || (!source.empty() && one.words == source);
    });
    if (!found.file.empty() && !rivals.empty() && std::ranges::count(rivals, same[0]) == 0)
      found.reason = strf("{} has the captured code, but the name of {} fits better",
                          found.file.string(), rivals[0]->path.string());
    return found;
  }
  if (!built_as.empty() && exact.empty())
    return BuiltMatch{
        {}, {}, strf("its source was built as {}.spv, and there is no such file", wanted.built_as)};
  const Entries forms =
      those([&](const Entry& one) { return words_lacking(one.words, name) == 0U; });
  if (!exact.empty() && forms.size() == exact.size())
    return one_of_name(*exact[0], MatchedBy::kName);
  // One source file may be built into several shaders, whose names then start alike.
  const Entries from_source = those([&](const Entry& one) {
    return !source.empty() && std::ranges::mismatch(source, one.words).in1 == source.end();
  });
  if (forms.empty() && !from_source.empty() && named(source).size() == from_source.size())
    return one_of_name(*from_source[0], MatchedBy::kSource);
  return std::nullopt;
}

BuiltMatch BuiltShaders::guess(const WantedShader& wanted, const std::set<Path>& taken,
                               bool names_count) {
  const NameWords name = words_of_name(wanted.pipeline_name);
  size_t fewest = SIZE_MAX;
  for (const Entry& entry : entries_)
    fewest = std::min(fewest, words_lacking(entry.words, name).value_or(SIZE_MAX));
  const bool by_name = fewest != SIZE_MAX;
  if (!by_name && names_count && !name.empty())
    return {{}, {}, strf("no file has its code, or a name that fits {}", wanted.pipeline_name)};
  const Ranking ranking = by_distance(those([&](const Entry& one) {
                                        if (taken.contains(one.path)) return false;
                                        return by_name ? words_lacking(one.words, name) == fewest
                                                       : binds_alike(wanted.captured, one.path);
                                      }),
                                      wanted.captured);
  if (ranking.empty())
    return {{},
            {},
            "no file has its code or its name, and none that is left has its bindings and push "
            "constants"};
  const auto& [distance, nearest] = ranking[0];
  // The name and the code agree.
  if (nearest->words == name) return one_of_name(*nearest, MatchedBy::kName);
  const std::string likeness = strf("{}%", static_cast<int>(100 * (1 - distance)));
  if (distance > kMaxGuessDistance)
    return {{},
            {},
            strf("no file has its code or its name, and the nearest, {}, is only {} alike",
                 nearest->path.string(), likeness)};
  const Words words = read_built(nearest->path);
  for (const auto& [other_distance, other] : ranking)
    if (other_distance <= distance * (by_name ? kLeadWithName : kLeadWithoutName) &&
        read_built(other->path) != words)
      return {{},
              {},
              strf("no file has its code, and {} and {} are about equally like it",
                   nearest->path.string(), other->path.string())};
  BuiltMatch found = one_of_name(*nearest, MatchedBy::kSimilarity);
  if (!found.file.empty())
    found.reason =
        strf("{} is a guess: no file has the captured code, and its code is the nearest ({} alike)",
             found.file.string(), likeness);
  return found;
}

std::vector<BuiltMatch> BuiltShaders::match(const std::vector<WantedShader>& wanted,
                                            bool may_guess) {
  std::vector<std::optional<BuiltMatch>> certain;
  // If any file is named after a pipeline, a file with an unrelated name is another shader.
  bool names_count = false;
  for (const WantedShader& one : wanted) {
    certain.push_back(match_for_certain(one));
    const NameWords name = words_of_name(one.pipeline_name);
    names_count = names_count || std::ranges::any_of(entries_, [&](const Entry& entry) {
                    return !name.empty() && !entry.words.empty() && entry.words[0] == name[0];
                  });
  }
  std::vector<BuiltMatch> matches;
  for (size_t i = 0; i < wanted.size(); ++i) {
    std::set<Path> taken;
    for (size_t k = 0; k < wanted.size() && !certain[i]; ++k) {
      if (!certain[k] || certain[k]->file.empty()) continue;
      if (wanted[k].captured.spirv == wanted[i].captured.spirv) certain[i] = certain[k];
      taken.insert(certain[k]->file);
    }
    matches.push_back(certain[i] ? *certain[i] : guess(wanted[i], taken, names_count));
    BuiltMatch& last = matches.back();
    if (last.file.empty())
      last.reason = strf("no shader in {} matches this capture: {}", folder_.string(), last.reason);
    else if (!last.reason.empty() && !may_guess)
      last = {.reason = strf(
                  "no shader in {} is certainly this capture's: {}. Give its file to --spirv, or "
                  "run `vkreplay source` on the capture, or allow this with --guess",
                  folder_.string(), last.reason)};
  }
  return matches;
}

}  // namespace vkr
