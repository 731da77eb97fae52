#include "core/secrets.hpp"

#include <string_view>

#include "core/json_text.hpp"

namespace inferometer {
namespace {

void blank_out(std::string& text, std::string_view secret) {
  constexpr std::string_view blank = "[redacted]";
  for (std::size_t at = text.find(secret); at != std::string::npos;
       at = text.find(secret, at + blank.size())) {
    text.replace(at, secret.size(), blank);
  }
}

}  // namespace

void redact(std::string& text, std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) {
    if (secret.size() < 6) continue;
    blank_out(text, secret);
    const std::string in_json = json_string(secret);
    if (in_json.size() > secret.size() + 2)
      blank_out(text, std::string_view{in_json}.substr(1, in_json.size() - 2));
  }
}

}  // namespace inferometer
