#include "json/writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/json_text.hpp"
#include "base/steering.hpp"

namespace inferometer::json {

Writer& Writer::key(std::string_view name) {
  value(name);
  out_ += ':';
  if (layout_ == Layout::indented) out_ += ' ';
  after_key_ = true;
  return *this;
}

void Writer::value(std::string_view text) {
  separate();
  const std::size_t from = out_.size();
  append_json_string(out_, text);
  escape_steering(out_, from);
}

void Writer::value(double number) {
  if (!std::isfinite(number)) {
    raw("null");
    return;
  }
  separate();
  std::array<char, 32> digits{};
  const std::string_view text{digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)};
  out_ += text;
  if (std::ranges::none_of(text, [](char byte) { return byte == '.' || byte == 'e'; })) out_ += ".0";
}

void Writer::raw(std::string_view json) {
  separate();
  out_ += json;
  escape_steering(out_, out_.size() - json.size());
}

void Writer::integer(std::int64_t number) {
  separate();
  append_integer(out_, number);
}

void Writer::open(char bracket) {
  separate();
  out_ += bracket;
  ++depth_;
  empty_ = true;
}

void Writer::close(char bracket) {
  --depth_;
  if (!std::exchange(empty_, false)) new_line();
  out_ += bracket;
  if (depth_ == 0) out_ += '\n';
}

void Writer::separate() {
  if (std::exchange(after_key_, false) || depth_ == 0) return;
  if (!std::exchange(empty_, false)) out_ += ',';
  new_line();
}

void Writer::new_line() {
  if (layout_ == Layout::indented) out_.append(1, '\n').append(2 * depth_, ' ');
}

}  // namespace inferometer::json
