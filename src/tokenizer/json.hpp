#pragma once

#include <simdjson.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace inferometer::tokenizer {

// A view of a value in a tokenizer.json. Asking for a type that it does not have is an Error that names its
// key.
class Json {
 public:
  // The values live until `use` returns.
  static void parse(std::string_view text, const std::function<void(const Json&)>& use);

  // A null member counts as missing.
  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string_view text_or(std::string_view key, std::string_view fallback) const;

  bool is_text() const { return element_.is_string(); }
  bool is_list() const { return element_.is_array(); }
  std::string_view text() const;
  std::string_view character() const;
  double number() const;
  std::uint32_t integer() const;
  std::array<Json, 2> pair() const;
  // For reserving room: the items or members, up to as many as real files have.
  std::size_t likely_size() const;
  void each_item(const std::function<void(const Json&)>& visit) const;
  void each_member(const std::function<void(std::string_view, const Json&)>& visit) const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  Json(simdjson::dom::element element, std::string_view key) : element_{element}, key_{key} {}
  template <class T>
  T as(std::string_view expected) const;

  simdjson::dom::element element_;
  std::string_view key_;
};

[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view name);

// Visits the steps of a section, such as "normalizer", with each Sequence (a list under `list_key`)
// flattened.
void each_step(const Json& root, std::string_view section, std::string_view list_key,
               const std::function<void(std::string_view type, const Json&)>& visit);

}  // namespace inferometer::tokenizer
