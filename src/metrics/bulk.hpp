#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace inferometer::metrics {

// The part of a tally that grows. It can be put away as bytes, any number of times, while the tally goes on.
// Once all have come back, in any order, the figures are what they would have been.
class Bulk {
 public:
  virtual std::size_t bytes() const = 0;  // Of memory.
  virtual void pack(std::string& out) const = 0;
  virtual void drop() = 0;
  // Takes what one `pack` wrote from the front of `in`.
  virtual void unpack(std::string_view& in) = 0;

 protected:
  Bulk() = default;
  Bulk(const Bulk&) = default;
  Bulk& operator=(const Bulk&) = default;
  ~Bulk() = default;
};

// Only the process that packed these reads them.
template <class T>
  requires std::is_trivially_copyable_v<T>
void pack_items(std::string& out, const std::vector<T>& items) {
  const auto append = [&](const void* data, std::size_t size) {
    out.append(static_cast<const char*>(data), size);
  };
  const auto count = static_cast<std::uint32_t>(items.size());
  append(&count, sizeof count);
  if (count > 0) append(items.data(), count * sizeof(T));
}

// Adds them to `items`.
template <class T>
void unpack_items(std::string_view& in, std::vector<T>& items) {
  const auto take = [&](void* data, std::size_t size) {
    std::memcpy(data, in.data(), size);
    in.remove_prefix(size);
  };
  std::uint32_t count = 0;
  take(&count, sizeof count);
  items.resize(items.size() + count);
  if (count > 0) take(std::span{items}.last(count).data(), count * sizeof(T));
}

}  // namespace inferometer::metrics
