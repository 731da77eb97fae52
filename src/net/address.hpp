#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::net {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  std::uint16_t port() const;
  std::string text() const;  // "127.0.0.1:80" or "[::1]:80".
};

// Never empty. Blocks, so call it before the load. Throws Error.
std::vector<Address> resolve(const std::string& host, std::uint16_t port);

// Tries a connection to each at once, and returns how many took it. Blocks for up to 3 s.
std::size_t put_accepting_first(std::vector<Address>& addresses);

struct Url {
  bool tls = false;
  std::string host;  // An IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string authority;  // For the Host header.
  std::string path;       // Empty, or from the first "/".
};

// A base URL that the config has checked.
Url parse_url(std::string_view text);

}  // namespace inferometer::net
