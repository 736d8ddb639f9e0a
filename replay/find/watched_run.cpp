#include "replay/find/watched_run.h"

#include <algorithm>
#include <deque>

#include "common/format/message_file.h"
#include "common/os/deadline.h"
#include "common/os/signals.h"
#include "common/os/system.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

os::Environment watch_request(const Watch& watch, const Selector& selector, const Path& inbox) {
  const std::string replacements = os::variable("VKREPLAY_REPLACE");
  os::Environment variables{
      {"VKREPLAY_OUTPUT", inbox.string()},
      {"VKREPLAY_REPLACE", replacements.empty() ? "" : absolute_path(replacements).string()},
      {"VKREPLAY_FIND", to_hex(bytes_of(to_wire(watch)))},
      {"VKREPLAY_NAME", selector.name},
      {"VKREPLAY_SHADER", selector.shader},
      {"VKREPLAY_GROUPS", selector.groups ? groups_text(*selector.groups) : ""}};
  if (os::variable("VKREPLAY_STAGING_MB").empty())
    variables["VKREPLAY_STAGING_MB"] = strf("{}", os::physical_memory_bytes() / 4 >> 20);
  if (std::vector<std::string> layers =
          split(os::variable("VK_INSTANCE_LAYERS"), os::kListSeparator);
      watch.validates && std::ranges::count(layers, kValidationLayerName) == 0) {
    layers.emplace_back(kValidationLayerName);
    variables["VK_INSTANCE_LAYERS"] = join(layers, os::kListSeparator);
  }
  return variables;
}

// Joins the trace with the captures, which come later.
class Inbox {
 public:
  Inbox(const Watch& watch, const Path& folder, Footprints& footprints,
        const std::vector<Examiner*>& examiners)
      : folder_(folder),
        footprints_(footprints),
        examiners_(examiners),
        limit_(watch.skip_s + watch.limit_s) {
    make_folders(path());
    write_file(watch.limits, {});
    if (!watch.traces()) return;
    write_file(watch.trace, {});
    trace_.emplace(watch.trace);
  }

  Path path() const { return folder_ / "new"; }
  uint64_t dispatches() const { return dispatches_; }
  bool has_device_stopped() const { return has_device_stopped_; }
  bool is_done(bool minds_limit = true) const {
    return std::ranges::any_of(examiners_, [&](const Examiner* examiner) {
      return examiner->is_done(minds_limit && limit_.passed());
    });
  }

  // Once the application `has_ended`, nothing is waited for.
  void examine_new(bool has_ended) {
    // The trace is read first, so that each capture which it announces is in the folder.
    while (std::optional<TraceEvent> event = trace_ ? trace_->read() : std::nullopt) {
      if (const auto* collected = std::get_if<Collected>(&*event)) {
        ++collections_[{collected->queue, collected->batch}];
        has_device_stopped_ |= collected->has_device_stopped;
      } else {
        events_.push_back(std::move(*event));
      }
    }
    for (const Path& name : new_captures()) {
      if (!trace_ && is_done(false)) return;
      fs::rename(path() / name, folder_ / name);
      const HeldCapture capture = hold_capture(folder_ / name);
      const QueuePosition& position = capture->capture().position.value();
      if (trace_)
        captures_[{position.queue, position.serial}] = capture;
      else
        hand_over(watched_dispatch(capture));
    }
    for (; !events_.empty() && !is_done(false); events_.pop_front())
      if (!take_event(events_.front(), has_ended)) return;
  }

  // Lets a layer that waits for room go on.
  void close() const {
    std::error_code ignored;
    fs::rename(path(), folder_ / "closed", ignored);
  }

 private:
  std::set<Path> new_captures() const {
    std::set<Path> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(path()))
      if (!entry.path().filename().string().starts_with('.')) names.insert(entry.path().filename());
    if (names.empty()) return names;
    // A listing may miss a capture that appears meanwhile, and still show the next. A second one
    // cannot.
    for (const fs::directory_entry& entry : fs::directory_iterator(path()))
      if (const Path name = entry.path().filename();
          !name.string().starts_with('.') && name < *names.rbegin())
        names.insert(name);
    return names;
  }

  // Returns false if the captures of a batch are still to come.
  bool take_event(const TraceEvent& event, bool has_ended) {
    const auto* batch = std::get_if<TracedBatch>(&event);
    if (batch != nullptr) {
      if (collections_[{batch->queue, batch->number}] < batch->collections && !has_ended)
        return false;
      collections_.erase({batch->queue, batch->number});
    }
    for (Examiner* examiner : examiners_) examiner->take_event(event);
    if (batch == nullptr) return true;
    for (const auto& entry : batch->commands)
      if (const auto* dispatch = std::get_if<TracedDispatch>(&entry)) {
        const auto capture = captures_.extract({batch->queue, dispatch->serial});
        hand_over(watched_dispatch(*dispatch, capture ? capture.mapped() : nullptr));
        if (is_done(false)) break;
      } else {
        for (Examiner* examiner : examiners_) examiner->take_command(std::get<QueueCommand>(entry));
      }
    return true;
  }

  void hand_over(const Watched& dispatch) {
    os::throw_if_interrupted();
    ++dispatches_;
    if (dispatch->capture) process::progress(strf("examining {}", dispatch->name.name));
    footprints_.offer(*dispatch);
    for (Examiner* examiner : examiners_) examiner->take_dispatch(dispatch);
  }

  Path folder_;
  Footprints& footprints_;
  const std::vector<Examiner*>& examiners_;
  Deadline limit_;
  std::optional<MessageReader<TraceEvent>> trace_;
  std::deque<TraceEvent> events_;
  std::map<std::pair<uint64_t, uint64_t>, uint32_t> collections_;  // By queue and batch.
  std::map<std::pair<uint64_t, uint64_t>, HeldCapture> captures_;  // By queue and serial.
  uint64_t dispatches_ = 0;
  bool has_device_stopped_ = false;
};

}  // namespace

WatchedRun run_watched(process::ApplicationRun run, const Watch& watch, const Selector& selector,
                       const Path& folder, Footprints& footprints,
                       const std::vector<Examiner*>& examiners) {
  Inbox inbox(watch, folder, footprints, examiners);
  run.request = watch_request(watch, selector, inbox.path());
  bool is_closed = false;
  run.should_stop = [&](const process::LayerStatus& layer) {
    inbox.examine_new(false);
    const uint64_t examined = inbox.dispatches() + (watch.traces() ? 0 : layer.examined);
    process::progress(examined == 0 ? "the application is running"
                                    : count_text(examined, "dispatch") + " examined");
    if (inbox.has_device_stopped() && watch.seeks_hangs)
      inbox.examine_new(true);
    else if (!inbox.is_done())
      return false;
    inbox.close();
    return is_closed = true;
  };
  WatchedRun result{process::run_application(run)};
  if (!is_closed) inbox.examine_new(true);
  result.is_cut_short = is_closed || inbox.is_done(false);
  result.has_device_stopped = inbox.has_device_stopped();
  return result;
}

}  // namespace vkr
