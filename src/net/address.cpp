#include "net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "net/platform.hpp"
#include "url/url.hpp"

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
    if (std::ranges::count(addresses, address.text(), &Address::text) > 1) addresses.pop_back();
  }
  return addresses;
}

std::size_t put_accepting_first(std::vector<Address>& addresses) {
  std::vector<Descriptor> sockets;
  std::vector<pollfd> pending;
  for (const Address& address : addresses) {
    const int socket = sockets.emplace_back(open_tcp_socket(address.storage.ss_family)).get();
    const bool has_begun =
        socket >= 0 && (::connect(socket, address.get(), address.size) == 0 || errno == EINPROGRESS);
    pending.push_back({.fd = has_begun ? socket : -1, .events = POLLOUT});
  }
  Instant deadline = now() + 3s;
  std::vector<bool> accepts(addresses.size());
  while (now() < deadline && std::ranges::any_of(pending, [](const pollfd& one) { return one.fd >= 0; })) {
    ::poll(pending.data(), pending.size(), 10);
    for (std::size_t i = 0; i < pending.size(); ++i) {
      if (pending[i].fd < 0 || pending[i].revents == 0) continue;
      pending[i].fd = -1;
      accepts[i] = pending[i].revents == POLLOUT;
      // Once one has answered, the others get time to do so from the other side of the world.
      if (accepts[i]) deadline = std::min(deadline, now() + 500ms);
    }
  }
  std::vector<Address> ordered;
  for (const bool wanted : {true, false}) {
    for (std::size_t i = 0; i < addresses.size(); ++i) {
      if (accepts[i] == wanted) ordered.push_back(addresses[i]);
    }
  }
  addresses = std::move(ordered);
  return static_cast<std::size_t>(std::ranges::count(accepts, true));
}

Url parse_url(std::string_view text) {
  const UrlParts url = split_url(text);
  const bool tls = url.scheme == "https";
  const auto [host, port] = split_authority(url.authority);
  return {tls, host, port.value_or(tls ? 443 : 80), std::string{url.authority}, std::string{url.path}};
}

}  // namespace inferometer::net
