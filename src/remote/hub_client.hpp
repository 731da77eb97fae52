#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include <filesystem>
#include "base/time.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

struct HubSettings {
  std::string endpoint = "https://huggingface.co";
  std::filesystem::path cache;
  std::string token;  // Empty for none.
  bool offline = false;
  Duration metadata_timeout = 10s;
  Duration download_timeout = 10s;  // Without a byte.
};

// Reads the HF_* variables as huggingface_hub does. A `token` that is given comes before theirs.
HubSettings hub_settings_from_environment(const std::string& token = {});

// What the hub says of a file. Nothing here has been checked.
struct HubFileInfo {
  HttpResponse reply;
  std::string commit, etag;
  std::optional<std::uint64_t> size;

  bool found() const { return !reply.failure && reply.status >= 200 && reply.status < 400; }
};

// How long to wait before the try after `tries` failed ones, or nothing if there should be none.
std::optional<Duration> retry_delay(const HttpResponse& reply, int tries);

// False if `stop` was requested first.
bool pause_for(Duration delay, const std::stop_token& stop);

// Where a reply's body starts in the file. Absent if a partial reply does not say.
std::optional<std::uint64_t> body_offset(const HttpResponse& reply);

// The hub's protocol, with no cache: redirects, retries, and a token that only the endpoint sees.
class HubClient {
 public:
  explicit HubClient(HubSettings settings, std::stop_token stop = {})
      : settings_{std::move(settings)}, stop_{std::move(stop)} {}

  // If a copy of `cached_commit` will do, it gets one short try, which ends as soon as the hub names that.
  HubFileInfo describe(const std::string& url, const std::string& cached_commit);

  // A call of the hub's API. With `cache_will_do`, it gets one short try.
  HttpResponse ask(const std::string& url, bool cache_will_do = false);

  // One try for the bytes from `offset` on. The server may start earlier: see body_offset.
  HttpResponse get(std::string url, std::uint64_t offset, const BodySink& sink,
                   std::optional<Duration> timeout = {});
  // Waits as retry_delay says. False if there should be no more tries.
  bool wait_to_retry(const HttpResponse& reply, int tries) const;

 private:
  HttpRequest request_for(const std::string& url) const;
  HubFileInfo head(std::string url, Duration timeout, const std::string& enough_commit);
  Duration timeout_if(bool cache_will_do) const;

  HubSettings settings_;
  std::stop_token stop_;
  HttpClient http_;
};

}  // namespace inferometer::remote
