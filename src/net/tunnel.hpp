#pragma once

#include <string>
#include <string_view>

#include "net/address.hpp"
#include "net/http_parser.hpp"
#include "url/proxy.hpp"

namespace inferometer::net {

// What asks a proxy for a tunnel to a server.
std::string tunnel_request(const Proxy& proxy, const Url& server);

// Reads the proxy's answer, of which only the head matters.
class TunnelReply final : private HttpParser::Handler {
 public:
  // Complete once the tunnel is open.
  HttpParser::Progress feed(std::string_view bytes);
  std::string failure() const;

 private:
  void on_status(int status) override { status_ = status; }
  void on_head_end() override { has_head_ = status_ >= 200; }
  void on_body(std::string_view /*bytes*/) override {}

  HttpParser parser_{HttpParser::Kind::response, *this};
  int status_ = 0;
  bool has_head_ = false;
};

}  // namespace inferometer::net
