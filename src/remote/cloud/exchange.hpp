#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "remote/http.hpp"

// What calls to all cloud services share.
namespace inferometer::remote {

// Tries up to four times while the connection breaks or the service is busy.
HttpResponse send_patiently(HttpClient& client, const HttpRequest& request);

// A look-up at the machine's own metadata service: never through a proxy, and soon given up.
HttpRequest metadata_request(std::string url, std::vector<Header> headers);

// One line on a failure or an error status, with the service's own code and message.
std::string describe_refusal(const HttpResponse& reply);

// Returns `secret` without the space around it, and keeps it out of the log from now on.
std::string hidden(std::string_view secret);

// Credentials that may expire during a run. Every issuer's last well over a minute, so they are reused for
// that long, and no expiry time has to be read or trusted.
template <class Credentials>
class Renewed {
 public:
  const Credentials& get(auto&& fetch) {
    if (!value_ || now() - fetched_at_ > 1min) {
      value_ = fetch();
      fetched_at_ = now();
    }
    return *value_;
  }

 private:
  std::optional<Credentials> value_;
  Instant fetched_at_;
};

}  // namespace inferometer::remote
