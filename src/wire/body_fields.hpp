#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/dialect.hpp"
#include "model/request.hpp"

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

// Throws an Error for any other medium.
void require_image(const ContentPart& part, ApiType api);

// A message's text; an Error if it has media.
std::string text_of(const Message& message);

// The request's messages. A text prompt becomes one, which `storage` then holds.
std::span<const Message> conversation_of(const Request& request, Message& storage);

// Writes the members of an object, each at most once, leaving out those that the config sets or removes.
class BodyFields {
 public:
  BodyFields(std::string& out, std::span<const std::string> overridden, const ApiPlan& api,
             const Dialect& dialect);

  const ApiPlan& api() const { return api_; }

  // `write_value` appends the value's JSON to the string it is given.
  void add(std::string_view key, const auto& write_value) {
    if (begin(key)) write_value(out_);
  }
  void add_json(std::string_view key, std::string_view json);
  void add_text(std::string_view key, std::string_view text);
  void add_integer(std::string_view key, std::int64_t number);
  // For an API that takes one text or its ids.
  void add_prompt(const Request& request, std::string_view text_key, std::string_view ids_key);
  void close(std::string_view last_members);

 private:
  bool begin(std::string_view key);

  std::string& out_;
  std::span<const std::string> overridden_;
  const ApiPlan& api_;
  const Dialect& dialect_;
  std::vector<std::string> written_;
};

}  // namespace inferometer::wire
