#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer {

// "scheme://login@authority/path?query", each as it was written. One that is missing is empty.
struct UrlParts {
  std::string_view scheme, login, authority, path, query;
};

// Checks and changes nothing. libcurl and Boost.URL would refuse an "@" in a password, and the first would
// respell a host that the Host header must repeat.
UrlParts split_url(std::string_view text);

struct HostAndPort {
  std::string host;  // An IPv6 address has no brackets.
  std::optional<std::uint16_t> port;
};

// Takes "host", "host:80", "[::1]:80" or "::1" apart. What is no port stays in the host.
HostAndPort split_authority(std::string_view authority);

// The 4 or 16 bytes of an IP address. Empty for a name.
std::string address_bytes(const std::string& host);

// These two read a URL as libcurl will. One that is malformed, or neither http nor https, gives nothing.
// Where a Location header leads from `base`.
std::string resolve_url(const std::string& base, std::string_view location);
// Scheme, host and any port but the default: safe to show, as it has no password or signature.
std::string origin_of(const std::string& url);

std::string without_final_slash(std::string_view url);

// Escapes all but letters, digits, "-._~" and the characters of `keep`.
std::string percent_encoded(std::string_view text, std::string_view keep = {});

// Undoes each "%XX", and keeps any other percent sign.
std::string percent_decoded(std::string_view text);

}  // namespace inferometer
