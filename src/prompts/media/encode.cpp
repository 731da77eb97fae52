#include "prompts/media/encode.hpp"

// jpeglib.h needs FILE declared first.
#include <cstdio>
//
#include <jpeglib.h>
#include <png.h>
#include <webp/encode.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/error.hpp"

namespace inferometer::workload {
namespace {

constexpr int quality = 75;

void write_little_endian(std::uint64_t value, std::span<char> bytes) {
  for (char& byte : bytes) {
    byte = static_cast<char>(value & 0xFFU);
    value >>= 8U;
  }
}

template <class Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_{action} {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { action_(); }

 private:
  Action action_;
};

// A picture in 8-bit RGB, a row at a time.
class Rows {
 public:
  Rows(Resolution size, MediaContent content, Rng rng)
      : row_(static_cast<std::size_t>(size.width) * 3), content_{content}, rng_{rng} {
    fill_with_noise(std::span{row_}.first(3), rng_);
    for (std::size_t i = 3; i < row_.size(); ++i) row_[i] = row_[i - 3];
  }

  unsigned char* next() {
    if (content_ == MediaContent::noise) fill_with_noise(row_, rng_);
    return reinterpret_cast<unsigned char*>(row_.data());
  }

 private:
  std::vector<char> row_;
  MediaContent content_;
  Rng rng_;
};

// With sizes that the config allows, only a lack of memory leads here.
[[noreturn]] void fail(const std::string& reason) { throw Error{"cannot make an image: " + reason}; }

std::string encode_png(Resolution size, MediaContent content, Rows rows) {
  const auto on_error = [](png_structp /*png*/, const char* reason) { fail(reason); };
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, nullptr);
  png_infop info = png_create_info_struct(png);
  const AtExit clean_up{[&] { png_destroy_write_struct(&png, &info); }};
  if (!info) fail("out of memory");

  std::string file;
  const auto append = [](png_structp writer, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(writer))->append(reinterpret_cast<const char*>(bytes), count);
  };
  png_set_write_fn(png, &file, append, [](png_structp /*png*/) {});
  png_set_IHDR(png, info, static_cast<png_uint_32>(size.width), static_cast<png_uint_32>(size.height), 8,
               PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
  // Compressing noise is slow and saves nothing.
  png_set_compression_level(png, content == MediaContent::noise ? 0 : 1);
  png_write_info(png, info);
  for (std::int64_t y = 0; y < size.height; ++y) png_write_row(png, rows.next());
  png_write_end(png, nullptr);
  return file;
}

std::string encode_jpeg(Resolution size, Rows rows) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr /*jpeg*/) { fail("the JPEG encoder failed"); };
  jpeg_create_compress(&jpeg);
  const AtExit clean_up{[&] { jpeg_destroy_compress(&jpeg); }};

  unsigned char* bytes = nullptr;
  unsigned long count = 0;
  jpeg_mem_dest(&jpeg, &bytes, &count);
  jpeg.image_width = static_cast<JDIMENSION>(size.width);
  jpeg.image_height = static_cast<JDIMENSION>(size.height);
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  for (std::int64_t y = 0; y < size.height; ++y) {
    JSAMPROW row = rows.next();
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  // Owned only now: `bytes` dangles while the library grows its buffer.
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner{bytes, &std::free};
  return {reinterpret_cast<const char*>(bytes), count};
}

std::string encode_webp(Resolution size, Rows rows) {
  const auto stride = static_cast<std::size_t>(size.width) * 3;
  std::vector<unsigned char> pixels(stride * static_cast<std::size_t>(size.height));
  for (std::size_t at = 0; at < pixels.size(); at += stride) std::copy_n(rows.next(), stride, &pixels[at]);

  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, quality) == 0 || WebPPictureInit(&picture) == 0)
    fail("the WebP library is of another version");
  const AtExit clean_up{[&] { WebPPictureFree(&picture); }};
  config.method = 0;  // The fastest.
  config.segments = 1;
  std::string file;
  picture.width = static_cast<int>(size.width);
  picture.height = static_cast<int>(size.height);
  picture.custom_ptr = &file;
  picture.writer = [](const std::uint8_t* bytes, std::size_t count, const WebPPicture* from) {
    static_cast<std::string*>(from->custom_ptr)->append(reinterpret_cast<const char*>(bytes), count);
    return 1;
  };
  if (WebPPictureImportRGB(&picture, pixels.data(), static_cast<int>(stride)) == 0 ||
      WebPEncode(&config, &picture) == 0) {
    fail("the WebP encoder gave error " + std::to_string(picture.error_code));
  }
  return file;
}

}  // namespace

void fill_with_noise(std::span<char> bytes, Rng& rng) {
  // A copy, which the compiler need not reload after each byte that is written.
  Rng own = rng;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) write_little_endian(own.next(), bytes.first<8>());
  write_little_endian(own.next(), bytes);
  rng = own;
}

std::string encode_image(ImageFormat format, Resolution size, MediaContent content, Rng rng) {
  if (format == ImageFormat::png) return encode_png(size, content, {size, content, rng});
  if (format == ImageFormat::jpeg) return encode_jpeg(size, {size, content, rng});
  return encode_webp(size, {size, content, rng});
}

std::string encode_wav(std::int64_t samples, MediaContent content, Rng rng) {
  const auto data_size = static_cast<std::size_t>(samples) * 2;
  std::string file;
  const auto append = [&](std::uint64_t value, std::size_t size) {
    file.resize(file.size() + size);
    write_little_endian(value, std::span{file}.last(size));
  };
  file += "RIFF";
  append(36 + data_size, 4);
  file += "WAVEfmt ";
  append(16, 4);  // The size of this chunk.
  append(1, 2);   // PCM.
  append(1, 2);   // Channels.
  append(samples_per_second, 4);
  append(samples_per_second * 2, 4);  // Bytes a second.
  append(2, 2);                       // Bytes a sample.
  append(16, 2);                      // Bits a sample.
  file += "data";
  append(data_size, 4);
  file.resize(file.size() + data_size);
  if (content == MediaContent::noise) fill_with_noise(std::span{file}.last(data_size), rng);
  return file;
}

}  // namespace inferometer::workload
