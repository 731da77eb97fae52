#include "net/tunnel.hpp"

#include <fmt/core.h>

#include "base/base64.hpp"
#include "url/url.hpp"

namespace inferometer::net {

std::string tunnel_request(const Proxy& proxy, const Url& server) {
  const std::string target =
      split_authority(server.authority).port ? server.authority : server.authority + ":443";
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target);
  if (!proxy.login.empty()) request += "Proxy-Authorization: Basic " + base64(proxy.login) + "\r\n";
  return request + "\r\n";
}

HttpParser::Progress TunnelReply::feed(std::string_view bytes) {
  using enum HttpParser::Progress;
  while (!bytes.empty() && !has_head_) {
    if (parser_.feed(bytes) == failed) return failed;
  }
  if (!has_head_) return need_more;
  return status_ / 100 == 2 ? complete : failed;
}

// The body is left out, as it may quote the login.
std::string TunnelReply::failure() const {
  constexpr int needs_login = 407;
  if (!has_head_) return "its reply is not HTTP";
  return fmt::format("it answered HTTP {}{}", status_,
                     status_ == needs_login ? "; check the login in HTTPS_PROXY" : "");
}

}  // namespace inferometer::net
