#include "wire/request_head.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/header_name.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "model/servers.hpp"
#include "wire/api.hpp"

namespace inferometer::wire {
namespace {

auto named(std::string_view name) {
  return [name](const Header& header) { return equal_ignoring_case(header.name, name); };
}

void set(std::vector<Header>& headers, const Header& header) {
  std::erase_if(headers, named(header.name));
  headers.push_back(header);
}

bool frames_body(std::string_view name) {
  return equal_ignoring_case(name, "Content-Length") || equal_ignoring_case(name, "Transfer-Encoding");
}

std::string header_text(std::string_view value) {
  std::string text;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    text += byte < ' ' || byte >= 0x7F ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  return text;
}

}  // namespace

std::vector<Header> request_headers(const Plan& plan) {
  const Api& api = api_for(plan.api.type);
  // Compression would make a proxy hold tokens back.
  std::vector<Header> headers{{"User-Agent", fmt::format("inferometer/{}", version())},
                              {"Accept", "*/*"},
                              {"Accept-Encoding", "identity"},
                              {"Content-Type", std::string{api.content_type}}};
  const std::string& key = plan.server.api_key;
  const Server& server = server_of(plan.server.type);
  for (const Api* spoken : {&api, &api_for(server.usual_api.value_or(plan.api.type))}) {
    if (!spoken->version.empty())
      set(headers, {std::string{spoken->version_header}, std::string{spoken->version}});
  }
  // A JSON Web Token is no API key, whatever the server.
  const std::string_view own_header = key.starts_with("eyJ") ? "" : server.key_header;
  if (!key.empty() && !own_header.empty()) set(headers, {std::string{own_header}, key});
  if (!key.empty() && !api.key_header.empty()) set(headers, {std::string{api.key_header}, key});
  // vLLM wants a bearer token on every route, Anthropic's too.
  const bool takes_bearer = own_header.empty() && (api.key_header.empty() || !server.usual_api);
  if (!key.empty() && takes_bearer) set(headers, {"Authorization", "Bearer " + key});
  for (const Header& header : plan.api.headers) set(headers, header);
  return headers;
}

RequestFramer::RequestFramer(std::string_view authority, std::string_view target,
                             std::span<const Header> headers)
    : head_{fmt::format("POST {} HTTP/1.1\r\n", target)} {
  if (std::ranges::none_of(headers, named("Host"))) head_ += fmt::format("Host: {}\r\n", authority);
  for (const Header& header : headers) {
    if ((header.name + header.value).find_first_of(std::string_view{"\r\n\0", 3}) != std::string::npos) {
      throw Error{fmt::format("the header {} holds a line break", header.name), "remove it from the value"};
    }
    if (frames_body(header.name)) {
      throw Error{fmt::format("the header {} cannot be set", header.name), "remove it from api.headers"};
    }
    head_ += fmt::format("{}: {}\r\n", header.name, header.value);
  }
  head_ += "Content-Length: ";
}

std::string RequestFramer::head_with(std::span<const Header> own) const {
  std::string head = head_;
  for (const Header& header : own) {
    if (!is_header_name(header.name) || frames_body(header.name))
      throw Error{fmt::format("the header \"{}\" cannot be set", header.name)};
    if (const std::size_t at = lower_case(head).find("\r\n" + lower_case(header.name) + ':');
        at != std::string::npos)
      head.erase(at, head.find("\r\n", at + 2) - at);
    head.insert(head.rfind("\r\n"), fmt::format("\r\n{}: {}", header.name, header_text(header.value)));
  }
  return head;
}

std::string RequestFramer::frame(std::string_view body, std::span<const Header> own) const {
  std::string request = own.empty() ? std::string{} : head_with(own);
  request.reserve(std::max(request.size(), head_.size()) + 16 + body.size());
  if (own.empty()) request += head_;
  append_integer(request, static_cast<std::int64_t>(body.size()));
  request += "\r\n\r\n";
  request += body;
  return request;
}

}  // namespace inferometer::wire
