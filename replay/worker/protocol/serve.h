// The worker's side: it takes requests from the process that started it, one at a time.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace vkr::process {

using SendAnswer = std::function<void(std::string)>;
using RequestHandler = void (*)(std::string_view request, const SendAnswer& send);

// ask() calls this for each type of request, before main() starts. Returns `name`.
const char* register_request(const char* name, RequestHandler handler);

// Whether these arguments of main() start a worker.
bool is_worker_command(std::span<const std::string> arguments);
// Returns once the client has no more requests.
void serve_requests(std::span<const std::string> arguments);

}  // namespace vkr::process
