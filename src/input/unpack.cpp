#include "input/unpack.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <new>
#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace inferometer::input {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t block_bytes = std::size_t{64} << 10U;
constexpr std::size_t tar_mark_at = 257;
// A download that a browser or proxy compressed again has two.
constexpr int max_layers = 3;

constexpr std::array refused{
    Unreadable{"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
    Unreadable{"\xFD\x37zXZ\0"sv, "compressed with xz",
               "unpack it with unxz; gzip and zstd need no unpacking"},
    Unreadable{"1AY&SY", "compressed with bzip2", "unpack it with bunzip2; gzip and zstd need no unpacking",
               4},
    Unreadable{"\x04\x22\x4D\x18", "compressed with LZ4",
               "unpack it with unlz4; gzip and zstd need no unpacking"},
    Unreadable{"7z\xBC\xAF", "a 7-Zip archive", "unpack it"},
    Unreadable{"ustar\0"sv, "a tar archive", "unpack it, and name the folder", tar_mark_at},
    Unreadable{"ustar  \0"sv, "a tar archive", "unpack it, and name the folder", tar_mark_at},
    Unreadable{"version https://git-lfs.github.com/spec/", "a Git LFS pointer",
               "fetch the data with `git lfs pull`"},
    Unreadable{"ARROW1\0\0"sv, "in Arrow's format", "export it as Parquet or JSON lines"},
    Unreadable{"\xFF\xFF\xFF\xFF", "in Arrow's format", "export it as Parquet or JSON lines"},
    Unreadable{"PAR1\x15", "Parquet inside another packing or a pipe", "save it as a plain .parquet file"},
};

class Prefixed final : public ByteSource {
 public:
  Prefixed(std::string head, std::unique_ptr<ByteSource> rest)
      : head_{std::move(head)}, rest_{std::move(rest)} {}

  std::size_t read(char* into, std::size_t size) override {
    if (taken_ == head_.size()) return rest_->read(into, size);
    const std::size_t count = head_.copy(into, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  std::string head_;
  std::size_t taken_ = 0;
  std::unique_ptr<ByteSource> rest_;
};

// Feeds a decoder, and tells an end between members from one inside a member.
class Decompressed : public ByteSource {
 public:
  Decompressed(std::unique_ptr<ByteSource> packed, std::string file, std::string_view format)
      : packed_{std::move(packed)}, file_{std::move(file)}, format_{format} {}
  Decompressed(const Decompressed&) = delete;
  Decompressed& operator=(const Decompressed&) = delete;

  std::size_t read(char* into, std::size_t size) final {
    while (true) {
      if (!input_.empty() || in_member_) {
        const Step step = decode(input_, into, size, in_member_);
        input_.remove_prefix(step.taken);
        in_member_ = step.in_member;
        if (step.given > 0) return step.given;
        if (!input_.empty()) continue;
      }
      input_ = {block_.data(), packed_->read(block_.data(), block_.size())};
      if (!input_.empty()) continue;
      if (in_member_) fail("is cut short");
      return 0;
    }
  }

 protected:
  struct Step {
    std::size_t taken = 0, given = 0;
    bool in_member = false;
  };

  [[noreturn]] void fail(std::string_view problem,
                         std::string hint = "copy or download the file again") const {
    throw Error{Diagnostic{
        .file = file_, .problem = fmt::format("the {} data {}", format_, problem), .hint = std::move(hint)}};
  }

 private:
  virtual Step decode(std::string_view input, char* into, std::size_t size, bool in_member) = 0;

  std::unique_ptr<ByteSource> packed_;
  std::string file_;
  std::string_view format_;
  std::string block_ = std::string(block_bytes, '\0');
  std::string_view input_;
  bool in_member_ = false;
};

class Gzip final : public Decompressed {
 public:
  Gzip(std::unique_ptr<ByteSource> packed, const std::string& file)
      : Decompressed{std::move(packed), file, "gzip"} {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc{};
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  Step decode(std::string_view input, char* into, std::size_t size, bool in_member) override {
    // Writers of fixed blocks pad with zeros, which gunzip passes over too.
    if (!in_member && input.front() == '\0') return {.taken = 1};
    size = std::min(size, std::size_t{1} << 30U);
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = static_cast<uInt>(size);
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_BUF_ERROR && result != Z_STREAM_END) {
      fail(fmt::format("is damaged: {}", stream_.msg == nullptr ? zError(result) : stream_.msg));
    }
    const Step step{input.size() - stream_.avail_in, size - stream_.avail_out, result != Z_STREAM_END};
    if (result == Z_STREAM_END) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

class Zstd final : public Decompressed {
 public:
  Zstd(std::unique_ptr<ByteSource> packed, const std::string& file)
      : Decompressed{std::move(packed), file, "zstd"} {
    if (!context_) throw std::bad_alloc{};
  }

 private:
  Step decode(std::string_view input, char* into, std::size_t size, bool /*in_member*/) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{into, size, 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      fail("needs a window over the limit of 128 MiB", "unpack it with `zstd -d --long=31`");
    }
    if (ZSTD_isError(result) != 0) fail(fmt::format("is damaged: {}", ZSTD_getErrorName(result)));
    return {in.pos, out.pos, result != 0};
  }

  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

bool is_zstd(std::string_view head) {
  // pzstd starts with a frame that is there to be skipped.
  const bool skippable =
      head.size() >= 4 && head.substr(1, 3) == "\x2A\x4D\x18" && head[0] >= 'P' && head[0] <= '_';
  return skippable || head.starts_with("\x28\xB5\x2F\xFD");
}

}  // namespace

void refuse_any_of(std::span<const Unreadable> formats, std::string_view head, const std::string& file) {
  for (const Unreadable& format : formats) {
    if (!head.substr(std::min(format.at, head.size())).starts_with(format.signature)) continue;
    throw Error{Diagnostic{.file = file,
                           .problem = fmt::format("this file is {}, which cannot be read", format.kind),
                           .hint = std::string{format.hint}}};
  }
}

std::unique_ptr<ByteSource> unpack(std::string head, std::unique_ptr<ByteSource> bytes,
                                   const std::string& file) {
  for (int layers = 0; layers <= max_layers; ++layers) {
    fill_to(tar_mark_at + 8, head, *bytes);
    const bool gzip = head.starts_with("\x1F\x8B");
    const bool zstd = is_zstd(head);
    if (!gzip && !zstd) refuse_any_of(refused, head, file);
    bytes = std::make_unique<Prefixed>(std::exchange(head, {}), std::move(bytes));
    if (gzip) {
      bytes = std::make_unique<Gzip>(std::move(bytes), file);
    } else if (zstd) {
      bytes = std::make_unique<Zstd>(std::move(bytes), file);
    } else {
      return bytes;
    }
  }
  throw Error{
      Diagnostic{.file = file,
                 .problem = fmt::format("this file is compressed more than {} times over", max_layers),
                 .hint = "unpack it"}};
}

}  // namespace inferometer::input
