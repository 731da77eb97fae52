#include "url/url.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

using CurlText = std::unique_ptr<char, void (*)(void*)>;

class CurlUrl {
 public:
  // A relative URL is resolved against the one set before.
  bool set(const std::string& text) {
    if (curl_url_set(handle_.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return false;
    const std::string scheme = get(CURLUPART_SCHEME);
    return scheme == "http" || scheme == "https";
  }

  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl_url_get(handle_.get(), part, &text, flags) != CURLUE_OK) return {};
    return CurlText{text, curl_free}.get();
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

}  // namespace

UrlParts split_url(std::string_view text) {
  UrlParts url;
  if (const std::size_t end = text.find("://"); end != npos) {
    url.scheme = text.substr(0, end);
    text.remove_prefix(end + 3);
  }
  const std::size_t query = std::min(text.find('?'), text.size());
  const std::size_t path = std::min(text.find('/'), query);
  const std::size_t at = text.substr(0, path).rfind('@');
  if (at != npos) url.login = text.substr(0, at);
  url.authority = text.substr(0, path).substr(at + 1);
  url.path = text.substr(path, query - path);
  url.query = text.substr(std::min(query + 1, text.size()));
  return url;
}

HostAndPort split_authority(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  const bool may_have_port = colon != npos && (authority.find(':') == colon || authority[colon - 1] == ']');
  const auto port = may_have_port ? parse_number<std::uint16_t>(authority.substr(colon + 1)) : std::nullopt;
  if (port) authority = authority.substr(0, colon);
  if (authority.starts_with('[') && authority.ends_with(']'))
    authority = authority.substr(1, authority.size() - 2);
  return {std::string{authority}, port};
}

std::string address_bytes(const std::string& host) {
  std::array<char, 16> bytes{};
  if (::inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (::inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1) return {bytes.data(), bytes.size()};
  return {};
}

std::string resolve_url(const std::string& base, std::string_view location) {
  CurlUrl url;
  return url.set(base) && url.set(std::string{location}) ? url.get(CURLUPART_URL) : std::string{};
}

std::string origin_of(const std::string& url) {
  CurlUrl parts;
  if (!parts.set(url)) return {};
  const std::string port = parts.get(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return fmt::format("{}://{}{}{}", parts.get(CURLUPART_SCHEME), lower_case(parts.get(CURLUPART_HOST)),
                     port.empty() ? "" : ":", port);
}

std::string without_final_slash(std::string_view url) {
  return std::string{url.substr(0, url.find_last_not_of('/') + 1)};
}

std::string percent_encoded(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text)
    encoded +=
        keep.find(c) == npos ? CurlText{curl_easy_escape(nullptr, &c, 1), curl_free}.get() : std::string{c};
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  auto size = static_cast<int>(text.size());
  const CurlText decoded{curl_easy_unescape(nullptr, std::string{text}.c_str(), size, &size), curl_free};
  return decoded ? std::string{decoded.get(), static_cast<std::size_t>(size)} : std::string{text};
}

}  // namespace inferometer
