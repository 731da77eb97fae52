#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan.hpp"

namespace inferometer::wire {

// The headers of every call to the server. The user's own headers replace ours of the same name.
std::vector<Header> request_headers(const Plan& plan);

// Frames bodies as HTTP/1.1 POST requests.
class RequestFramer {
 public:
  RequestFramer(std::string_view authority, std::string_view target, std::span<const Header> headers);

  // `own` headers replace those of the same name. Their values may be any text: bytes that a header cannot
  // carry are percent-encoded. Throws Error for a name that cannot be set.
  std::string frame(std::string_view body, std::span<const Header> own = {}) const;

 private:
  std::string head_with(std::span<const Header> own) const;

  std::string head_;  // Up to the value of Content-Length.
};

}  // namespace inferometer::wire
