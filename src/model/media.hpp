#pragma once

#include <cstdint>
#include <optional>

#include "base/names.hpp"

namespace inferometer {

enum class MediaKind : std::uint8_t { image, video, audio };
constexpr auto names_of(MediaKind /*tag*/) { return name_list("image", "video", "audio"); }

// What reports say of one item. A video sent as separate frames is still one.
struct MediaInfo {
  MediaKind kind = MediaKind::image;
  std::optional<std::int64_t> bytes;  // Before base64. Absent for a link.
  std::optional<std::int64_t> width, height, frames;
  std::optional<double> seconds;  // Of audio.

  bool operator==(const MediaInfo&) const = default;
};

}  // namespace inferometer
