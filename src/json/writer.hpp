#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer::json {

// Appends JSON to a string as it goes. The caller may empty the string at any point.
class Writer {
 public:
  enum class Layout : std::uint8_t { one_line, indented };

  Writer(std::string& out, Layout layout) : out_{out}, layout_{layout} {}

  Writer& key(std::string_view name);

  void value(std::string_view text);
  void value(double number);  // Always with a fraction or an exponent; null if not finite.
  void value(std::nullopt_t /*absent*/) { raw("null"); }
  template <std::integral T>
  void value(T number) {
    if constexpr (std::same_as<T, bool>) {
      raw(number ? "true" : "false");
    } else if constexpr (std::is_signed_v<T>) {
      integer(number);
    } else {
      raw(std::to_string(number));
    }
  }
  template <class T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(std::nullopt);
  }

  // `json` must be one valid JSON value.
  void raw(std::string_view json);

  void field(std::string_view name, const auto& content) { key(name).value(content); }

  void object(auto&& write_fields) {
    open('{');
    write_fields();
    close('}');
  }
  void array(auto&& write_items) {
    open('[');
    write_items();
    close(']');
  }

 private:
  void integer(std::int64_t number);
  void open(char bracket);
  void close(char bracket);
  void separate();
  void new_line();

  std::string& out_;
  Layout layout_;
  std::size_t depth_ = 0;
  bool empty_ = true;  // Whether the innermost object or array has nothing in it yet.
  bool after_key_ = false;
};

}  // namespace inferometer::json
