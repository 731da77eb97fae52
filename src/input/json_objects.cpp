#include "input/json_objects.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::workload {

JsonObjects::JsonObjects(OpenText text, std::size_t max_object_bytes, std::string hint)
    : cursor_{std::move(text), max_object_bytes, std::move(hint)} {}

std::string* JsonObjects::next() {
  if (!find_object()) return nullptr;
  start_line_ = cursor_.line();
  const JsonExtent extent = cursor_.measure();
  if (!extent.is_closed) refuse("this row is cut short, or a quote or brace is missing");
  object_ = cursor_.take(extent.size);
  for (const std::size_t comma : extent.loose_commas) object_[comma] = ' ';
  return &object_;
}

bool JsonObjects::find_object() {
  while (cursor_.skip_to_value()) {
    const char c = cursor_.front();
    if (c == '{') return true;
    if (c == '[' || c == ']') {
      in_array_ = c == '[';
      cursor_.take(1);
    } else {
      skip_title();
    }
  }
  if (in_array_) refuse("the file ends after this row, without the array's closing bracket");
  return false;
}

void JsonObjects::skip_title() {
  const std::uint64_t line = cursor_.line();
  const std::string_view text = cursor_.take_value("\r\n");
  if (start_line_ == 0 && text.find('"') == std::string_view::npos) {
    in_array_ = in_array_ && text.find(']') == std::string_view::npos;
    return;
  }
  start_line_ = line;
  refuse(fmt::format("\"{}\" is not a JSON object", excerpt(text, 60)));
}

void JsonObjects::refuse(std::string problem) const {
  throw Error{Diagnostic{cursor_.file(), start_line_, std::move(problem), cursor_.hint()}};
}

}  // namespace inferometer::workload
