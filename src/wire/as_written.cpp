#include "wire/as_written.hpp"

#include <cstddef>
#include <utility>

#include "wire/document.hpp"

namespace inferometer::wire {

Document as_written(const Message& message, std::string_view text_type) {
  Document written = find_field(message.fields, as_written_key);
  if (!written.contains("role")) return written;
  Document& content = written["content"];
  if (message.parts.empty() || message.parts.size() < content.size()) {
    content = message.content;
    return written;
  }
  const std::size_t added = message.parts.size() - content.size();
  Document blocks = Document::array();
  for (std::size_t i = 0; i < message.parts.size(); ++i) {
    const std::string& text = message.parts[i].data;
    if (i >= added) {
      Document& block = content[i - added];
      if (member(block, "text").is_string()) block["text"] = text;
      blocks.push_back(std::move(block));
    } else if (!text.empty()) {
      blocks.push_back({{"type", text_type}, {"text", text}});
    }
  }
  content = std::move(blocks);
  return written;
}

}  // namespace inferometer::wire
