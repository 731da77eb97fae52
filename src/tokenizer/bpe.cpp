#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tokenizer/hash.hpp"
#include "tokenizer/model.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

class Bpe final : public Model {
 public:
  explicit Bpe(const Json& model)
      : Model{model},
        prefix_{model.text_or("continuing_subword_prefix", "")},
        suffix_{model.text_or("end_of_word_suffix", "")},
        fuse_unknown_{model.flag("fuse_unk", false)},
        ignore_merges_{model.flag("ignore_merges", false)} {
    if (const auto dropout = model.find("dropout"); dropout && dropout->number() != 0)
      throw Error{"the tokenizer's \"dropout\" makes its counts random", "set it to null"};
    if (const auto name = model.find("unk_token")) {
      unknown_name_ = name->text();
      unknown_ = vocabulary().find(*unknown_name_);
    }
    if (model.flag("byte_fallback", false)) byte_tokens_ = ByteTokens{vocabulary()};
    cuts_at_spaces_ =
        prefix_.empty() && suffix_.empty() && !ignore_merges_ && unknown_ && vocabulary().find(space_mark);
    for (char32_t code = 0; code < common_.size() && prefix_.empty() && suffix_.empty(); ++code) {
      std::string symbol;
      append_utf8(symbol, code);
      common_[code] = vocabulary().find(symbol);
    }
    // Not in a tokenizer.json: `ranks` is how the files of tiktoken and SentencePiece give their merges.
    if (const auto ranks = model.find("ranks")) {
      ranks->each_item(
          [&](const Json& item) { add_merges_into(item.pair()[0].integer(), item.pair()[1].integer()); });
      return;
    }
    std::uint32_t rank = 0;
    std::string joined;
    model["merges"].each_item([&](const Json& merge) { add_merge(merge, rank++, joined); });
  }

  void encode(std::string_view piece, std::vector<TokenId>& ids) const override {
    if (const auto whole = ignore_merges_ ? vocabulary().find(piece) : std::nullopt) {
      ids.push_back(*whole);
      return;
    }
    const std::size_t before = ids.size();
    append_characters(piece, ids);
    ids.resize(before + merge(std::span{ids}.subspan(before)));
  }

  std::size_t independent_prefix(std::string_view piece) const override {
    if (!cuts_at_spaces_) return piece.size();
    std::size_t at = piece.find(space_mark, 1);
    while (at != std::string_view::npos && joins_space_[static_cast<unsigned char>(piece[at - 1])])
      at = piece.find(space_mark, at + 1);
    return std::min(at, piece.size());
  }

 private:
  struct Merge {
    std::uint32_t rank;
    TokenId result;
  };
  struct Link {
    std::uint32_t previous, next;
  };
  struct Candidate {
    std::uint64_t order;  // Rank, then position.
    TokenId result;
    TokenId left, right;
  };
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  static std::pair<std::string_view, std::string_view> parts_of(const Json& merge) {
    if (!merge.is_text()) {
      const auto [left, right] = merge.pair();
      return {left.text(), right.text()};
    }
    const std::string_view text = merge.text();
    const std::size_t space = text.find(' ');
    if (space == std::string_view::npos || space != text.rfind(' '))
      merge.refuse(fmt::format("has \"{}\", which is not two tokens", excerpt(text, 60)));
    return {text.substr(0, space), text.substr(space + 1)};
  }

  void add_merge(const Json& merge, std::uint32_t rank, std::string& joined) {
    if (merge.is_text() && merge.text().starts_with("#version")) return;
    const auto [left, right] = parts_of(merge);
    const auto id_of = [&](std::string_view token) {
      const auto id = vocabulary().find(token);
      if (!id) merge.refuse(fmt::format("needs \"{}\", which is not in the vocabulary", excerpt(token, 60)));
      return *id;
    };
    joined.assign(left).append(right.substr(std::min(prefix_.size(), right.size())));
    merges_.at(id_of(left), id_of(right)) = {rank, id_of(joined)};
    note_joined_space(left, right);
  }

