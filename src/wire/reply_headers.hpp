#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/plan/server.hpp"

namespace inferometer::wire {

// Picks from a reply's headers the request's id and the replica that served it. It keeps no other header, as
// any of those may hold a credential.
class ReplyHeaders {
 public:
  void add(const ApiPlan& plan, std::string_view name, std::string_view value);

  // Each is empty if no header gave it.
  std::string take_request_id() { return std::move(request_id_); }
  std::string take_upstream();

 private:
  std::string request_id_, upstream_;
  std::vector<std::string> chosen_;  // For each of the plan's upstream headers.
  std::uint8_t id_rank_ = UINT8_MAX, upstream_rank_ = UINT8_MAX;
};

}  // namespace inferometer::wire
