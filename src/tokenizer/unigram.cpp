#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "tokenizer/model.hpp"
#include "tokenizer/trie.hpp"

namespace inferometer::tokenizer {
namespace {

// `tokenizers` reads a number as its digits divided by a power of ten, which can be off in the last bit.
// That bit decides between equal splits, such as "--" + "-" and "-" + "--".
double as_tokenizers_reads(double score) {
  if (std::abs(score) < 1e-5 || std::abs(score) > 1e15) return score;
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.data(), text.data() + text.size(), std::abs(score), std::chars_format::fixed).ptr;
  std::uint64_t digits = 0;
  double divisor = 1;
  bool in_fraction = false;
  for (const char digit : std::string_view{text.data(), end}) {
    if (in_fraction) divisor *= 10;
    if (digit == '.')
      in_fraction = true;
    else
      digits = digits * 10 + static_cast<std::uint64_t>(digit - '0');
  }
  return std::copysign(static_cast<double>(digits) / divisor, score);
}

class Unigram final : public Model {
 public:
  explicit Unigram(const Json& model) : Model{model} {
    model["vocab"].each_item([&](const Json& item) {
      const auto [text, score] = item.pair();
      tokens_.add(text.text(), static_cast<TokenId>(scores_.size()));
      scores_.push_back(as_tokenizers_reads(score.number()));
    });
    unknown_score_ = std::ranges::min(scores_) - 10;
    if (const auto id = model.find("unk_id")) {
      unknown_ = id->integer();
      if (*unknown_ >= scores_.size()) id->refuse("is not in the vocabulary");
    }
    if (model.flag("byte_fallback", false)) byte_tokens_ = ByteTokens{vocabulary()};
  }

 private:
  void append_ids(std::string_view piece, std::vector<TokenId>& ids) const override {
    thread_local std::vector<Step> steps;
    find_best_steps(piece, steps);
    const std::size_t before = ids.size();
    for (std::size_t end = piece.size(); end > 0;) {
      std::size_t start = end - steps[end].size;
      if (steps[end].id == unknown_) {
        while (start > 0 && steps[start].id == unknown_) start -= steps[start].size;
        append_unknown_reversed(piece.substr(start, end - start), ids);
      } else {
        ids.push_back(steps[end].id);
      }
      end = start;
    }
    std::ranges::reverse(std::span{ids}.subspan(before));
  }

  // The last token of the best split of the text up to some byte.
  struct Step {
    double total = 0;
    std::uint32_t size = 0;
    TokenId id = 0;
  };

  void find_best_steps(std::string_view piece, std::vector<Step>& steps) const {
    steps.assign(piece.size() + 1, {});
    for (std::size_t at = 0; at < piece.size();) {
      const auto offer = [&](std::size_t size, TokenId id, double score) {
        Step& step = steps[at + size];
        const double total = steps[at].total + score;
        if (step.size == 0 || total > step.total) step = {total, static_cast<std::uint32_t>(size), id};
      };
      const std::size_t character = read_utf8(piece.substr(at)).size;
      bool known = false;
      tokens_.each_prefix(piece.substr(at), [&](std::size_t size, TokenId id) {
        offer(size, id, scores_[id]);
        known = known || size == character;
      });
      if (!known && !unknown_)
        throw Error{"the text needs an unknown token, and the tokenizer has no \"unk_id\""};
      if (!known) offer(character, *unknown_, unknown_score_);
      at += character;
    }
  }

  void append_unknown_reversed(std::string_view text, std::vector<TokenId>& ids) const {
    const std::size_t before = ids.size();
    if (const auto id = vocabulary().find(text))
      ids.push_back(*id);
    else if (!byte_tokens_.append(text, ids))
      ids.push_back(*unknown_);
    std::ranges::reverse(std::span{ids}.subspan(before));
  }

  Trie tokens_;
  std::vector<double> scores_;
  std::optional<TokenId> unknown_;
  double unknown_score_ = 0;
  ByteTokens byte_tokens_;
};

}  // namespace

std::unique_ptr<Model> read_unigram(const Json& model) { return std::make_unique<Unigram>(model); }

}  // namespace inferometer::tokenizer
