#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/merges.hpp"
#include "tokenizer/model.hpp"
#include "tokenizer/seams.hpp"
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
    for (std::size_t byte = 0; byte < by_byte_.size(); ++byte)
      by_byte_[byte] = common_[letter_for(static_cast<unsigned char>(byte))].value_or(no_id);
    // A byte without a token would be dropped or replaced, and its neighbours might then merge.
    const auto has_bytes = [&](std::size_t from, std::size_t count) {
      return std::ranges::count(std::span{by_byte_}.subspan(from, count), no_id) == 0;
    };
    const bool only_drops = !unknown_name_ && !model.flag("byte_fallback", false);
    if (vocabulary().is_one_to_one() &&
        (has_bytes(0, 256) || (only_drops && has_bytes(0x80, 0x40) && has_bytes(0xE0, 0x10))))
      seams_ = std::make_unique<Seams>(vocabulary());
    // Not in a tokenizer.json: `ranks` is how the files of tiktoken and SentencePiece give their merges.
    if (const auto ranks = model.find("ranks")) {
      merges_.reserve(2 * ranks->likely_size());
      ranks->each_item(
          [&](const Json& item) { add_merges_into(item.pair()[0].integer(), item.pair()[1].integer()); });
    } else {
      read_merges(model["merges"]);
    }
  }

  void encode(Batch& batch, bool as_bytes) const override {
    const std::vector<std::optional<TokenId>> wholes = find_wholes(batch, as_bytes);
    std::string spelling;
    for (std::size_t i = 0; i < batch.pieces.size(); ++i) {
      Batch::Piece& piece = batch.pieces[i];
      piece.start = batch.ids.size();
      if (ignore_merges_ && wholes[i] && !piece.is_part)
        batch.ids.push_back(*wholes[i]);
      else if (!as_bytes || !append_bytes(piece.text, batch.ids))
        append_ids(as_bytes ? spelled(piece.text, spelling) : piece.text, batch.ids);
      piece.count = batch.ids.size() - piece.start;
    }
    merges_.apply(batch);
  }

  void cut_into_parts(std::string_view text, std::span<const Match> pieces, bool as_bytes,
                      std::vector<Match>& parts) const override {
    if (as_bytes && seams_) seams_->cut(text, pieces, parts);
    if (as_bytes || !cuts_at_spaces_) return;
    for (const Match& piece : pieces) {
      for (std::size_t at = piece.start; at < piece.end; at = parts.back().end)
        parts.emplace_back(at, at + first_word_size(text.substr(at, piece.end - at)));
    }
  }

 private:
  static constexpr TokenId no_id = ~TokenId{0};

  std::size_t first_word_size(std::string_view piece) const {
    std::size_t at = piece.find(space_mark, 1);
    while (at != std::string_view::npos && joins_space_[static_cast<unsigned char>(piece[at - 1])])
      at = piece.find(space_mark, at + 1);
    return std::min(at, piece.size());
  }

  // With "ignore_merges", a piece that is a token takes no merges.
  std::vector<std::optional<TokenId>> find_wholes(const Batch& batch, bool as_bytes) const {
    if (!ignore_merges_) return {};
    // A longer text is no token, however it is spelled.
    const auto needs_spelling = [&](std::string_view text) {
      return as_bytes && text.size() <= vocabulary().longest();
    };
    std::size_t room = 0;
    for (const Batch::Piece& piece : batch.pieces)
      room += needs_spelling(piece.text) ? 2 * piece.text.size() : 0;
    std::string spellings(room, ' ');
    std::vector<std::string_view> texts(batch.pieces.size());
    char* end = spellings.data();
    std::ranges::transform(batch.pieces, texts.begin(), [&](const Batch::Piece& piece) {
      if (!needs_spelling(piece.text)) return piece.text;
      const char* start = std::exchange(end, write_spelling(end, piece.text));
      return std::string_view{start, end};
    });
    return vocabulary().find_all(texts);
  }

  // False, adding nothing, unless every byte has a token.
  bool append_bytes(std::string_view bytes, std::vector<TokenId>& ids) const {
    const std::size_t before = ids.size();
    for (const char byte : bytes) {
      const TokenId id = by_byte_[static_cast<unsigned char>(byte)];
      if (id == no_id) {
        ids.resize(before);
        return false;
      }
      ids.push_back(id);
    }
    return true;
  }

  static std::pair<std::string_view, std::string_view> parts_of(const Json& merge) {
    if (!merge.is_text()) {
      const auto [left, right] = merge.pair();
      return {left.text(), right.text()};
    }
    const std::string_view text = merge.text();
    const std::size_t space = text.find(' ');
    if (space == std::string_view::npos || text.find(' ', space + 1) != std::string_view::npos)
      merge.refuse(fmt::format("has \"{}\", which is not two tokens", excerpt(text, 60)));
    return {text.substr(0, space), text.substr(space + 1)};
  }

  void read_merges(const Json& list) {
    merges_.reserve(list.likely_size());
    std::vector<std::string_view> parts;  // Two for each merge.
    std::uint32_t rank = 0;
    TokenId result = 0;
    const auto flush = [&] {
      add_merges(list, parts, rank, result);
      parts.clear();
    };
    list.each_item([&](const Json& merge) {
      if (merge.is_text() && merge.text().starts_with("#version")) return;
      const auto [left, right] = parts_of(merge);
      parts.emplace_back(left.data(), left.size());
      parts.emplace_back(right.data(), right.size());
      if (parts.size() == 256) flush();
    });
    flush();
  }

  // Many at once, to wait for their memory together. `rank` and `result` go on from one call to the next.
  void add_merges(const Json& list, std::span<const std::string_view> parts, std::uint32_t& rank,
                  TokenId& result) {
    const auto needed = [&](std::optional<TokenId> id, std::string_view token) {
      if (!id) list.refuse(fmt::format("needs \"{}\", which is not in the vocabulary", excerpt(token, 60)));
      return *id;
    };
    const std::vector<std::optional<TokenId>> ids = vocabulary().find_all(parts);
    for (std::size_t i = 0; i < parts.size(); i += 2)
      merges_.prefetch(needed(ids[i], parts[i]), needed(ids[i + 1], parts[i + 1]));
    for (std::size_t i = 0; i < parts.size(); i += 2) {
      if (rank == Merges::rank_limit) list.refuse(fmt::format("has over {} items", with_commas(rank)));
      const std::string_view left = parts[i];
      const std::string_view ending = parts[i + 1].substr(std::min(prefix_.size(), parts[i + 1].size()));
      const auto is_result = [&](TokenId id) {
        const auto text = vocabulary().text_of(id);
        return text && text->size() == left.size() + ending.size() && text->starts_with(left) &&
               text->ends_with(ending) && vocabulary().is_one_to_one();
      };
      // Tokens are mostly numbered in the order of their merges, which saves the search.
      if (is_result(result + 1)) {
        ++result;
      } else if (!is_result(result)) {
        const std::string joined = std::string{left}.append(ending);
        result = needed(vocabulary().find(joined), joined);
      }
      merges_.add(*ids[i], *ids[i + 1], {rank++, result});
      note_joined_space(left, parts[i + 1]);
    }
  }

  // Any two tokens that spell `result` merge, and all at one rank, so that the leftmost pair goes first.
  void add_merges_into(TokenId result, std::uint32_t rank) {
    const std::string_view text = vocabulary().text_of(result).value_or("");
    for (std::size_t at = 1; at < text.size(); ++at) {
      if (is_utf8_continuation(text[at])) continue;
      const auto left = vocabulary().find(text.substr(0, at));
      const auto right = left ? vocabulary().find(text.substr(at)) : std::nullopt;
      if (!right) continue;
      merges_.add(*left, *right, {rank, result});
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

  // The characters, before any merge.
  void append_ids(std::string_view piece, std::vector<TokenId>& ids) const override {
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

  std::string prefix_, suffix_;
  bool fuse_unknown_, ignore_merges_;
  std::optional<std::string> unknown_name_;
  std::optional<TokenId> unknown_;
  ByteTokens byte_tokens_;
  std::array<std::optional<TokenId>, 0x144> common_;  // By character, up to the last that spells a byte.
  std::array<TokenId, 256> by_byte_{};
  std::unique_ptr<Seams> seams_;
  Merges merges_;
  bool cuts_at_spaces_ = false;
  std::bitset<256> joins_space_;  // The last bytes of the tokens that merge with a following space.
};

}  // namespace

std::unique_ptr<Model> read_bpe(const Json& model) { return std::make_unique<Bpe>(model); }

}  // namespace inferometer::tokenizer
