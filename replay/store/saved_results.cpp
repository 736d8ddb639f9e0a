#include "replay/store/saved_results.h"

#include "common/json/field.h"
#include "replay/model/json.h"

namespace vkr {
namespace {

JsonDocument open_document(const Path& file) {
  return {read_file(file, kMaxJsonBytes), file.string()};
}

ProfileResult profile_from(const JsonDocument& document) {
  document.expect_format(ProfileResult::kFormat, ProfileResult::kVersion);
  return document.as<ProfileResult>();
}

// The keys that tell what kind of file it is.
struct SavedHeader {
  std::string format;
  std::string command;
  uint64_t schema = 0;
  std::optional<Failure> error;

  void fields(Fields& f) {
    f.key_or_null("format", format);
    f.key_or_null("result_of", command);
    if (!command.empty()) f.key("schema", schema);
    f.key_if_set("error", error);
  }
};

class PartReader {
 public:
  PartReader(const JsonDocument& document, const SavedHeader& header, std::string origin)
      : document_(document), header_(header), origin_(std::move(origin)) {}

  std::vector<ReportPart> read() {
    static const std::map<std::string, void (PartReader::*)()> kReaders{
        {"profile", &PartReader::add_whole<ProfileResult>},
        {"diff", &PartReader::add_whole<DiffResult>},
        {"optimize", &PartReader::add_whole<OptimizeResult>},
        {"try", &PartReader::add_try},
        {"check", &PartReader::add_check},
        {"capture", &PartReader::add_capture},
        {"stats", &PartReader::add_stats},
        {"info", &PartReader::add_each<CaptureInfo>},
        {"run", &PartReader::add_each<CaptureRun>},
        {"compare", &PartReader::add_each<Comparison>},
        {"tune", &PartReader::add_each<TuneResult>},
        {"pgo", &PartReader::add_each<PgoResult>},
        {"branches", &PartReader::add_each<BranchesResult>},
        {"show", &PartReader::add_each<ShowResult>},
        {"sanitize", &PartReader::add_each<SanitizeResult>}};
    const auto reader = kReaders.find(header_.command);
    if (reader == kReaders.end())
      throw Error::bad_input("a report has no place for a result of `{}`", header_.command);
    if (header_.error)
      parts_.push_back({origin_, FailedCommand{header_.command, "", *header_.error}});
    else
      (this->*reader->second)();
    return std::move(parts_);
  }

 private:
  template <typename T>
  void add_whole() {
    parts_.push_back({origin_, document_.as<T>()});
  }

  template <typename T>
  void add_each() {
    add_entries(header_.command, document_.as<PerCapture<T>>());
  }

  template <typename T>
  void add_entries(const std::string& command, const PerCapture<T>& all) {
    for (const auto& entry : all.entries) {
      if (entry.error)
        parts_.push_back({origin_, FailedCommand{command, entry.path, *entry.error}});
      else
        parts_.push_back({origin_, *entry.result});
    }
  }

  void add_try() {
    const auto result = document_.as<TryResult>();
    add_entries("compare", result.replay);
    parts_.push_back({origin_, result});
  }

  void add_check() {
    for (const CheckEntry& entry : document_.as<CheckResult>().entries)
      parts_.push_back({origin_, entry});
  }

  void add_capture() {
    for (const CheckedCapture& proof : document_.as<CaptureResult>().captures)
      parts_.push_back({origin_, CheckEntry{proof}});
  }

  void add_stats() {
    for (const ShaderStats& shader : document_.as<StatsResult>().shaders) {
      if (shader.error)
        parts_.push_back({origin_, FailedCommand{"stats", shader.capture.path, *shader.error}});
      else
        parts_.push_back({origin_, shader});
    }
  }

  const JsonDocument& document_;
  const SavedHeader& header_;
  std::string origin_;
  std::vector<ReportPart> parts_;
};

}  // namespace

ProfileResult read_profile(const Path& file) { return profile_from(open_document(file)); }

StatsResult read_stats(const Path& file) { return open_document(file).as<StatsResult>(); }

std::vector<ReportPart> read_report_parts(const Path& file) {
  const std::string name = file.string();
  const JsonDocument document = open_document(file);
  const auto header = document.as<SavedHeader>();
  if (header.format == ProfileResult::kFormat) return {{name, profile_from(document)}};
  if (header.command.empty())
    throw Error::bad_input("{} is neither a profile nor what a command prints with --json", name);
  if (header.schema != kResultSchema)
    throw Error::bad_input("{}: schema is newer than this vkreplay knows", name);
  try {
    return PartReader(document, header, name).read();
  } catch (const Error& error) {
    throw Error::bad_input("{} cannot be shown: {}", name, error.what());
  }
}

}  // namespace vkr
