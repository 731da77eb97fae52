#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/encodings.hpp"
#include "input/bytes.hpp"
#include "input/unpack.hpp"

namespace inferometer::input {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t text_block_bytes = std::size_t{64} << 10U;

constexpr std::array not_text{
    Unreadable{"\x1F\x8B", "compressed with gzip", "unpack it with gunzip"},
    Unreadable{"\x28\xB5\x2F\xFD", "compressed with zstd", "unpack it with unzstd"},
    Unreadable{"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
    Unreadable{"\xD0\xCF\x11\xE0", "a spreadsheet", "save the sheet as CSV"},
    Unreadable{"PAR1", "a Parquet file", "export it as CSV"},
    Unreadable{"\xFF\xFE\0\0"sv, "in UTF-32", "save it as UTF-8"},
    Unreadable{"\0\0\xFE\xFF"sv, "in UTF-32", "save it as UTF-8"},
};

class Utf16 final : public ByteSource {
 public:
  Utf16(std::string head, std::unique_ptr<ByteSource> rest, bool big_endian)
      : raw_{std::move(head)}, rest_{std::move(rest)}, big_endian_{big_endian} {}

  std::size_t read(char* into, std::size_t size) override {
    if (taken_ == text_.size()) {
      const bool ends = !fill_to(text_block_bytes, raw_, *rest_);
      std::string_view left = raw_;
      text_ = take_utf16(left, big_endian_, ends);
      raw_.erase(0, raw_.size() - left.size());
      taken_ = 0;
    }
    const std::size_t count = text_.copy(into, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  std::string raw_, text_;
  std::unique_ptr<ByteSource> rest_;
  bool big_endian_;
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

OpenText open_text(std::unique_ptr<ByteSource> bytes, const std::string& file) {
  std::string head;
  fill_to(4, head, *bytes);
  refuse_any_of(not_text, head, file);
  const bool little = remove_mark(head, "\xFF\xFE") || has_zeros_at(1, head);
  const bool big = !little && (remove_mark(head, "\xFE\xFF") || has_zeros_at(0, head));
  if (little || big) bytes = std::make_unique<Utf16>(std::exchange(head, {}), std::move(bytes), big);
  remove_mark(head, byte_order_mark);
  fill_to(text_block_bytes, head, *bytes);
  return {std::move(head), std::move(bytes), file};
}

std::optional<std::string> read_text(const std::string& path, std::size_t max_bytes) {
  OpenText text = open_text(open_bytes(path), path);
  while (text.head.size() <= max_bytes) {
    if (!fill_to(std::min(2 * text.head.size(), max_bytes) + 1, text.head, *text.rest))
      return std::move(text.head);
  }
  return std::nullopt;
}

}  // namespace inferometer::input
