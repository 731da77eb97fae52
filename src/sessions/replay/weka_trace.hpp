#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace inferometer::workload {

struct WekaRequest {
  Duration start{}, duration{}, think_time{};
  std::string model;
  std::int64_t input = 0, output = 0;
  std::vector<std::uint64_t> hashes;
};

// Requests that continue one another: the main agent's, or those of a subagent that do not overlap.
struct WekaStream {
  std::string name;
  std::int64_t system_tokens = 0;  // With the tools'.
  std::vector<WekaRequest> requests;
};

struct WekaTrace {
  std::string id;
  std::int64_t block_size = 0;
  std::vector<WekaStream> streams;
};

// Throws BadRow.
WekaTrace read_weka_trace(std::string_view json, std::int64_t default_block_size);

// What a filter sees of a trace that has been read: its own members, and the sums over its requests.
std::string weka_record(std::string_view json, const WekaTrace& trace, bool with_requests);

}  // namespace inferometer::workload
