#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace inferometer::input {

// Keeps texts in a temporary file with no name, for what is needed again and may be larger than the memory.
class Spool {
 public:
  struct Place {
    std::uint64_t offset = 0, stored = 0, size = 0;
  };

  enum class Packing : std::uint8_t { zstd, none };

  // These throw an Error, which names the `content`.
  Spool() : Spool{"a working copy of the traces", Packing::zstd} {}
  Spool(std::string content, Packing packing);
  Place add(std::string_view text);
  std::string read(const Place& place) const;

 private:
  Place append(std::string_view bytes, std::uint64_t size);
  [[noreturn]] void fail() const;

  std::string content_, folder_;
  Packing packing_;
  Descriptor file_;
  std::uint64_t end_ = 0;
};

}  // namespace inferometer::input
