#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "remote/http.hpp"
#include "remote/hub_settings.hpp"

namespace inferometer::remote {

// What the hub says of a file. Nothing here has been checked.
struct HubFileInfo {
  HttpResponse reply;
  std::string commit, etag;
  std::optional<std::uint64_t> size;
  std::string download_url;

  bool found() const { return !reply.failure && reply.status >= 200 && reply.status < 400; }
};

// How long to wait before the try after `tries` failed ones, or nothing if there should be none.
std::optional<Duration> retry_delay(const HttpResponse& reply, int tries);

// The hub's protocol, with no cache: redirects, retries, and a token that only the endpoint sees.
class HubClient {
 public:
  explicit HubClient(HubSettings settings) : settings_{std::move(settings)} {}

  HubFileInfo describe(const std::string& url);
  // For when a cached copy will do: one short try, which ends as soon as the hub names `cached_commit`.
  HubFileInfo check(const std::string& url, const std::string& cached_commit);

  // Returns the last reply, which is ok() only if `into` holds the whole file.
  HttpResponse download(const HubFileInfo& file, const std::filesystem::path& into);

 private:
  HttpRequest request_for(const std::string& url) const;
  HubFileInfo head(std::string url, Duration timeout, const std::string& enough_commit);
  HttpResponse get(std::string url, std::uint64_t offset, const BodySink& sink);

  HubSettings settings_;
  HttpClient http_;
};

}  // namespace inferometer::remote
