#include "remote/cloud/signing.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include <algorithm>
#include <map>
#include <memory>

#include <span>
#include "base/base64.hpp"
#include "base/date_text.hpp"
#include "base/text.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

constexpr std::size_t digest_bytes = 32;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : &text.front());
}
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::span{bytes_of(bytes), bytes.size()}, ""));
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(digest_bytes, '\0');
  HMAC(EVP_sha256(), bytes_of(key), static_cast<int>(key.size()), bytes_of(text), text.size(),
       room_in(digest), nullptr);
  return digest;
}

std::string base64_for_url(std::string_view bytes) {
  std::string text = base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

}  // namespace

std::string sha256_hex(std::string_view text) {
  std::string digest(digest_bytes, '\0');
  EVP_Digest(bytes_of(text), text.size(), room_in(digest), nullptr, EVP_sha256(), nullptr);
  return hex(digest);
}

void sign_for_aws(HttpRequest& request, const AwsCredentials& credentials, std::string_view region,
                  std::string_view service, WallTime time) {
  const std::string stamp = utc_text(time, "%Y%m%dT%H%M%SZ");
  const std::string day = stamp.substr(0, 8);
  const std::string body_hash = sha256_hex(request.body);
  request.headers.push_back({"Host", std::string{split_url(origin_of(request.url)).authority}});
  request.headers.push_back({"x-amz-content-sha256", body_hash});
  request.headers.push_back({"x-amz-date", stamp});
  if (!credentials.session_token.empty()) {
    request.headers.push_back({"x-amz-security-token", credentials.session_token});
  }

  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : request.headers) sorted[lower_case(name)] = trim(value);
  std::string names;
  std::string lines;
  for (const auto& [name, value] : sorted) {
    names += (names.empty() ? "" : ";") + name;
    lines += fmt::format("{}:{}\n", name, value);
  }
  const UrlParts url = split_url(request.url);
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", name_of(request.method), url.path.empty() ? "/" : url.path,
                  url.query, lines, names, body_hash);

  const std::string scope = fmt::format("{}/{}/{}/aws4_request", day, region, service);
  const std::string key =
      hmac(hmac(hmac(hmac("AWS4" + credentials.secret, day), region), service), "aws4_request");
  const std::string signature =
      hex(hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, sha256_hex(canonical))));
  request.headers.push_back(
      {"Authorization", fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                    credentials.key_id, scope, names, signature)});
}

std::optional<std::string> signed_jwt(std::string_view header, std::string_view claims,
                                      std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source{
      BIO_new_mem_buf(bytes_of(pem), static_cast<int>(pem.size())), BIO_free};
  std::string no_password;  // Or an encrypted key would prompt on the terminal.
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_password.data()), EVP_PKEY_free};
  if (!key || EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_RSA) return std::nullopt;

  const std::string text = base64_for_url(header) + '.' + base64_for_url(claims);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key.get()));
  std::string signature(size, '\0');
  if (EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), room_in(signature), &size, bytes_of(text), text.size()) != 1) {
    return std::nullopt;
  }
  return text + '.' + base64_for_url(signature.substr(0, size));
}

}  // namespace inferometer::remote
