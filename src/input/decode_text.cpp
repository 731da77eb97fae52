#include <fmt/core.h>

#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/utf8.hpp"
#include "input/bytes.hpp"

namespace inferometer::workload {
namespace {

using namespace std::string_view_literals;

struct NotText {
  std::string_view signature, kind, hint;
};

constexpr std::array not_text{
    NotText{"\x1F\x8B", "compressed with gzip", "unpack it with gunzip"},
    NotText{"\x28\xB5\x2F\xFD", "compressed with zstd", "unpack it with unzstd"},
    NotText{"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
    NotText{"\xD0\xCF\x11\xE0", "a spreadsheet", "save the sheet as CSV"},
    NotText{"PAR1", "a Parquet file", "export it as CSV"},
    NotText{"\xFF\xFE\0\0"sv, "in UTF-32", "save it as UTF-8"},
    NotText{"\0\0\xFE\xFF"sv, "in UTF-32", "save it as UTF-8"},
};

// Gives back the bytes that were read to tell the encoding, then the rest.
class Rewound final : public ByteSource {
 public:
  Rewound(std::string head, std::unique_ptr<ByteSource> rest)
      : head_{std::move(head)}, rest_{std::move(rest)} {}

  std::size_t read(char* into, std::size_t size) override {
    if (head_.empty()) return rest_->read(into, size);
    const std::size_t count = head_.copy(into, size);
    head_.erase(0, count);
    return count;
  }

 private:
  std::string head_;
  std::unique_ptr<ByteSource> rest_;
};

class Utf16 final : public ByteSource {
 public:
  Utf16(std::unique_ptr<ByteSource> bytes, std::endian order) : bytes_{std::move(bytes)}, order_{order} {}

  std::size_t read(char* into, std::size_t size) override {
    if (taken_ == text_.size()) decode_block();
    const std::size_t count = text_.copy(into, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  static constexpr char32_t replacement = 0xFFFD;

  char32_t unit_at(std::size_t at) const {
    const char32_t first = static_cast<unsigned char>(raw_[at]);
    const char32_t second = static_cast<unsigned char>(raw_[at + 1]);
    return order_ == std::endian::big ? first << 8U | second : second << 8U | first;
  }

  void decode_block() {
    text_.clear();
    taken_ = 0;
    const bool more = fill_to(std::size_t{64} << 10U, raw_, *bytes_);
    std::size_t at = 0;
    // A block's last unit waits for the next block, as it may be half of a pair.
    while (at + (more ? 4 : 2) <= raw_.size()) {
      char32_t code = unit_at(at);
      at += 2;
      if (at + 2 <= raw_.size() && is_surrogate_pair(code, unit_at(at))) {
        code = join_surrogates(code, unit_at(at));
        at += 2;
      }
      append_utf8(text_, is_surrogate(code) ? replacement : code);
    }
    if (!more && at < raw_.size()) append_utf8(text_, replacement);
    raw_.erase(0, more ? at : raw_.size());
  }

  std::unique_ptr<ByteSource> bytes_;
  std::endian order_;
  std::string raw_, text_;
  std::size_t taken_ = 0;
};

bool remove_mark(std::string& head, std::string_view mark) {
  if (!head.starts_with(mark)) return false;
  head.erase(0, mark.size());
  return true;
}

// Without a mark, UTF-16 shows in the zero bytes of its ASCII characters.
bool has_zeros_at(std::size_t first, std::string_view head) {
  return head.size() >= 4 && head[first] == 0 && head[first + 2] == 0 && head[1 - first] != 0;
}

}  // namespace

std::unique_ptr<ByteSource> decode_text(std::unique_ptr<ByteSource> bytes, const std::string& file) {
  std::string head;
  fill_to(4, head, *bytes);
  for (const NotText& format : not_text) {
    if (!head.starts_with(format.signature)) continue;
    throw Error{Diagnostic{.file = file,
                           .problem = fmt::format("this file is {}, which cannot be read", format.kind),
                           .hint = std::string{format.hint}}};
  }
  const bool little = remove_mark(head, "\xFF\xFE") || has_zeros_at(1, head);
  const bool big = !little && (remove_mark(head, "\xFE\xFF") || has_zeros_at(0, head));
  if (!little && !big) remove_mark(head, byte_order_mark);
  auto rest = std::make_unique<Rewound>(std::move(head), std::move(bytes));
  if (!little && !big) return rest;
  return std::make_unique<Utf16>(std::move(rest), big ? std::endian::big : std::endian::little);
}

}  // namespace inferometer::workload
