#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "json/writer.hpp"

namespace inferometer::records {

// Private to this folder. Writes what a json::Writer would on one line, several times as fast, since the log
// has two numbers for each token. Its keys must need no escape.
class LineWriter {
 public:
  explicit LineWriter(std::string& out) : out_{out}, at_{out.data() + out.size()}, end_{at_} {}

  void line(auto&& write_fields) {
    object(write_fields);
    at_[-1] = '\n';
    out_.resize(size());
  }

  LineWriter& key(std::string_view name) {
    quoted(name, ':');
    return *this;
  }

  void value(std::string_view text) {
    const auto is_plain = [](char byte) {
      return byte >= ' ' && byte < '\x7F' && byte != '"' && byte != '\\';
    };
    text.size() <= 32 && std::ranges::all_of(text, is_plain) ? quoted(text, ',') : delegate(text);
  }
  void value(double number) { delegate(number); }
  template <std::integral T>
  void value(T number) {
    char* at = room(32);
    if constexpr (std::same_as<T, bool>) {
      at = std::ranges::copy(std::string_view{number ? "true" : "false"}, at).out;
    } else {
      auto size = static_cast<std::uint64_t>(number);
      if constexpr (std::is_signed_v<T>) {
        if (number < 0) {
          *at++ = '-';
          size = 0 - size;
        }
      }
      at = put_number(at, size);
    }
    *at = ',';
    at_ = at + 1;
  }

  void field(std::string_view name, const auto& content) { key(name).value(content); }
  void object(auto&& write_fields) { enclose('{', write_fields, '}'); }
  void array(auto&& write_items) { enclose('[', write_items, ']'); }

 private:
  static constexpr std::uint64_t eight_digits = 100'000'000;

  // Of a number under that, a digit to a byte with the first in the lowest. Each step halves all groups at
  // once.
  static std::uint64_t digits_of(std::uint64_t number) {
    const std::uint64_t fours = number / 10'000 | (number % 10'000) << 32U;
    const std::uint64_t hundreds = (fours * 10'486 >> 20U) & 0x0000007F0000007F;
    const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16U;
    const std::uint64_t tens = (twos * 103 >> 10U) & 0x000F000F000F000F;
    return tens | (twos - 10 * tens) << 8U;
  }

  static char* put_digits(char* at, std::uint64_t digits, int skipped) {
    std::uint64_t text = (digits | 0x3030303030303030) >> (8 * skipped);
    if constexpr (std::endian::native == std::endian::big) text = __builtin_bswap64(text);
    std::memcpy(at, &text, sizeof text);
    return at + (8 - skipped);
  }

  static char* put_short(char* at, std::uint64_t number) {
    if (number < 10) {
      *at = static_cast<char>('0' + number);
      return at + 1;
    }
    const std::uint64_t digits = digits_of(number);
    return put_digits(at, digits, std::countr_zero(digits) / 8);
  }

  static char* put_number(char* at, std::uint64_t number) {
    if (number < eight_digits) return put_short(at, number);
    const std::uint64_t high = number / eight_digits;
    at = high < eight_digits
             ? put_short(at, high)
             : put_digits(put_short(at, high / eight_digits), digits_of(high % eight_digits), 0);
    return put_digits(at, digits_of(number % eight_digits), 0);
  }

  void quoted(std::string_view text, char after) {
    char* at = room(text.size() + 3);
    *at++ = '"';
    at += text.copy(at, text.size());
    at[0] = '"';
    at[1] = after;
    at_ = at + 2;
  }

  // Every value is followed by a comma, which the last one gives up to the bracket.
  void enclose(char open, auto& write, char close) {
    *room(1) = open;
    ++at_;
    write();
    char* at = room(2);
    if (at[-1] == ',') --at;
    at[0] = close;
    at[1] = ',';
    at_ = at + 2;
  }

  [[gnu::noinline]] void delegate(auto content) {
    out_.resize(size());
    json::Writer{out_, json::Writer::Layout::one_line}.value(content);
    out_ += ',';
    at_ = end_ = out_.data() + out_.size();
  }

  std::size_t size() const { return static_cast<std::size_t>(at_ - out_.data()); }

  char* room(std::size_t bytes) {
    if (std::cmp_less(end_ - at_, bytes)) grow(bytes);
    return at_;
  }

  [[gnu::noinline]] void grow(std::size_t bytes) {
    const std::size_t used = size();
    out_.resize(used + bytes + 1024);
    at_ = out_.data() + used;
    end_ = out_.data() + out_.size();
  }

  std::string& out_;
  char* at_;
  char* end_;
};

}  // namespace inferometer::records
