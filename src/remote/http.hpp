#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/plan/server.hpp"

// HTTP for everything but the timed requests.
namespace inferometer::remote {

struct TlsOptions {
  std::string cert_path, key_path;  // A client certificate; empty for none.
  // Trusted instead of the system's authorities, which SSL_CERT_FILE and SSL_CERT_DIR move.
  std::string ca_path;
  bool verify = true;
  // Also heeds REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE. The load does not, so nothing that asks its server may.
  bool trust_as_python = false;
};

struct HttpRequest {
  enum class Method : std::uint8_t { get, head, post, put, remove };

  Method method = Method::get;
  std::string url;
  std::vector<Header> headers;
  std::string_view body;  // For post and put.
  TlsOptions tls;
  bool use_proxy = false;    // Whether https_proxy and its kin apply.
  bool as_the_load = false;  // Otherwise, whether it takes the proxy that the load would.
  bool http2_only = false;   // Also without TLS, as gRPC needs. Trailers come among the headers.
  Duration connect_timeout = 10s;
  Duration stall_timeout = 30s;              // The longest time without a byte, rounded up to seconds.
  std::optional<Duration> timeout;           // For the whole exchange.
  std::stop_token stop;                      // Ends the exchange at once.
  std::size_t max_body_bytes = 16UL << 20U;  // Of a body that is kept, not of one that is streamed.
};

constexpr auto names_of(HttpRequest::Method /*tag*/) {
  return name_list("GET", "HEAD", "POST", "PUT", "DELETE");
}

enum class HttpFailure : std::uint8_t {
  bad_request,
  unreachable,
  tls,
  timed_out,
  broken,
  too_large,
  stopped
};

struct HttpResponse {
  std::optional<HttpFailure> failure;  // An error status is no failure.
  std::string problem;                 // The failure, for people.
  int status = 0;
  std::vector<Header> headers;
  std::string body;

  bool ok() const { return !failure && status >= 200 && status < 300; }
  // Empty if the header is absent.
  std::string_view header(std::string_view name) const;
  // By Retry-After, in seconds or as a date.
  std::optional<Duration> asked_wait() const;
  // The failure, or else such as "HTTP 404".
  std::string cause() const { return failure ? problem : "HTTP " + std::to_string(status); }
};

// Takes a 2xx body piece by piece, with the status and headers. Returns false to stop. It may throw.
using BodySink = std::function<bool(const HttpResponse& response, std::string_view piece)>;

// Keeps connections open between requests. For one thread at a time.
class HttpClient {
 public:
  HttpClient();

  // Redirects are not followed, as only the caller knows which headers another host may see.
  HttpResponse send(const HttpRequest& request, const BodySink& sink = {});

 private:
  std::unique_ptr<void, void (*)(void*)> connections_, handle_;
};

}  // namespace inferometer::remote
