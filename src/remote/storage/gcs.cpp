#include <fmt/core.h>

#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/json_text.hpp"
#include "remote/cloud/google_account.hpp"
#include "remote/cloud/signing.hpp"
#include "remote/storage/services.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

using Method = HttpRequest::Method;

std::string service_root(const std::string& emulator) {
  std::string url = emulator.empty() ? first_variable({"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"}) : emulator;
  if (url.empty()) return "https://storage.googleapis.com";
  if (!emulator.empty() && url.find("://") == std::string::npos) url.insert(0, "http://");
  url = without_final_slash(url);
  constexpr std::string_view version = "/storage/v1";
  return url.substr(0, url.size() - (url.ends_with(version) ? version.size() : 0));
}

class GcsBucket final : public Bucket {
 public:
  explicit GcsBucket(std::string name) : name_{std::move(name)} {
    const std::string emulator = first_variable({"STORAGE_EMULATOR_HOST"});
    if (emulator.empty()) account_.emplace();
    objects_ = fmt::format("{}/storage/v1/b/{}/o", service_root(emulator), name_);
    uploads_ = fmt::format("{}/upload/storage/v1/b/{}/o", service_root(emulator), name_);
  }

  // As Google's own clients upload, which is the form that every emulator takes.
  void put(const std::string& key, std::string_view bytes) override {
    const std::string metadata =
        fmt::format(R"({{"name":{},"contentType":"{}"}})", json_string(key), content_type(key));
    const std::string boundary = "part-" + sha256_hex(bytes).substr(0, 32);  // No content holds its own hash.
    const auto part = [&](std::string_view type, std::string_view content) {
      return fmt::format("--{}\r\nContent-Type: {}\r\n\r\n{}\r\n", boundary, type, content);
    };
    const std::string body = part("application/json; charset=UTF-8", metadata) +
                             part(content_type(key), bytes) + "--" + boundary + "--";
    check("write", key,
          send(Method::post, uploads_ + "?uploadType=multipart",
               {{"Content-Type", "multipart/related; boundary=" + boundary}}, body));
  }

  std::optional<std::string> get(const std::string& key) override {
    HttpResponse reply = send(Method::get, fmt::format("{}/{}?alt=media", objects_, percent_encode(key)));
    if (reply.status == 404) return std::nullopt;
    return check("read", key, std::move(reply)).body;
  }

  void remove(const std::string& key) override {
    check("remove", key, send(Method::remove, fmt::format("{}/{}", objects_, percent_encode(key))));
  }

  std::vector<std::string> list(const std::string& prefix) override {
    std::vector<std::string> keys;
    Parameters query{{"prefix", prefix}, {"fields", "items(name),nextPageToken"}};
    for (int page = 0; page < max_list_pages; ++page) {
      const HttpResponse reply =
          check("list", prefix, send(Method::get, objects_ + '?' + url_encoded(query)));
      const std::optional<Fields> listed = json_fields(reply.body);
      if (!listed) throw Error{fmt::format("cannot list {}: the reply is not JSON", address(prefix))};
      for (std::size_t i = 0;; ++i) {
        std::string key = (*listed)[fmt::format("items.{}.name", i)];
        if (key.empty()) break;
        keys.push_back(std::move(key));
      }
      query["pageToken"] = (*listed)["nextPageToken"];
      if (query["pageToken"].empty()) return keys;
    }
    throw Error{fmt::format("cannot list {}: it holds too many objects", address(prefix))};
  }

  std::string address(const std::string& key) const override { return fmt::format("gs://{}/{}", name_, key); }

 private:
  void put_pieces(const std::string& key, std::uint64_t size, const Pieces& next) override {
    const HttpResponse opened = check("write", key,
                                      send(Method::post, uploads_ + "?uploadType=resumable",
                                           {{"Content-Type", "application/json"},
                                            {"X-Upload-Content-Type", content_type(key)},
                                            {"X-Upload-Content-Length", std::to_string(size)}},
                                           fmt::format(R"({{"name":{}}})", json_string(key))));
    const std::string session{opened.header("Location")};
    for (std::uint64_t sent = 0; sent < size;) {
      const std::string_view piece = next();
      const std::string range = fmt::format("bytes {}-{}/{}", sent, sent + piece.size() - 1, size);
      sent += piece.size();
      // The session's address is its own authority, so the account's token need not follow it to another
      // host.
      const HttpResponse reply = send_as_is(
          Method::put, session, {{"Content-Type", content_type(key)}, {"Content-Range", range}}, piece);
      // 308 asks for more. Had only a part been kept, the next piece would be refused.
      if (reply.failure || reply.status != 308 || sent == size) check("write", key, reply);
    }
  }

  HttpResponse send(Method method, const std::string& url, std::vector<Header> headers = {},
                    std::string_view body = {}) {
    if (account_) {
      for (Header& header : account_->headers()) headers.push_back(std::move(header));
    }
    return send_as_is(method, url, std::move(headers), body);
  }

  HttpResponse send_as_is(Method method, const std::string& url, std::vector<Header> headers,
                          std::string_view body) {
    return send_patiently(client_, {.method = method,
                                    .url = url,
                                    .headers = std::move(headers),
                                    .body = body,
                                    .tls = {.trust_as_python = true},
                                    .use_proxy = true,
                                    .max_body_bytes = max_object_bytes});
  }

  HttpResponse check(std::string_view action, const std::string& key, HttpResponse reply) const {
    if (reply.ok()) return reply;
    throw Error{fmt::format("cannot {} {}: {}", action, address(key), describe_refusal(reply))};
  }

  std::string name_, objects_, uploads_;
  std::optional<GoogleAccount> account_;  // An emulator takes none.
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Bucket> open_gcs(const BucketPlan& plan) { return std::make_unique<GcsBucket>(plan.name); }

}  // namespace inferometer::remote
