#include "base/proxy.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <vector>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

std::optional<std::uint16_t> number_in(std::string_view text) {
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

// Empty for a name.
std::vector<unsigned char> address_bytes(const std::string& host) {
  std::array<unsigned char, 16> bytes{};
  if (::inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) return {bytes.begin(), bytes.begin() + 4};
  if (::inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1) return {bytes.begin(), bytes.end()};
  return {};
}

bool is_in_network(const std::vector<unsigned char>& address, const std::vector<unsigned char>& network,
                   std::size_t bits) {
  if (address.size() != network.size() || bits > 8 * address.size()) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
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
    const auto bits =
        slash == npos ? 8 * address.size() : number_in(entry.substr(slash + 1)).value_or(0xFFFF);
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

std::string_view variable(const char* name, const char* other_name) {
  for (const char* value : {std::getenv(name), std::getenv(other_name)}) {
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace

HostAndPort split_authority(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  const bool may_have_port = colon != npos && (authority.find(':') == colon || authority[colon - 1] == ']');
  const auto port = may_have_port ? number_in(authority.substr(colon + 1)) : std::nullopt;
  if (port) authority = authority.substr(0, colon);
  if (authority.starts_with('[') && authority.ends_with(']'))
    authority = authority.substr(1, authority.size() - 2);
  return {std::string{authority}, port};
}

std::string Proxy::authority() const {
  return host.find(':') == npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::optional<Proxy> proxy_for(std::string_view url) {
  return proxy_for(url, variable("https_proxy", "HTTPS_PROXY"), variable("no_proxy", "NO_PROXY"));
}

std::optional<Proxy> proxy_for(std::string_view url, std::string_view https_proxy,
                               std::string_view no_proxy) {
  constexpr std::string_view scheme = "https://";
  constexpr std::string_view this_machine = "localhost,127.0.0.0/8,::1,::ffff:127.0.0.0/104,0.0.0.0,::";
  if (!url.starts_with(scheme) || trim(https_proxy).empty()) return std::nullopt;
  url.remove_prefix(scheme.size());
  url = url.substr(0, url.find_first_of("/?"));
  HostAndPort server = split_authority(url.substr(url.rfind('@') + 1));
  server.port = server.port.value_or(443);
  if (is_listed(this_machine, server) || is_listed(no_proxy, server)) return std::nullopt;
  return parse_proxy(trim(https_proxy));
}

}  // namespace inferometer
