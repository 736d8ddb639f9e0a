// Typed requests to a worker. A request is a struct of values, with the function that the worker
// calls:
//
//   struct CountDevices {
//     ApplicationInfo application;
//     size_t run() const { return gpu::Instance(application).devices().size(); }
//   };
//   const size_t count = ask(isolation, CountDevices{capture.application});
//
// A request that has something to say before it may crash has `void run(const Report<T>&) const`.
#pragma once

#include <typeinfo>

#include "replay/worker/protocol/client.h"
#include "replay/worker/protocol/serve.h"
#include "replay/worker/protocol/wire.h"

namespace vkr::process {

template <typename Answer>
using Report = std::function<void(const Answer&)>;

template <typename Request, typename Answer>
Answer answer_type(Answer (Request::*run)() const);
template <typename Request, typename Answer>
Answer answer_type(void (Request::*run)(const Report<Answer>&) const);
template <typename Request>
using AnswerOf = decltype(answer_type(&Request::run));

template <typename Request>
void run_request(std::string_view bytes, const SendAnswer& send) {
  const auto request = from_wire<Request>(bytes);
  if constexpr (requires { request.run(); })
    send(to_wire(request.run()));
  else
    request.run([&](const AnswerOf<Request>& answer) { send(to_wire(answer)); });
}

template <typename Request>
inline const char* const kRequestName = register_request(typeid(Request).name(),
                                                         run_request<Request>);

// Returns all the answers, and how the request failed if it did.
template <typename Request>
Reply<AnswerOf<Request>> try_to_ask(const Isolation& isolation, const Request& request,
                                    WorkerClient& client = WorkerClient::usual()) {
  Reply<std::string> sent = client.exchange(isolation, kRequestName<Request>, to_wire(request));
  Reply<AnswerOf<Request>> reply{.failure = std::move(sent.failure)};
  for (const std::string& answer : sent.answers)
    reply.answers.push_back(from_wire<AnswerOf<Request>>(answer));
  return reply;
}

// Returns the last answer. If the worker crashes, hangs or throws, this throws an Error.
template <typename Request>
AnswerOf<Request> ask(const Isolation& isolation, const Request& request,
                      WorkerClient& client = WorkerClient::usual()) {
  Reply<AnswerOf<Request>> reply = try_to_ask(isolation, request, client);
  if (reply.failure) throw Error(reply.failure->status, reply.failure->message);
  return std::move(reply.answers.back());
}

}  // namespace vkr::process
