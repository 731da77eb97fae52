#include <fmt/core.h>

#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/json_text.hpp"
#include "remote/cloud/google_account.hpp"
#include "remote/cloud/signing.hpp"
#include "remote/storage/bucket.hpp"
#include "url/url.hpp"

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
  explicit GcsBucket(const std::string& name) : Bucket{"gs://" + name} {
    const std::string emulator = first_variable({"STORAGE_EMULATOR_HOST"});
    if (emulator.empty()) account_.emplace();
    objects_ = fmt::format("{}/storage/v1/b/{}/o", service_root(emulator), name);
    uploads_ = fmt::format("{}/upload/storage/v1/b/{}/o", service_root(emulator), name);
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
    HttpResponse reply = send(Method::get, fmt::format("{}/{}?alt=media", objects_, percent_encoded(key)));
    if (reply.status == 404) return std::nullopt;
    return check("read", key, std::move(reply)).body;
  }

  void remove(const std::string& key) override {
    check("remove", key, send(Method::remove, fmt::format("{}/{}", objects_, percent_encoded(key))));
  }

 private:
  bool list_page(Parameters& query, std::vector<std::string>& keys) override {
    const std::string& prefix = query["prefix"];
    query["fields"] = "items(name),nextPageToken";
    const json::Value page =
        json_object(check("list", prefix, send(Method::get, objects_ + '?' + url_encoded(query))).body);
    if (!page.is_set()) throw Error{fmt::format("cannot list {}: the reply is not JSON", address(prefix))};
    for (const json::Value& item : page["items"].children) {
      if (text_of(item["name"]).empty()) break;
      keys.push_back(item["name"].text);
    }
    query["pageToken"] = text_of(page["nextPageToken"]);
    return !query["pageToken"].empty();
  }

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

  std::string objects_, uploads_;
  std::optional<GoogleAccount> account_;  // An emulator takes none.
  HttpClient client_;
};

}  // namespace

std::unique_ptr<Bucket> open_gcs(const BucketPlan& plan) { return std::make_unique<GcsBucket>(plan.name); }

}  // namespace inferometer::remote
