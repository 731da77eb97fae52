#include "enforcer/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "base/error.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/saved.hpp"
#include "enforcer/spelling.hpp"

namespace inferometer::enforcer {
namespace {

constexpr std::uint8_t not_plain_length = 255;
constexpr std::uint8_t longest_plain = 128;

// An unfinished character at the end counts as one.
std::uint8_t plain_length(std::string_view token) {
  std::size_t length = 0;
  Spelling spelling;
  for (const char byte : token) {
    if (spelling.form == Spelling::Form::whole) ++length;
    const auto next = spelling.after(static_cast<std::uint8_t>(byte), true);
    if (!next || next->form == Spelling::Form::escape || length > longest_plain) return not_plain_length;
    spelling = *next;
    const Range range = spelling.left > 0 ? spelling.utf8_range() : spelling.padded(0);
    const auto overlaps = [&](Range plain) { return plain.first <= range.last && range.first <= plain.last; };
    if (std::ranges::none_of(plain_characters, overlaps)) return not_plain_length;
  }
  return static_cast<std::uint8_t>(length);
}

bool may_continue_json_string(std::string_view token) {
  Spelling spelling;
  for (std::size_t i = 0; i < token.size(); ++i) {
    if (token[i] == '"' && spelling.form == Spelling::Form::whole) {
      const std::size_t next = token.find_first_not_of(" \n\t\r", i + 1);
      return next == std::string_view::npos ||
             std::string_view{",:]}"}.find(token[next]) != std::string_view::npos;
    }
    const auto next = spelling.after(static_cast<std::uint8_t>(token[i]), true);
    if (!next) return false;
    spelling = *next;
  }
  return true;
}

struct Entry {
  std::uint64_t head;  // The first bytes, which settle most comparisons.
  std::string_view bytes;
  TokenId id;
  std::uint8_t plain;

  auto operator<=>(const Entry&) const = default;
};

std::uint64_t head_of(std::string_view bytes) {
  std::uint64_t head = 0;
  for (std::size_t i = 0; i < 8; ++i)
    head = head << 8U | (i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0U);
  return head;
}

Trie make_trie(const std::vector<Entry>& sorted) {
  Trie nodes;
  std::vector<std::size_t> path;
  const auto close_down_to = [&](std::size_t depth) {
    for (; path.size() > depth; path.pop_back())
      nodes[path.back()].size = static_cast<std::uint32_t>(nodes.size() - path.back());
  };
  std::string_view previous;
  for (const Entry& entry : sorted) {
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(entry.bytes, previous).in1 - entry.bytes.begin());
    close_down_to(std::min(shared, entry.bytes.size() - 1));
    for (std::size_t depth = path.size(); depth < entry.bytes.size(); ++depth) {
      path.push_back(nodes.size());
      nodes.push_back(
          {0, none, static_cast<std::uint16_t>(depth), static_cast<std::uint8_t>(entry.bytes[depth]), 0});
    }
    nodes.back().token = entry.id;
    for (const std::size_t index : path) nodes[index].plain = std::max(nodes[index].plain, entry.plain);
    previous = entry.bytes;
  }
  close_down_to(0);
  return nodes;
}

// Moves the entries that are such words out of `sorted`.
void take_words(Words& words, std::vector<Entry>& sorted) {
  std::bitset<256> is_letter;
  for (const char letter : words.letters) is_letter.set(static_cast<std::uint8_t>(letter));
  std::vector<Entry> taken;
  std::erase_if(sorted, [&](const Entry& entry) {
    const bool is_word =
        entry.plain != not_plain_length && static_cast<std::uint8_t>(entry.bytes.front()) < 0x80 &&
        std::ranges::all_of(
            entry.bytes.substr(1), [&](char byte) { return is_letter[static_cast<std::uint8_t>(byte)]; });
    if (is_word) taken.push_back(entry);
    return is_word;
  });
  words.trie = make_trie(taken);
  std::array<std::vector<Entry>, longest_plain> by_run;
  for (const Entry& entry : taken) {
    words.longest = std::max(words.longest, entry.bytes.size() - 1);
    by_run[entry.bytes.size() - 1].push_back(entry);
  }
  for (const std::vector<Entry>& entries : std::span{by_run}.first(words.longest + 1)) {
    for (const Entry& entry : entries) words.groups[entry.head >> 56U].tokens.push_back(entry.id);
    for (Words::Group& group : words.groups)
      group.up_to.push_back(static_cast<std::uint32_t>(group.tokens.size()));
  }
}

}  // namespace

std::span<const TrieNode> beneath(std::span<const TrieNode> trie, std::string_view prefix) {
  for (const char byte : prefix) {
    std::span<const TrieNode> found;
    for (; !trie.empty(); trie = trie.subspan(trie.front().size)) {
      if (trie.front().byte == static_cast<std::uint8_t>(byte))
        found = trie.subspan(1, trie.front().size - 1);
    }
    trie = found;
  }
  return trie;
}

Vocabulary::Vocabulary(std::vector<std::string> all_tokens, std::vector<TokenId> ends)
    : tokens{std::move(all_tokens)}, end_tokens{std::move(ends)}, plain_up_to{Mask(mask_words())} {
  if (tokens.size() > max_tokens) refuse_over_limit("the vocabulary", max_tokens, "tokens");
  sort_unique(end_tokens);
  for (const TokenId id : end_tokens) {
    if (id >= tokens.size()) throw Error{fmt::format("the end token {} is not in the vocabulary", id)};
    tokens[id].clear();
  }
  std::vector<Entry> entries;
  for (TokenId id = 0; id < tokens.size(); ++id) {
    if (tokens[id].size() > max_token_bytes) refuse_over_limit("a token", max_token_bytes, "bytes");
    if (tokens[id].empty()) continue;
    longest = std::max(longest, tokens[id].size());
    const std::uint8_t plain = plain_length(tokens[id]);
    entries.push_back({head_of(tokens[id]), tokens[id], id, plain});
    if (plain == not_plain_length) {
      if (tokens[id].find('"') != std::string::npos) with_quote.push_back(id);
      continue;
    }
    if (plain >= plain_up_to.size()) plain_up_to.resize(plain + 1U, Mask(mask_words()));
    set_bit(plain_up_to[plain], id);
  }
  for (std::size_t length = 1; length < plain_up_to.size(); ++length) {
    for (std::size_t word = 0; word < mask_words(); ++word)
      plain_up_to[length][word] |= plain_up_to[length - 1][word];
  }
  sort_unique(entries);
  for (Words& kind : words) take_words(kind, entries);
  not_words = make_trie(entries);
  std::erase_if(entries, [](const Entry& entry) { return entry.plain != not_plain_length; });
  not_plain = make_trie(entries);
  std::erase_if(entries, [](const Entry& entry) { return !may_continue_json_string(entry.bytes); });
  not_plain_in_json = make_trie(entries);
  fingerprint = checksum(save_vocabulary(*this));
}

}  // namespace inferometer::enforcer
