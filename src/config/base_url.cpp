#include "config/base_url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/base64.hpp"
#include "core/text.hpp"

namespace inferometer::config {
namespace {

constexpr std::size_t none = std::string_view::npos;

std::string percent_decoded(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool escaped = text.size() >= 3 && text.front() == '%' &&
                         std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    result += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return result;
}

bool is_host_and_port(std::string_view text) {
  const bool is_ipv6 = text.starts_with('[');
  const std::size_t host_end = is_ipv6 ? text.find(']') : std::min(text.find(':'), text.size());
  if (host_end == none) return false;
  const std::string host = lower_case(is_ipv6 ? text.substr(1, host_end - 1) : text.substr(0, host_end));
  const std::string_view allowed = is_ipv6 ? "0123456789abcdef:." : "abcdefghijklmnopqrstuvwxyz0123456789-._";
  if (host.empty() || host.find_first_not_of(allowed) != none) return false;
  text.remove_prefix(host_end + (is_ipv6 ? 1 : 0));
  if (text.empty()) return true;
  std::uint16_t port = 0;
  const auto [rest, error] = std::from_chars(text.data() + 1, text.data() + text.size(), port);
  return text.front() == ':' && error == std::errc{} && rest == text.data() + text.size() && port > 0;
}

std::string_view without_version(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with("/v1")) path.remove_suffix(3);
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

std::optional<BaseUrl> read_base_url(const Node& node, Findings& findings) {
  const auto refuse = [&](std::string_view problem, std::string hint) {
    findings.refuse(node, problem, std::move(hint));
    return std::nullopt;
  };
  const std::string example = "such as http://localhost:8000";
  std::string_view rest = trim(node.text);
  const std::size_t scheme_end = rest.find("://");
  const std::string scheme = lower_case(rest.substr(0, scheme_end));
  if (scheme_end == none || (scheme != "http" && scheme != "https"))
    return refuse("must start with http:// or https://", example);
  rest.remove_prefix(scheme_end + 3);
  if (std::ranges::any_of(rest,
                          [](unsigned char c) { return c <= ' ' || c >= 0x7F || c == '?' || c == '#'; })) {
    return refuse("has a space, a query, a fragment or a character outside ASCII",
                  "percent-encode it; a key goes in server.api_key or api.headers");
  }

  std::string_view authority = rest.substr(0, rest.find('/'));
  const std::string_view path = without_version(rest.substr(authority.size()));
  if (path.find('@') != none)
    return refuse("has an @ after a /", "write / in a password as %2F, and @ in a path as %40");
  if (path.ends_with("/completions")) {
    return refuse("names an endpoint, not the server",
                  "leave out /v1/completions or /v1/chat/completions; api.type chooses between them");
  }

  BaseUrl url;
  if (const std::size_t at = authority.rfind('@'); at != none) {
    const std::string_view login = authority.substr(0, at);
    const std::size_t colon = login.find(':');
    if (colon != none) url.password = percent_decoded(login.substr(colon + 1));
    if (!login.empty())
      url.basic_credentials = base64(percent_decoded(login.substr(0, colon)) + ':' + url.password);
    authority.remove_prefix(at + 1);
  }
  if (!is_host_and_port(authority))
    return refuse("needs a host, and any port must be from 1 to 65535", example);
  url.address = fmt::format("{}://{}{}", scheme, authority, path);
  return url;
}

}  // namespace inferometer::config
