#include "common/format/capture_folder.h"

#include <zstd.h>

#include <algorithm>
#include <mutex>

#include "common/base/error.h"
#include "common/base/parallel.h"
#include "common/format/extents.h"
#include "common/json/json.h"
#include "common/spirv/module.h"
#include "common/spirv/shader_name.h"

namespace vkr {
namespace {

bool is_there(const Path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool names_steps(const Path& path) {
  return path.parent_path().filename() == "steps" && !is_there(path / "capture.json") &&
         is_there(path.parent_path().parent_path() / "capture.json");
}

// A command opens a sequence once for each step, so the last one that was parsed is kept.
std::shared_ptr<const Capture> parse_capture(const std::string& text, const std::string& source) {
  static std::mutex mutex;
  static std::pair<std::string, std::shared_ptr<const Capture>> last;
  const std::string hash = long_hash(bytes_of(text));
  const std::lock_guard lock(mutex);
  if (last.first == hash) return last.second;
  auto capture =
      std::make_shared<const Capture>(capture_from_json(parse_json(text, source), source));
  if (!capture->steps.empty()) last = {hash, capture};
  return capture;
}

}  // namespace

CaptureFolder::CaptureFolder(const Path& path)
    : path_(path), root_(names_steps(path) ? path.parent_path().parent_path() : path) {
  if (root_.empty()) root_ = ".";
  if (names_steps(path)) path_inside(root_, "steps" / path.filename());
  const std::string text = read_file_inside(root_, "capture.json", kMaxJsonBytes);
  stored_ = parse_capture(text, (root_ / "capture.json").string());

  const std::string shader_source = (root_ / "shader.spv").string();
  const std::string shader = read_file_inside(root_, "shader.spv", kMaxShaderBytes);
  if (short_hash(bytes_of(shader)) != stored_->shader)
    throw Error::bad_input(
        "{} does not have the hash that capture.json gives: it is damaged or was replaced. Pass "
        "an edited shader with --spirv instead",
        shader_source);
  selected_spirv_ = std::make_shared<Words>(spirv::words_from(bytes_of(shader), shader_source));
  // Earlier releases stored only a debug name.
  if (stored_->name.empty() && stored_->steps.empty()) {
    const auto named = std::make_shared<Capture>(*stored_);
    named->name = spirv::shader_name(*selected_spirv_, named->pipeline.entry_point);
    stored_ = named;
  }

  size_on_disk_bytes_ = text.size() + shader.size();
  for (const auto& [blob, size_bytes] : blobs_of(*stored_)) {
    const Path file = path_inside(root_, blob_path(blob));
    std::error_code error;
    size_on_disk_bytes_ += fs::file_size(file, error);
    if (error)
      throw Error::bad_input("cannot read {}: {}. The capture is incomplete; copy it again",
                             file.string(), error.message());
  }
  const uint32_t selected = stored_->selected_step;
  if (names_steps(path))
    choose(parse_steps(path.filename().string()));
  else
    choose(stored_->steps_are_context ? StepRange{selected, selected} : all_steps(*stored_));
}

CaptureFolder::CaptureFolder(const CaptureFolder& other, StepRange steps) : CaptureFolder(other) {
  path_ = steps_path(other, steps);
  choose(steps);
}

CaptureFolder::CaptureFolder(const CaptureFolder& other, const SequenceCut& cut)
    : CaptureFolder(other) {
  capture_ = std::make_shared<Capture>(cut.whole());
  passes_ = cut.passes();
  spirv_.reset();
}

CaptureFolder::CaptureFolder(const CaptureFolder& other, Capture capture, Words spirv)
    : CaptureFolder(other) {
  stored_ = capture_ = std::make_shared<Capture>(std::move(capture));
  selected_spirv_ = spirv_ = std::make_shared<Words>(std::move(spirv));
  steps_ = {};
  passes_.clear();
}

CaptureFolder::CaptureFolder(Path path, Capture capture, Words spirv)
    : path_(std::move(path)),
      root_(path_),
      stored_(std::make_shared<Capture>(std::move(capture))),
      capture_(stored_),
      selected_spirv_(std::make_shared<Words>(std::move(spirv))),
      spirv_(selected_spirv_) {}

void CaptureFolder::choose(StepRange steps) {
  const uint32_t count = step_count(*stored_);
  if (steps.last >= count)
    throw Error::bad_input("{} has {}, counted from 0, and so no step {}", root_.string(),
                           count_text(count, "step"), steps.last);
  steps_ = steps;
  capture_ = stored_;
  spirv_ = selected_spirv_;
  passes_.clear();
  if (stored_->steps.empty()) return;
  const SequenceCut cut(*stored_, steps);
  if (steps.size() > 1) {
    *this = CaptureFolder(*this, cut);
    return;
  }
  Capture step = cut.capture_of(stored_->steps[steps.first]);
  if (steps.first == stored_->selected_step) {
    step.in_application = stored_->in_application;
    step.cache_history = stored_->cache_history;
  }
  capture_ = std::make_shared<Capture>(std::move(step));
  spirv_ = std::make_shared<Words>(spirv_of_step(steps.first));
}

const Words& CaptureFolder::spirv() const {
  if (!spirv_)
    throw Error::bad_input(
        "{} is a sequence of {} dispatches, and this takes one; choose it with --steps",
        path_.string(), steps_.size());
  return *spirv_;
}

Words CaptureFolder::spirv_of_step(uint32_t step) const {
  if (step == stored_->selected_step) return *selected_spirv_;
  return read_code(stored_->steps[step].code, stored_->steps[step].shader);
}

Words CaptureFolder::read_code(const std::vector<Extent>& code, const std::string& hash) const {
  const Bytes bytes = read(code, {0, bytes_in(code).size_bytes()});
  const std::string source = strf("shader {} of {}", hash, root_.string());
  if (short_hash(bytes) != hash)
    throw Error::bad_input("{} has another hash, so the capture is damaged", source);
  return spirv::words_from(bytes, source);
}

void CaptureFolder::read(const Extent& extent, std::span<uint8_t> out) const {
  if (extent.blob_bytes == 0) return read_blob(extent.blob, out);
  Bytes blob(extent.blob_bytes);
  read_blob(extent.blob, blob);
  std::copy_n(&blob[extent.blob_offset], out.size(), out.begin());
}

Bytes CaptureFolder::read(const std::vector<Extent>& contents, Range range, uint8_t absent) const {
  Bytes bytes(range.size(), absent);
  const std::vector<Extent> parts = moved_part(contents, range, 0);
  parallel_for(parts.size(), [&](size_t i) {
    read(parts[i], std::span(bytes).subspan(parts[i].range.begin, parts[i].range.size()));
  });
  return bytes;
}

void CaptureFolder::read_blob(const std::string& blob, std::span<uint8_t> out) const {
  const std::string packed =
      read_file_inside(root_, blob_path(blob), ZSTD_compressBound(kMaxExtentBytes));
  const size_t size = ZSTD_decompress(out.data(), out.size(), packed.data(), packed.size());
  std::string problem;
  if (ZSTD_isError(size) != 0)
    problem = strf("zstd says \"{}\"", ZSTD_getErrorName(size));
  else if (size != out.size())
    problem = strf("it holds {} bytes instead of {}", size, out.size());
  else if (long_hash(out) != blob)
    problem = "its checksum is wrong";
  if (!problem.empty())
    throw Error::bad_input("{} is damaged: {}. Copy or capture it again",
                           (root_ / blob_path(blob)).string(), problem);
}

void CaptureFolder::verify() const {
  const auto distinct = blobs_of(*stored_);
  const std::vector blobs(distinct.begin(), distinct.end());
  parallel_for(blobs.size(), [&](size_t i) {
    Bytes bytes(blobs[i].second);
    read_blob(blobs[i].first, bytes);
  });
}

std::set<std::pair<std::string, uint64_t>> blobs_of(const Capture& capture) {
  std::set<std::pair<std::string, uint64_t>> blobs;
  const auto add = [&](const std::vector<Extent>& extents) {
    for (const Extent& extent : extents) blobs.emplace(extent.blob, extent.blob_size_bytes());
  };
  for (const Region& region : capture.regions) {
    add(region.before);
    if (!capture.outputs_hashed) add(region.after);
  }
  for (const Step& step : capture.steps) {
    add(step.code);
    for (const QueueCommand& command : step.commands) add(command.data);
    for (const auto& [region, extents] : step.outputs) add(extents);
  }
  if (capture.replaced) add(capture.replaced->code);
  return blobs;
}

Path steps_path(const CaptureFolder& folder, StepRange steps) {
  const Capture& stored = folder.stored();
  const StepRange usual = stored.steps_are_context
                              ? StepRange{stored.selected_step, stored.selected_step}
                              : all_steps(stored);
  return steps == usual ? folder.root() : folder.root() / "steps" / steps.text();
}

Path blob_path(const std::string& blob) { return Path("blobs") / (blob + ".zst"); }

bool is_capture(const Path& path) {
  // One that has lost its capture.json still counts, or a set would pass without it.
  return is_there(path / "capture.json") || is_there(path / "shader.spv") ||
         is_there(path / "blobs") || names_steps(path);
}

}  // namespace vkr
