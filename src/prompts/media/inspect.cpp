#include <webp/decode.h>

#include "base/base64.hpp"
#include "prompts/media/media.hpp"

// Only the headers are read: decoding a dataset's images would cost more than sending them.
namespace inferometer::workload {
namespace {

using namespace std::string_view_literals;

std::size_t big_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::size_t lowest_first(std::string_view bytes) {
  return big_endian(std::string{bytes.rbegin(), bytes.rend()});
}

// A chunk is its name, its size and its data, padded to an even size.
std::optional<double> seconds_of_wav(std::string_view chunks) {
  std::size_t bytes_a_second = 0;
  for (std::size_t at = 0; at + 8 <= chunks.size();) {
    const std::string_view data = chunks.substr(at + 8, lowest_first(chunks.substr(at + 4, 4)));
    if (chunks.substr(at, 4) == "fmt " && data.size() >= 12) bytes_a_second = lowest_first(data.substr(8, 4));
    if (chunks.substr(at, 4) == "data" && bytes_a_second > 0)
      return static_cast<double>(data.size()) / static_cast<double>(bytes_a_second);
    at += 8 + data.size() + data.size() % 2;
  }
  return std::nullopt;
}

// Eight bytes of its first block hold the rate in 20 bits, and last the number of samples in 36.
std::optional<double> seconds_of_flac(std::string_view bytes) {
  const std::size_t fields = bytes.size() >= 26 ? big_endian(bytes.substr(18, 8)) : 0;
  if (fields >> 44U == 0) return std::nullopt;
  return static_cast<double>(fields & 0xFFFFFFFFFU) / static_cast<double>(fields >> 44U);
}

std::optional<ImageFacts> facts(std::string_view mime_type, std::size_t width, std::size_t height) {
  if (width == 0 || height == 0) return std::nullopt;
  return ImageFacts{mime_type, static_cast<std::int64_t>(width), static_cast<std::int64_t>(height)};
}

// A chunk is its size, its name, its data and a checksum.
std::optional<ImageFacts> inspect_png(std::string_view chunks) {
  if (!chunks.starts_with("\0\0\0\rIHDR"sv)) return std::nullopt;
  bool has_pixels = false;
  for (std::size_t at = 0; at + 12 <= chunks.size(); at += 12 + big_endian(chunks.substr(at, 4))) {
    const std::string_view name = chunks.substr(at + 4, 4);
    has_pixels = has_pixels || name == "IDAT";
    if (name == "IEND" && has_pixels)
      return facts("image/png", big_endian(chunks.substr(8, 4)), big_endian(chunks.substr(12, 4)));
  }
  return std::nullopt;
}

bool starts_frame(std::size_t marker) {
  return marker >= 0xC0 && marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
}

// A segment is 0xFF, its marker and its size. The pixels follow the scan's header, up to an end mark.
std::optional<ImageFacts> inspect_jpeg(std::string_view segments) {
  constexpr std::size_t start_of_scan = 0xDA;
  std::optional<ImageFacts> found;
  for (std::size_t at = 0; at + 9 <= segments.size();) {
    const std::size_t marker = big_endian(segments.substr(at + 1, 1));
    if (segments[at] != '\xFF' || marker == 0xFF || marker == 0) {
      ++at;  // Decoders pass over padding.
      continue;
    }
    if (marker == start_of_scan)
      return segments.find("\xFF\xD9", at) == std::string_view::npos ? std::nullopt : found;
    if (starts_frame(marker))
      found =
          facts("image/jpeg", big_endian(segments.substr(at + 7, 2)), big_endian(segments.substr(at + 5, 2)));
    at += 2 + big_endian(segments.substr(at + 2, 2));
  }
  return std::nullopt;
}

std::optional<ImageFacts> inspect_webp(std::string_view file) {
  int width = 0;
  int height = 0;
  if (WebPGetInfo(reinterpret_cast<const std::uint8_t*>(file.data()), file.size(), &width, &height) == 0)
    return std::nullopt;
  const std::string size{file[7], file[6], file[5], file[4]};
  if (8 + big_endian(size) > file.size()) return std::nullopt;
  return ImageFacts{"image/webp", width, height};
}

}  // namespace

std::optional<ImageFacts> inspect_image(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n\x1A\n")) return inspect_png(bytes.substr(8));
  if (bytes.starts_with("\xFF\xD8\xFF")) return inspect_jpeg(bytes.substr(2));
  if (bytes.size() > 12 && bytes.starts_with("RIFF")) return inspect_webp(bytes);
  return std::nullopt;
}

std::optional<AudioFacts> inspect_audio(std::string_view bytes) {
  if (bytes.size() < 12) return std::nullopt;
  if (bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WAVE")
    return AudioFacts{"audio/wav", seconds_of_wav(bytes.substr(12))};
  if (bytes.starts_with("fLaC")) return AudioFacts{"audio/flac", seconds_of_flac(bytes)};
  if (bytes.starts_with("OggS")) return AudioFacts{"audio/ogg"};
  if (bytes.starts_with("ID3") || big_endian(bytes.substr(0, 2)) >= 0xFFE0) return AudioFacts{"audio/mpeg"};
  return std::nullopt;
}

std::optional<MediaItem> image_item(std::string_view bytes) {
  const std::optional<ImageFacts> image = inspect_image(bytes);
  if (!image) return std::nullopt;
  MediaItem item{{MediaKind::image, std::ssize(bytes), image->width, image->height}};
  item.parts.push_back({MediaKind::image, base64(bytes), std::string{image->mime_type}});
  return item;
}

}  // namespace inferometer::workload
