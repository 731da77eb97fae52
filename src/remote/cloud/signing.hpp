#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

struct AwsCredentials {
  std::string key_id, secret, session_token;
};

std::string sha256_hex(std::string_view text);

// Adds the headers of Signature Version 4, which covers the body. The URL's path must be escaped already, and
// its query be as `url_encoded` writes it. libcurl 7.88's own signing neither hashes an upload for S3 nor
// orders a query.
void sign_for_aws(HttpRequest& request, const AwsCredentials& credentials, std::string_view region,
                  std::string_view service, WallTime time);

// A JSON Web Token signed with RS256. Absent if `pem` is no private RSA key.
std::optional<std::string> signed_jwt(std::string_view header, std::string_view claims, std::string_view pem);

}  // namespace inferometer::remote
