#include "remote/cloud/exchange.hpp"

#include <fmt/core.h>

#include <thread>

#include "base/log.hpp"
#include "base/text.hpp"
#include "remote/documents.hpp"

namespace inferometer::remote {
namespace {

bool may_pass(const HttpResponse& reply) {
  if (reply.failure) {
    return reply.failure == HttpFailure::unreachable || reply.failure == HttpFailure::timed_out ||
           reply.failure == HttpFailure::broken;
  }
  return reply.status == 408 || reply.status == 429 || (reply.status >= 500 && reply.status != 501);
}

std::string message_of(const std::string& body) {
  const auto joined = [](const std::string& code, const std::string& text) {
    return code + (code.empty() || text.empty() ? "" : ": ") + text;
  };
  if (const json::Value reply = json_object(body); reply.is_set()) {
    return joined(
        text_of(reply["error"]),
        text_of(reply["error"]["message"]) + text_of(reply["error_description"]) + text_of(reply["message"]));
  }
  if (trim(body).starts_with('<')) return joined(xml_text(body, "Code"), xml_text(body, "Message"));
  return std::string{trim(body)};
}

}  // namespace

HttpResponse send_patiently(HttpClient& client, const HttpRequest& request) {
  for (Duration pause = 100ms;; pause *= 3) {
    HttpResponse reply = client.send(request);
    if (!may_pass(reply) || pause > 1s) return reply;
    std::this_thread::sleep_for(pause);
  }
}

HttpRequest metadata_request(std::string url, std::vector<Header> headers) {
  return {.url = std::move(url), .headers = std::move(headers), .connect_timeout = 1s, .timeout = 10s};
}

std::string describe_refusal(const HttpResponse& reply) {
  if (reply.failure) return reply.problem;
  std::string message = message_of(reply.body);
  // The log knows a secret only when it is whole, so the cut falls between words.
  constexpr std::size_t limit = 400;
  if (message.size() > limit) message = message.substr(0, message.rfind(' ', limit) + 1) + "...";
  return fmt::format("HTTP {}{}{}", reply.status, message.empty() ? "" : ": ", message);
}

std::string hidden(std::string_view secret) {
  std::string text{trim(secret)};
  log::hide({text});
  return text;
}

}  // namespace inferometer::remote
