#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/distribution.hpp"
#include "base/names.hpp"

namespace inferometer {

// Where an item goes in a text, from 0 (before it) to `end` (after it). Anywhere, unless set.
struct InsertionPoint {
  static constexpr std::int64_t end = 1'000'000;

  Distribution millionths{.type = Distribution::Type::uniform, .min = 0, .max = end};
};

struct Resolution {
  std::int64_t width = 512, height = 512;
};

struct VideoProfile {
  Resolution resolution;
  std::int64_t frames = 10;
};

struct AudioProfile {
  double seconds = 1;
};

// The items of one kind.
template <class Shape>
struct MediumPlan {
  struct Choice {
    Shape shape;
    double weight = 1;
  };

  std::optional<Distribution> count;  // Absent: none.
  InsertionPoint insertion_point;
  std::vector<Choice> shapes = std::vector<Choice>(1);  // Never empty.
};

enum class ImageFormat : std::uint8_t { png, jpeg, webp };
constexpr auto names_of(ImageFormat /*tag*/) { return name_list("png", "jpeg", "webp"); }

enum class VideoFormat : std::uint8_t { mp4, png_frames, jpeg_frames };
constexpr auto names_of(VideoFormat /*tag*/) { return name_list("mp4", "png_frames", "jpeg_frames"); }

// `plain` is solid colours and silence. `noise` neither compresses away nor repeats.
enum class MediaContent : std::uint8_t { plain, noise };
constexpr auto names_of(MediaContent /*tag*/) { return name_list("plain", "noise"); }

// The images, video and sound to generate.
struct MediaPlan {
  MediumPlan<Resolution> image;
  MediumPlan<VideoProfile> video;
  MediumPlan<AudioProfile> audio;
  ImageFormat image_format = ImageFormat::png;
  VideoFormat video_format = VideoFormat::mp4;
  MediaContent content = MediaContent::plain;
};

}  // namespace inferometer
