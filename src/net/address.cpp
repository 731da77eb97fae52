#include "net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "core/error.hpp"

namespace inferometer::net {

std::uint16_t Address::port() const {
  // The port is at the same place in both families' addresses.
  return ntohs(reinterpret_cast<const sockaddr_in*>(&storage)->sin_port);
}

std::string Address::text() const {
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(get(), size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port())
                                       : fmt::format("{}:{}", host.data(), port());
}

std::vector<Address> resolve(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    throw Error{fmt::format("cannot find the host \"{}\": {}", host, ::gai_strerror(error)),
                "check its spelling"};
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{first, ::freeaddrinfo};
  std::vector<Address> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    Address& address = addresses.emplace_back(Address{.size = entry->ai_addrlen});
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return addresses;
}

Url parse_url(std::string_view text) {
  Url url{.tls = text.starts_with("https:")};
  text.remove_prefix(text.find("://") + 3);
  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  url.authority = authority;
  url.port = url.tls ? 443 : 80;
  if (const std::size_t colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    std::from_chars(&authority[colon] + 1, authority.data() + authority.size(), url.port);
    authority = authority.substr(0, colon);
  }
  url.host = authority.starts_with('[') ? authority.substr(1, authority.size() - 2) : authority;
  return url;
}

}  // namespace inferometer::net
