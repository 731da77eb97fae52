#include "tokenizer/added_tokens.hpp"

#include <algorithm>

#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

bool touches_word(std::string_view before, std::string_view after) {
  return (!before.empty() && unicode::word_characters.contains(unicode::last_character(before).code)) ||
         (!after.empty() && unicode::word_characters.contains(read_utf8(after).code));
}

}  // namespace

AddedTokens::AddedTokens(const Json& root, const Vocabulary& model, const Normalizer& normalizer) {
  const auto list = root.find("added_tokens");
  if (!list) return;
  Normalizer::Buffers buffers;
  list->each_item([&](const Json& token) {
    const std::string_view content = token["content"].text();
    if (content.empty()) return;
    // `tokenizers` numbers new tokens in order, whatever ids the file gives them.
    const auto next = static_cast<TokenId>(std::max(model.size(), vocabulary_.id_limit()));
    const TokenId id = vocabulary_.find(content).value_or(model.find(content).value_or(next));
    vocabulary_.add(content, id);
    const bool special = token.flag("special", false);
    special_.resize(vocabulary_.id_limit());
    if (special) special_[id] = true;
    const auto index = static_cast<std::uint32_t>(tokens_.size());
    tokens_.push_back(
        {id, token.flag("single_word", false), token.flag("lstrip", false), token.flag("rstrip", false)});
    // Not in a tokenizer.json: `found_as` is the normalized text that stands for the token; empty for none.
    if (const auto found_as = token.find("found_as")) {
      if (!found_as->text().empty()) normalized_.add(found_as->text(), index);
    } else if (token.flag("normalized", !special)) {
      normalized_.add(normalizer.apply(content, buffers), index);
    } else {
      raw_.add(content, index);
    }
  });
}

std::optional<AddedTokens::Found> AddedTokens::find(Stage stage, std::string_view text,
                                                    std::size_t from) const {
  const Trie& trie = stage == Stage::raw ? raw_ : normalized_;
  for (std::size_t at = trie.next_candidate(text, from); at != std::string_view::npos;
       at = trie.next_candidate(text, at + 1)) {
    const Token* token = nullptr;
    std::size_t end = 0;
    trie.each_prefix(text.substr(at), [&](std::size_t size, std::uint32_t index) {
      token = &tokens_[index];
      end = at + size;
    });
    if (!token) continue;
    const std::string_view before = text.substr(0, at);
    const std::string_view after = text.substr(end);
    if (token->single_word && touches_word(before, after)) {
      at = end - 1;
      continue;
    }
    return Found{
        .start = token->strips_left ? from + unicode::without_trailing_space(before.substr(from)).size() : at,
        .end = token->strips_right ? text.size() - unicode::without_leading_space(after).size() : end,
        .resume = end,
        .id = token->id};
  }
  return std::nullopt;
}

}  // namespace inferometer::tokenizer
