#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace inferometer::input {

// Keeps texts, compressed, in a temporary file with no name. Sessions are replayed in shuffled order from
// input that can only be streamed, and that may be larger than the memory.
class Spool {
 public:
  struct Place {
    std::uint64_t offset = 0, stored = 0, size = 0;
  };

  // These throw Error.
  Spool();
  Place add(std::string_view text);
  std::string read(const Place& place) const;

 private:
  [[noreturn]] void fail() const;

  std::string folder_;
  Descriptor file_;
  std::uint64_t end_ = 0;
};

}  // namespace inferometer::input