  // Any two tokens that spell `result` merge, and all at one rank, so that the leftmost pair goes first.
  void add_merges_into(TokenId result, std::uint32_t rank) {
    const std::string_view text = vocabulary().text_of(result).value_or("");
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (is_utf8_continuation(text[at])) continue;
      const auto left = vocabulary().find(text.substr(0, at));
      const auto right = left ? vocabulary().find(text.substr(at)) : std::nullopt;
      if (!right) continue;
      merges_.at(*left, *right) = {rank, result};
      note_joined_space(text.substr(0, at), text.substr(at));
    }
  }

  void note_joined_space(std::string_view left, std::string_view right) {
    if (!right.starts_with(space_mark) || left.empty()) return;
    joins_space_.set(static_cast<unsigned char>(left.back()));
    // These stand for text other than their own spelling.
    if (left.find("<0x") != std::string_view::npos || (unknown_name_ && left.ends_with(*unknown_name_)))
      cuts_at_spaces_ = false;
  }

  void append_characters(std::string_view piece, std::vector<TokenId>& ids) const {
    thread_local std::string affixed;
    // As in `tokenizers`, an unknown token waits for the next known character, so bytes can overtake it.
    bool unknown_waits = false;
    each_character(piece, [&](char32_t code, std::string_view symbol) {
      if (code < common_.size() && common_[code] && !unknown_waits) {
        ids.push_back(*common_[code]);
        return;
      }
      if (!prefix_.empty() || !suffix_.empty()) {
        affixed.assign(symbol.begin() == piece.begin() ? std::string_view{} : prefix_).append(symbol);
        if (symbol.end() == piece.end()) affixed += suffix_;
        symbol = affixed;
      }
      if (const auto id = vocabulary().find(symbol)) {
        if (std::exchange(unknown_waits, false)) ids.push_back(unknown());
        ids.push_back(*id);
      } else if (!byte_tokens_.append(symbol, ids) && unknown_name_) {
        if (std::exchange(unknown_waits, true) && !fuse_unknown_) ids.push_back(unknown());
      }
    });
    if (unknown_waits) ids.push_back(unknown());
  }

  TokenId unknown() const {
    if (!unknown_)
      throw Error{"the text needs the tokenizer's \"unk_token\", which is not in its vocabulary"};
    return *unknown_;
  }

  // Merges in place, lowest rank first, and returns how many ids are left. A heap keeps long words n log n.
  std::size_t merge(std::span<TokenId> ids) const {
    thread_local std::vector<Link> thread_links;
    thread_local std::vector<Candidate> thread_heap;
    auto& links = thread_links;
    auto& heap = thread_heap;
    const auto size = static_cast<std::uint32_t>(ids.size());
    const auto consider = [&](std::uint32_t left) {
      if (left == none || links[left].next == size) return;
      const TokenId right = ids[links[left].next];
      if (const Merge* found = merges_.find(ids[left], right)) {
        heap.push_back({std::uint64_t{found->rank} << 32U | left, found->result, ids[left], right});
        std::ranges::push_heap(heap, std::greater{}, &Candidate::order);
      }
    };
    for (std::uint32_t i = 1; i < size; ++i) merges_.prefetch(ids[i - 1], ids[i]);
    links.resize(size);
    heap.clear();
    for (std::uint32_t i = 0; i < size; ++i) {
      links[i] = {i == 0 ? none : i - 1, i + 1};
      consider(i);
    }
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater{}, &Candidate::order);
      const Candidate best = heap.back();
      heap.pop_back();
      const auto left = static_cast<std::uint32_t>(best.order);
      const std::uint32_t right = links[left].next;
      if (ids[left] != best.left || right == size || ids[right] != best.right) continue;
      ids[left] = best.result;
      ids[right] = none;
      links[left].next = links[right].next;
      if (links[left].next != size) links[links[left].next].previous = left;
      if (links[left].next != size) merges_.prefetch(best.result, ids[links[left].next]);
      consider(links[left].previous);
      consider(left);
    }
    return ids.size() - std::ranges::remove(ids, none).size();
  }

  std::string prefix_, suffix_;
  bool fuse_unknown_, ignore_merges_;
  std::optional<std::string> unknown_name_;
  std::optional<TokenId> unknown_;
  ByteTokens byte_tokens_;
  std::array<std::optional<TokenId>, 0x144> common_;  // By character, up to the last that spells a byte.
  PairMap<Merge> merges_;
  bool cuts_at_spaces_ = false;
  std::bitset<256> joins_space_;  // The last bytes of the tokens that merge with a following space.
};

}  // namespace

std::unique_ptr<Model> read_bpe(const Json& model) { return std::make_unique<Bpe>(model); }

}  // namespace inferometer::tokenizer
