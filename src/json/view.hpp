#pragma once

#include <simdjson.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer::json {

// A forgiving view of a server's JSON: what is missing, null or of another type reads as absent.
class View {
 public:
  View() = default;
  explicit View(simdjson::dom::element element) : element_{element}, present_{!element.is_null()} {}

  // The result lasts until this thread's next parse. Broken characters and Python's NaN and Infinity,
  // which real servers send, are accepted.
  static std::optional<View> parse(std::string_view text);

  explicit operator bool() const { return present_; }
  bool is_text() const { return present_ && element_.is_string(); }
  bool is_array() const { return present_ && element_.is_array(); }

  // Inlined, the comparison with a literal key is a few instructions.
  [[gnu::always_inline]] View operator[](std::string_view key) const {
    simdjson::dom::object object;
    if (!present_ || element_.get(object) != simdjson::SUCCESS) return {};
    for (auto member = object.begin(), end = object.end(); member != end; ++member) {
      if (member.key_length() == key.size() && std::memcmp(member.key_c_str(), key.data(), key.size()) == 0)
        return View{member.value()};
    }
    return {};
  }

  std::string_view text() const {
    std::string_view value;
    return present_ && element_.get(value) == simdjson::SUCCESS ? value : std::string_view{};
  }

  // A whole number that can be a count of tokens, also if written as 12.0.
  std::optional<std::int64_t> count() const { return present_ ? present_count() : std::nullopt; }

  // Of an array; else 0.
  std::int64_t size() const {
    simdjson::dom::array array;
    return present_ && element_.get(array) == simdjson::SUCCESS ? static_cast<std::int64_t>(array.size()) : 0;
  }

  void for_each(const auto& visit) const {
    simdjson::dom::array array;
    if (!present_ || element_.get(array) != simdjson::SUCCESS) return;
    for (const simdjson::dom::element item : array) visit(View{item});
  }

  void for_each_member(const auto& visit) const {
    simdjson::dom::object object;
    if (!present_ || element_.get(object) != simdjson::SUCCESS) return;
    for (const auto member : object) visit(member.key, View{member.value});
  }

  std::string dump() const;

 private:
  std::optional<std::int64_t> present_count() const;

  simdjson::dom::element element_;
  bool present_ = false;
};

}  // namespace inferometer::json
