#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace inferometer {

// What a request said and heard, without its media.
struct Texts {
  std::string prompt;  // At most one of these three.
  std::vector<std::uint32_t> prompt_ids;
  std::string messages;  // JSON, as are `tools` and `tool_calls`.
  std::string tools;

  std::string output, reasoning, tool_calls;
  std::uint32_t first_chunk_bytes = 0;  // Of the reasoning if there is any, else of the output.
};

}  // namespace inferometer
