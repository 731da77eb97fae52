#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "model/request.hpp"

namespace inferometer::expr {

struct ChatTemplateSource {
  std::string text;
  std::map<std::string, std::string> special_tokens;  // Such as {"bos_token", "<s>"}.
  std::string tool_use_text;  // Used instead of `text` for a conversation with tools; empty for none.
  std::string origin = "chat template";  // What errors call it.
};

// The parts of a chat request, each as JSON text. Only `messages` is required.
struct JsonConversation {
  std::string_view messages;   // An array.
  std::string_view tools;      // An array.
  std::string_view variables;  // An object of further variables, as in `chat_template_kwargs`.
};

// JsonConversation::variables, from the two fields of a chat request that set them. Each is JSON or empty.
std::string template_variables(std::string_view chat_template_kwargs, std::string_view reasoning_effort);

// Turns a conversation into a prompt, as `transformers` does. The prompt already holds its special tokens, so
// count it with SpecialTokens::omit. Copies share their data, and any thread may render. Every failure is an
// Error, also a template's own refusal of a conversation.
class ChatTemplate {
 public:
  explicit ChatTemplate(const ChatTemplateSource& source);

  std::string render(std::span<const Message> messages, bool add_generation_prompt) const;
  std::string render_json(const JsonConversation& conversation, bool add_generation_prompt) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace inferometer::expr
