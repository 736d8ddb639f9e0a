#include "replay/find/misuse_examiner.h"

#include <algorithm>

namespace vkr {
namespace {

bool id_has_any(const std::string& id, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts,
                             [&](const char* part) { return id.find(part) != std::string::npos; });
}

bool can_explain_wrong_output(const std::string& id) {
  // A validation layer that is older than the application gives these for valid code: it does not
  // know a struct, a capability or an instruction. The last two report leaks.
  if (id_has_any(id, {"-pNext-pNext", "-sType-sType", "pCode-01090", "pCode-01377", "pCode-01379",
                      "pCode-04146", "pCode-08737", "pCode-08739", "pCode-08741",
                      "pSpecializationInfo-06719", "vkDestroyDevice", "vkDestroyInstance"}))
    return false;
  return id.starts_with("VUID-") || id.starts_with("Undefined-Value") ||
         id.starts_with("UNASSIGNED-CoreValidation-DrawState");
}

bool is_about_submitted_work(const std::string& id) {
  return id_has_any(id,
                    {"vkDestroy", "vkFree", "vkReset", "vkBeginCommandBuffer", "vkQueueSubmit"});
}

// Leaves out the list of handles before the message, and the link after it.
std::string short_text(const ValidationMessage& message) {
  std::string text = message.text;
  if (const size_t id = text.find("| MessageID = "); id != std::string::npos)
    text.erase(0, text.find("| ", id + 1) + 2);
  text = text.substr(0, text.rfind(" (https://"));
  text = text.substr(0, text.find("Command to reproduce"));
  std::ranges::replace(text, '\n', ' ');
  return std::string(trim(text));
}

}  // namespace

void MisuseExaminer::take_event(const TraceEvent& event) {
  if (const auto* message = std::get_if<ValidationMessage>(&event)) take_message(*message);
  if (const auto* layer = std::get_if<ValidationLayer>(&event); layer && !layer->is_present)
    lacks_layer_ = true;
}

void MisuseExaminer::take_message(const ValidationMessage& message) {
  constexpr size_t kMaxWaiting = 256;
  if (!can_explain_wrong_output(message.id)) return;
  // Drivers accept what common compilers emit against these rules, such as wgpu's layouts.
  if (message.id.starts_with("VUID-StandaloneSpirv")) return add_note(message);
  // The first object is the one that the call was about.
  const auto used = std::ranges::find_if(
      message.objects, [&](uint64_t object) { return last_users_.contains(object); });
  const Watched user = used != message.objects.end() ? last_users_.at(*used).second : nullptr;
  if (user && is_about_submitted_work(message.id))
    add_misuse(message, *user);
  else if (waiting_.size() < kMaxWaiting)
    waiting_.push_back({message, user});
}

void MisuseExaminer::take_dispatch(const Watched& dispatch) {
  constexpr size_t kMaxObjects = 1 << 18;
  if (dispatch->is_selected) ++result.examined;
  const std::vector<uint64_t>& objects = dispatch->outline->objects;
  std::erase_if(waiting_, [&](const Waiting& one) {
    if (std::ranges::find_first_of(one.message.objects, objects) == one.message.objects.end())
      return false;
    add_misuse(one.message, *dispatch);
    return true;
  });
  if (++dispatches_ % kMaxObjects == 0)
    std::erase_if(last_users_, [&](const auto& entry) {
      return entry.second.first + kMaxObjects < dispatches_;
    });
  for (const uint64_t object : objects) last_users_[object] = {dispatches_, dispatch};
}

void MisuseExaminer::add_misuse(const ValidationMessage& message, const WatchedDispatch& dispatch) {
  // One mistake that is repeated for many shaders is said once.
  if (dispatch.is_selected && reported_.insert(message.id).second)
    add_fault(dispatch, short_text(message)).found.rule = message.id;
}

void MisuseExaminer::add_note(const ValidationMessage& message) {
  if (reported_.insert(message.id).second)
    result.notes.add(
        strf("the validation layer also reports {}: {}", message.id, short_text(message)));
}

void MisuseExaminer::finish() {
  if (lacks_layer_) {
    result = {.not_sought = {"misuse, because Khronos' validation layer is not installed "
                             "(vulkan-validationlayers on Debian)"}};
    return;
  }
  for (const auto& [message, earlier_user] : waiting_)
    if (earlier_user)
      add_misuse(message, *earlier_user);
    else
      add_note(message);
}

}  // namespace vkr
