#include "wire/reply_headers.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "base/names.hpp"
#include "base/text.hpp"
#include "url/url.hpp"

namespace inferometer::wire {
namespace {

// Of each list, the first that a reply has is taken.
constexpr auto usual_id_headers = name_list("x-request-id", "request-id", "x-litellm-call-id",
                                            "x-amzn-requestid", "apim-request-id", "x-correlation-id");
constexpr auto usual_upstream_headers = name_list(
    "x-inference-pod", "target-pod", "x-pod-name", "x-pod", "x-replica", "x-replica-id",
    "x-gateway-destination-endpoint", "x-upstream", "x-upstream-addr", "x-upstream-host", "x-upstream-server",
    "x-backend", "x-backend-server", "x-litellm-model-api-base", "x-served-by");

bool is_header(std::string_view name, std::string_view wanted) {
  return name.size() == wanted.size() && equal_ignoring_case(name, wanted);
}

// A URL loses its login and its query.
std::string recorded_value(std::string_view value) {
  constexpr std::size_t max_bytes = 200;
  if (value.find("://") == npos) return excerpt(value, max_bytes);
  const UrlParts url = split_url(value);
  return excerpt(fmt::format("{}://{}{}", url.scheme, url.authority, url.path), max_bytes);
}

void keep_best(std::span<const std::string_view> usual, std::string_view name, std::string_view value,
               std::uint8_t& rank, std::string& kept) {
  for (std::uint8_t i = 0; i < usual.size() && i < rank; ++i) {
    if (!is_header(name, usual[i])) continue;
    rank = i;
    kept = recorded_value(value);
  }
}

}  // namespace

void ReplyHeaders::add(const ApiPlan& plan, std::string_view name, std::string_view value) {
  if (value.empty()) return;
  if (plan.request_id_header.empty()) {
    keep_best(usual_id_headers, name, value, id_rank_, request_id_);
  } else if (is_header(name, plan.request_id_header)) {
    request_id_ = recorded_value(value);
  }
  if (plan.upstream_headers.empty())
    keep_best(usual_upstream_headers, name, value, upstream_rank_, upstream_);
  for (std::size_t i = 0; i < plan.upstream_headers.size(); ++i) {
    if (!is_header(name, plan.upstream_headers[i])) continue;
    chosen_.resize(plan.upstream_headers.size(), "-");
    chosen_[i] = recorded_value(value);
  }
}

std::string ReplyHeaders::take_upstream() {
  for (const std::string& value : chosen_) upstream_ += (upstream_.empty() ? "" : " ") + value;
  return std::move(upstream_);
}

}  // namespace inferometer::wire
