#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/plan.hpp"
#include "core/request.hpp"
#include "wire/api.hpp"

namespace inferometer::wire {

// `append_item(out, item)` writes one item's JSON.
void append_list(std::string& out, const auto& items, const auto& append_item) {
  out += '[';
  for (bool first = true; const auto& item : items) {
    if (!std::exchange(first, false)) out += ", ";
    append_item(out, item);
  }
  out += ']';
}

// A media part's link, or its bytes as a data URL.
std::string url_of(const ContentPart& part);

// Writes the members of a body, leaving out those that the config sets or removes.
class BodyFields {
 public:
  BodyFields(std::string& out, std::span<const std::string> overridden)
      : out_{out}, overridden_{overridden} {}

  // `write_value` appends the value's JSON to the string it is given.
  void add(std::string_view key, const auto& write_value) {
    if (begin(key)) write_value(out_);
  }
  void add_text(std::string_view key, std::string_view text);
  void add_integer(std::string_view key, std::int64_t number);

 private:
  bool begin(std::string_view key);

  std::string& out_;
  std::span<const std::string> overridden_;
};

// Request bodies, spaced as inference-perf spaces them so that their sizes compare. Thread-safe.
class BodyWriter {
 public:
  explicit BodyWriter(const Plan& plan);

  std::string_view route() const { return api_.route; }
  std::string body(const Request& request) const;
  // The output limit that the body really carries.
  std::int64_t max_tokens(const Request& request) const { return max_tokens_.value_or(request.max_tokens); }

 private:
  const Api& api_;
  std::string model_;
  std::string constant_fields_;
  std::vector<std::string> overridden_;
  std::optional<std::int64_t> max_tokens_;
};

}  // namespace inferometer::wire
