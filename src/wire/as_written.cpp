#include "wire/as_written.hpp"

#include <cstddef>
#include <utility>

#include "wire/json_fields.hpp"

namespace inferometer::wire {

json::Value as_written(const Message& message, std::string_view text_type) {
  json::Value written = find_field(message.fields, as_written_key);
  if (!written.find("role")) return written;
  json::Value content = written["content"];
  const std::size_t given = content.children.size();
  if (message.parts.empty() || message.parts.size() < given || content.is_text()) {
    written.put("content", json::text(message.content));
    return written;
  }
  const std::size_t added = message.parts.size() - given;
  json::Value& blocks = written.put("content", json::list());
  for (std::size_t i = 0; i < message.parts.size(); ++i) {
    const std::string& text = message.parts[i].data;
    if (i >= added) {
      json::Value& block = blocks.add(std::move(content.children[i - added]));
      if (block["text"].is_text()) block.put("text", json::text(text));
    } else if (!text.empty()) {
      blocks.add(object_of({{"type", std::string{text_type}}, {"text", text}}));
    }
  }
  return written;
}

}  // namespace inferometer::wire
