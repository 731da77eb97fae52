#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace inferometer::workload {

// The BLAKE2b digest of `size` bytes, from 1 to 64, in hex. It is no prefix of a longer one, and OpenSSL
// before 3.2 makes only the longest.
std::string blake2b_hex(std::string_view text, std::size_t size);

}  // namespace inferometer::workload
