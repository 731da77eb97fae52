#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer {

// An HTTP proxy that opens tunnels.
struct Proxy {
  std::string host;
  std::uint16_t port = 0;
  std::string login;  // "user:password", or empty. It is a secret.

  std::string authority() const;
};

// The proxy for a model server's URL, by https_proxy and no_proxy in either case. Plain HTTP and loopback
// have none. Throws an Error for a proxy that cannot be used.
std::optional<Proxy> proxy_for(std::string_view url);
std::optional<Proxy> proxy_for(std::string_view url, std::string_view https_proxy, std::string_view no_proxy);

}  // namespace inferometer
