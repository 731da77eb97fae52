#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "input/bytes.hpp"

namespace inferometer::input {

struct Unreadable {
  std::string_view signature, kind, hint;
  std::size_t at = 0;
};

void refuse_any_of(std::span<const Unreadable> formats, std::string_view head, const std::string& file);

// Undoes gzip and zstd, told by the first bytes, and refuses other packings. Errors name `file`. `head` is
// what has already been read from `bytes`.
std::unique_ptr<ByteSource> unpack(std::string head, std::unique_ptr<ByteSource> bytes,
                                   const std::string& file);

}  // namespace inferometer::input
