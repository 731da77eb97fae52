#include "sim/server/prompt_ids.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/server/refusal.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::sim {

std::string adapter_named(const Settings& settings, std::string_view model) {
  if (std::ranges::find(settings.model_names, model) != settings.model_names.end()) return {};
  if (settings.http.adapters.contains(model)) return std::string{model};
  throw Refusal{404, fmt::format("The model `{}` does not exist.", excerpt(model, 200)), "model"};
}

void check_vocabulary(const Tokenizer& tokenizer, std::span<const TokenId> ids, std::string_view field) {
  for (const TokenId id : ids) {
    if (id >= tokenizer.vocabulary_size()) {
      throw Refusal{400, fmt::format("Token id {} is out of vocabulary.", id), std::string{field}};
    }
  }
}

std::vector<TokenId> prompt_ids(const Settings& settings, const GenerationRequest& request,
                                const Prompt& prompt, bool for_cache) {
  const Tokenizer& tokenizer = settings.tokenizer;
  const SpecialTokens special = request.add_special_tokens ? SpecialTokens::include : SpecialTokens::omit;
  if (const auto& chat = prompt.conversation; chat && settings.chat_template) {
    const expr::JsonConversation parts{chat->messages, chat->tools, chat->variables};
    return tokenizer.encode(settings.chat_template->render_json(parts, chat->add_generation_prompt), special);
  }
  check_vocabulary(tokenizer, prompt.token_ids, request.prompt_field);
  std::vector<TokenId> ids = prompt.token_ids;
  for (const std::string& text : prompt.texts) {
    auto more = tokenizer.encode(text, &text == prompt.texts.data() ? special : SpecialTokens::omit);
    if (for_cache) tokenizer::tell_unknown_pieces_apart(tokenizer, text, more);
    ids.insert(ids.end(), more.begin(), more.end());
  }
  return ids;
}

}  // namespace inferometer::sim
