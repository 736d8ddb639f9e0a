#include "replay/model/history.h"

#include <algorithm>

namespace vkr {
namespace {

// As much of a variant as a list of runs shows.
struct ListedVariant {
  VariantResult* variant = nullptr;

  void fields(Fields& f) const {
    f.key("label", variant->label);
    f.key("status", variant->judgement.status);
    if (!variant->judgement.checks.empty()) f.key("checks", variant->judgement.checks);
    f.key("verdict", variant->speed.verdict);
    f.key("time_ratio", variant->speed.ratio);
    f.nested("check", [&] { f.key("verdict", variant->check.verdict); });
    f.key_if_set("error", variant->error);
  }
};

struct ListedRun {
  HistoryRun* run = nullptr;
  bool in_full = false;

  void fields(Fields& f) const {
    std::vector<ListedVariant> variants;
    std::vector<VariantResult> listed = run->listed_variants();
    for (VariantResult& variant : listed) variants.push_back({&variant});
    f.key("number", run->number);
    f.key("time", run->time);
    f.key("command", run->command);
    f.key("variants", variants);
    f.key("edit", run->edit);
    if (in_full) run->fields(f);
  }
};

}  // namespace

std::vector<VariantResult> HistoryRun::listed_variants() const {
  if (command != HistoryCommand::kTry) return result.variants;
  const std::vector<const VariantResult*> checked = tried.checks();
  if (checked.empty()) return {};
  VariantResult worst = *std::ranges::max(checked, {}, [](const VariantResult* variant) {
    return std::pair(variant->status(), variant->check.verdict);
  });
  if (tried.rejected) worst = *checked.back();
  worst.judgement = tried.judgement();
  if (!tried.unchecked_reason.empty())
    worst.check = OutputCheck::not_checked(tried.unchecked_reason);
  worst.speed = tried.gpu_time ? tried.gpu_time->speed : TimeRatio();
  return {worst};
}

void HistoryRun::fields(Fields& f) {
  f.key("time", time);
  f.key("command", command);
  f.key("edit", edit);
  f.key("files", files);
  if (command == HistoryCommand::kTune)
    f.key("result", result);
  else if (command == HistoryCommand::kTry)
    f.key("result", tried);
  else
    f.key("result", static_cast<Comparison&>(result));
}

// Nothing reads this result back, so the keys may be views of the runs.
void CaptureHistory::fields(Fields& f) {
  capture.fields(f);
  std::vector<ListedRun> listed;
  for (HistoryRun& run : runs) listed.push_back({&run, shows_one});
  if (shows_one)
    f.key("run", listed.at(0));
  else
    f.key("runs", listed);
  notes.fields(f);
}

}  // namespace vkr
