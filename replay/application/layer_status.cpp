#include "replay/application/layer_status.h"

#include "common/base/text.h"
#include "common/json/json.h"

namespace vkr::process {

const LayerStatus& StatusReader::read() {
  for (std::string piece; !(piece = file_.read_some()).empty();) {
    // The layer may not yet have written the rest of the last line.
    const size_t last_break = piece.rfind('\n');
    line_ += piece;
    if (last_break == std::string::npos) continue;
    const std::string whole = std::exchange(line_, piece.substr(last_break + 1));
    for (const std::string& line :
         split(std::string_view(whole).substr(0, whole.size() - line_.size()), "\n"))
      take_event(line);
  }
  return status_;
}

LayerStatus StatusReader::finish() {
  read();
  std::map<std::tuple<std::string, std::string, Groups>, SeenDispatch> merged;
  for (const auto& [key, entry] : seen_) {
    const auto& [dispatch, matches] = entry;
    const auto [place, added] =
        merged.try_emplace({dispatch.name, dispatch.shader, dispatch.groups}, dispatch);
    if (!added) place->second.count += dispatch.count;
    status_.matches += matches;
    if (matches > 0) status_.matched.emplace_back(dispatch).count = matches;
  }
  for (const auto& [key, dispatch] : merged) status_.seen.push_back(dispatch);
  return status_;
}

void StatusReader::take_event(const std::string& line) {
  const Json event = Json::parse(line, nullptr, false);
  if (!event.is_object()) return;
  const std::string kind = event.at("event");
  if (kind == "loaded") status_.loaded = true;
  if (kind == "captured") status_.capturers.push_back(event.at("pid"));
  if (kind == "examined") status_.examined += event.at("count").get<uint64_t>();
  if (kind == "unexamined") {
    const Unexamined one{{event.at("name"), event.at("shader"), event.at("groups")},
                         event.at("reason")};
    status_.unexamined
        .try_emplace({one.shape.name, one.shape.shader, one.shape.groups, one.reason}, one)
        .first->second.shape.count += event.at("count").get<uint64_t>();
  }
  if (kind == "failed") status_.failures.push_back(event.at("message"));
  if (kind == "seen")
    seen_[{event.at("pid"), event.at("id")}] = {
        {event.at("name"), event.at("shader"), event.at("groups"), event.at("count"),
         event.at("label")},
        event.at("matches")};
}

}  // namespace vkr::process
