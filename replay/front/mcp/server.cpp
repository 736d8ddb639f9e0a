#include "replay/front/mcp/server.h"

#include <deque>

#include "common/os/console.h"
#include "common/os/signals.h"
#include "replay/front/mcp/catalog.h"
#include "replay/front/mcp/job.h"
#include "replay/front/mcp/results.h"
#include "replay/front/mcp/revisions.h"
#include "replay/front/mcp/workspace.h"

namespace vkr::mcp {
namespace {

constexpr size_t kMaxMessageBytes = 16 << 20;
constexpr double kHeartbeatS = 5;

Json failed_call(Failure failure) {
  return {{"exit_status", failure.status}, {"error", as_json(field_list(failure))}};
}

class Server {
 public:
  Server(const std::vector<options::Command>& commands, const Path& workspace, bool lists_all)
      : catalog_(commands, lists_all), workspace_(workspace) {}

  void serve() {
    for (bool open = true; open || !calls_.empty();) {
      if (os::interruption() != 0 || client_gone_) {
        open = false;
        while (calls_.size() > (job_ ? 1U : 0U)) calls_.pop_back();
        if (job_) job_->cancel();
      }
      const int wait_ms = calls_.empty() ? 500 : 20;
      if (open)
        open = read_some(wait_ms);
      else
        std::this_thread::sleep_for(std::chrono::milliseconds(wait_ms));
      work();
    }
  }

 private:
  struct Call {
    Json id;
    const ServedTool* tool;
    Json arguments;
    Json progress_token;
    bool stateless = false;
    uint64_t steps = 0;
  };

  void send(Json message) {
    message["jsonrpc"] = "2.0";
    client_gone_ = client_gone_ || !channel_.write(json_line(message));
  }
  void refuse(const Json& id, Code code, const std::string& message) {
    send({{"id", id}, {"error", {{"code", code}, {"message", message}}}});
  }

  void reply(const Json& id, bool stateless, const Json& result) {
    send({{"id", id}, {"result", stateless ? as_complete(result) : result}});
  }

  bool read_some(int timeout_ms) {
    const std::optional<std::string> input = channel_.read(timeout_ms);
    if (!input) return false;
    for (const char c : *input) {
      if (c != '\n' && line_.size() <= kMaxMessageBytes) line_ += c;
      if (c == '\n') receive(std::exchange(line_, {}));
    }
    return true;
  }

  void receive(const std::string& line) {
    if (line.size() > kMaxMessageBytes)
      return refuse(nullptr, kInvalidRequest, "a message may have " + size_text(kMaxMessageBytes));
    if (trim(line).empty()) return;
    Json message;
    try {
      message = parse_json(line, "the message");
    } catch (const Error& error) {
      return refuse(nullptr, kParseError, error.what());
    }
    if (!message.is_object())
      return refuse(nullptr, kInvalidRequest, "a message must be an object");
    const bool is_request = message.contains("id");
    if (message.contains("result") || message.contains("error")) return;
    if (message["params"].is_null()) message["params"] = Json::object();
    if (!message["method"].is_string() || !message["params"].is_object())
      return refuse(message["id"], kInvalidRequest,
                    "method must be a string, and params an object");
    Json params = message["params"];
    if (is_request)
      answer(Json(message["id"]), message["method"], params);
    else if (message["method"] == "notifications/cancelled")
      cancel(params["requestId"]);
  }

  void answer(const Json& id, const std::string& method, Json& params) {
    const bool stateless = is_stateless(method, params);
    if (const Json error = stateless ? metadata_error(params) : Json(); !error.is_null())
      return send({{"id", id}, {"error", error}});
    if (method == "tools/call") return enqueue(id, stateless, params);
    if (method == "initialize") return reply(id, stateless, initialize_result(params));
    if (method == "server/discover") return reply(id, stateless, discover_result());
    if (method == "ping" && !stateless) return reply(id, stateless, Json::object());
    if (method == "subscriptions/listen" && stateless) return acknowledge_subscription(id);
    if (method != "tools/list") return refuse(id, kNoSuchMethod, "there is no method " + method);
    const Json list = {{"tools", catalog_.list()}};
    reply(id, stateless, stateless ? as_cacheable(list) : list);
  }

