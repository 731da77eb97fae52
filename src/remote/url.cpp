#include "remote/url.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <memory>

#include "base/text.hpp"

namespace inferometer::remote {
namespace {

class Url {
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
    const std::unique_ptr<char, void (*)(void*)> owner{text, curl_free};
    return text;
  }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string resolve_url(const std::string& base, const std::string& location) {
  Url url;
  return url.set(base) && url.set(location) ? url.get(CURLUPART_URL) : std::string{};
}

std::string origin_of(const std::string& url) {
  Url parts;
  if (!parts.set(url)) return {};
  const std::string port = parts.get(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return fmt::format("{}://{}{}{}", parts.get(CURLUPART_SCHEME), lower_case(parts.get(CURLUPART_HOST)),
                     port.empty() ? "" : ":", port);
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '-' || c == '.' || c == '_' || c == '~' || keep.find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  const std::string whole{text};
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded{curl_easy_unescape(nullptr, whole.c_str(), 0, &size),
                                                       curl_free};
  return decoded ? std::string{decoded.get(), static_cast<std::size_t>(size)} : whole;
}

}  // namespace inferometer::remote
