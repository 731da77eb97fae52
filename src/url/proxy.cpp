#include "url/proxy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "url/url.hpp"

namespace inferometer {
namespace {

bool is_in_network(std::string_view address, std::string_view network, std::size_t bits) {
  if (address.size() != network.size() || bits > 8 * address.size()) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if ((static_cast<unsigned char>(address[bit / 8] ^ network[bit / 8]) & (0x80U >> (bit % 8))) != 0)
      return false;
  }
  return true;
}

std::string_view without_end_dots(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of("*."), name.size()));
  return name.substr(0, name.find_last_not_of('.') + 1);
}

// An entry is "*", a domain with all below it, an address or a network, perhaps with a port.
bool covers(std::string_view entry, const HostAndPort& server) {
  if (entry == "*") return true;
  const std::size_t slash = entry.find('/');
  const HostAndPort named = split_authority(entry.substr(0, slash));
  if (named.port && named.port != server.port) return false;
  if (const auto address = address_bytes(server.host); !address.empty()) {
    const auto bits = slash == npos ? 8 * address.size()
                                    : parse_number<std::uint16_t>(entry.substr(slash + 1)).value_or(0xFFFF);
    return is_in_network(address, address_bytes(named.host), bits);
  }
  const std::string domain = lower_case(without_end_dots(named.host));
  return !domain.empty() && ('.' + lower_case(without_end_dots(server.host))).ends_with('.' + domain);
}

bool is_listed(std::string_view list, const HostAndPort& server) {
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find_first_of(", \t"));
    if (covers(entry, server)) return true;
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return false;
}

// No message quotes the text, which may hold a password.
Proxy parse_proxy(std::string_view text) {
  constexpr const char* hint = "write it as http://HOST:PORT, or name the server in NO_PROXY";
  if (const std::size_t end = text.find("://"); end != npos) {
    if (!equal_ignoring_case(text.substr(0, end), "http"))
      throw Error{"HTTPS_PROXY must be a plain HTTP proxy, which carries TLS to the server in a tunnel",
                  hint};
    text.remove_prefix(end + 3);
  }
  const std::size_t at = text.rfind('@');
  std::string login = at == npos ? "" : percent_decoded(text.substr(0, at));
  if (!login.empty() && login.find(':') == npos) login += ':';
  text.remove_prefix(at + 1);
  text = text.substr(0, text.find('/'));
  const HostAndPort place = split_authority(text);
  const bool is_name = place.host.find_first_of(":[] ") == npos;
  if (place.host.empty() || place.port == 0 || (!is_name && address_bytes(place.host).empty()))
    throw Error{"HTTPS_PROXY has no host, or a port that is not from 1 to 65535", hint};
  return {place.host, place.port.value_or(80), login};
}

}  // namespace

std::string Proxy::authority() const {
  return host.find(':') == npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::optional<Proxy> proxy_for(std::string_view url) {
  return proxy_for(url, first_variable({"https_proxy", "HTTPS_PROXY"}),
                   first_variable({"no_proxy", "NO_PROXY"}));
}

std::optional<Proxy> proxy_for(std::string_view url, std::string_view https_proxy,
                               std::string_view no_proxy) {
  constexpr std::string_view this_machine = "localhost,127.0.0.0/8,::1,::ffff:127.0.0.0/104,0.0.0.0,::";
  if (!url.starts_with("https://") || trim(https_proxy).empty()) return std::nullopt;
  HostAndPort server = split_authority(split_url(url).authority);
  server.port = server.port.value_or(443);
  if (is_listed(this_machine, server) || is_listed(no_proxy, server)) return std::nullopt;
  return parse_proxy(trim(https_proxy));
}

}  // namespace inferometer