  // The tools never change, so the server agrees to send no kind of notification, and ends the
  // subscription.
  void acknowledge_subscription(const Json& id) {
    Json tagged;
    tagged["_meta"]["io.modelcontextprotocol/subscriptionId"] = id;
    Json params = tagged;
    params["notifications"] = Json::object();
    send({{"method", "notifications/subscriptions/acknowledged"}, {"params", params}});
    reply(id, true, tagged);
  }

  void enqueue(const Json& id, bool stateless, Json& params) {
    const ServedTool* tool = catalog_.find(params["name"]);
    if (tool == nullptr)
      return refuse(id, kInvalidParams, "there is no tool " + json_line(params["name"]));
    const Json arguments = params["arguments"].is_null() ? Json::object() : params["arguments"];
    calls_.push_back({id, tool, arguments,
                      params["_meta"].is_object() ? params["_meta"]["progressToken"] : Json(),
                      stateless});
  }

  // A call that is cancelled gets no answer.
  void cancel(const Json& id) {
    if (job_ && calls_[0].id == id)
      job_->cancel();
    else
      std::erase_if(calls_, [&](const Call& call) { return call.id == id; });
  }

  void report(Call& call, const std::string& message) {
    heartbeat_ = Deadline(kHeartbeatS);
    if (call.progress_token.is_null() || job_->cancelled()) return;
    send({{"method", "notifications/progress"},
          {"params",
           {{"progressToken", call.progress_token},
            {"progress", ++call.steps},
            {"message", message}}}});
  }

  // Returns the call's result, nothing while the call still runs, or null if it was cancelled.
  std::optional<Json> advance(Call& call) {
    if (!job_) {
      if (std::optional<Json> answer = catalog_.resolve(call.tool, call.arguments)) return answer;
      expect_valid(*call.tool, call.arguments);
      if (call.tool->answer != nullptr) return (workspace_.*call.tool->answer)(call.arguments);
      job_.emplace(*call.tool, call.arguments, workspace_);
      report(call, "started");
    }
    for (const std::string& line : job_->progress_lines()) report(call, line);
    if (heartbeat_.passed()) report(call, "still running");
    if (!job_->ended()) return std::nullopt;
    return job_->cancelled() ? Json() : job_->result();
  }

  void work() {
    while (!calls_.empty()) {
      std::optional<Json> result;
      try {
        result = advance(calls_[0]);
      } catch (const Error& error) {
        result = failed_call(Failure::of(error));
      } catch (const std::exception& error) {
        result = failed_call({kCouldNot, error.what()});
      }
      if (!result) return;
      job_.reset();
      if (!result->is_null()) finish(calls_[0], *result);
      calls_.pop_front();
    }
  }

  void finish(const Call& call, Json result) {
    result.emplace("exit_status", kFine);
    const Json shown = bounded(result);
    reply(call.id, call.stateless,
          {{"content", Json::array({{{"type", "text"}, {"text", json_line(shown)}}})},
           {"structuredContent", shown},
           {"isError", result["exit_status"] >= kBadInput}});
  }

  Catalog catalog_;
  Workspace workspace_;
  os::StdioChannel channel_;
  std::string line_;
  std::deque<Call> calls_;  // The first is the job's, if there is one.
  std::optional<Job> job_;
  Deadline heartbeat_;
  bool client_gone_ = false;
};

}  // namespace

void serve(const std::vector<options::Command>& commands, const Path& workspace, bool lists_all) {
  Server(commands, workspace, lists_all).serve();
}

}  // namespace vkr::mcp
