// Finds, among the .spv files of a build, the one that takes the place of a captured shader. The
// shader may have been changed since it was captured. docs/ci.md gives the rules.
#pragma once

#include "common/base/enum_names.h"
#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/spirv/similarity.h"

namespace vkr {

enum class MatchedBy { kSource, kCode, kName, kSimilarity };
inline EnumNames names_of(MatchedBy) { return {"source", "code", "name", "similarity"}; }

// What is known about a captured shader, to find its file by.
struct WantedShader {
  Shader captured;
  std::string pipeline_name;
  std::string built_as;     // See SourceNames.
  std::string source_name;  // The source's main file, if it is the user's own.

  static WantedShader of(const CaptureFolder& folder);
};

struct BuiltMatch {
  Path file;  // Empty if no file matches.
  MatchedBy by = MatchedBy::kCode;
  std::string reason;  // Why no file matches, or why the match is not certain.
};

class BuiltShaders {
 public:
  // Lists the .spv files at any depth, except those of captures. Throws if there is none.
  explicit BuiltShaders(const Path& folder);

  // Returns a match for each shader. A file that is one's certain match is no guess for another.
  // Without `may_guess`, a match that is not certain has no file.
  std::vector<BuiltMatch> match(const std::vector<WantedShader>& wanted, bool may_guess);

 private:
  struct Entry {
    Path path;
    std::vector<std::string> words;  // Of its name.
    uint64_t size_bytes = 0;
    std::optional<spirv::CodeProfile> profile;
  };
  using Entries = std::vector<Entry*>;
  using Ranking = std::vector<std::pair<double, Entry*>>;

  template <typename Condition>
  Entries those(Condition condition);
  std::optional<BuiltMatch> match_for_certain(const WantedShader& wanted);
  BuiltMatch guess(const WantedShader& wanted, const std::set<Path>& taken, bool names_count);
  BuiltMatch one_of_name(const Entry& entry, MatchedBy by);
  bool has_code_of(const Entry& entry, const Shader& captured) const;
  // The entries with their distances from the captured code, the nearest first.
  static Ranking by_distance(const Entries& entries, const Shader& captured);

  Path folder_;
  std::vector<Entry> entries_;
};

}  // namespace vkr
