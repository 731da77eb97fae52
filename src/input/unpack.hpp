#pragma once

#include <memory>
#include <string>

#include "input/bytes.hpp"

namespace inferometer::workload {

// Undoes gzip and zstd, told by the first bytes, and refuses other packings. Errors name `file`. `head` is
// what has already been read from `bytes`.
std::unique_ptr<ByteSource> unpack(std::string head, std::unique_ptr<ByteSource> bytes,
                                   const std::string& file);

}  // namespace inferometer::workload
