#include "tokenizer/encoder.hpp"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "tokenizer/growth.hpp"
#include "tokenizer/piece_cache.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

using Stage = AddedTokens::Stage;

// Models index a text with 32 bits, and it may grow on its way to them.
constexpr std::size_t max_text_size = std::size_t{60} << 20U;

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

}  // namespace

// One thread's buffers and cache for one encoder.
struct Encoder::Workspace {
  explicit Workspace(const Encoder& encoder)
      : serial{encoder.serial_},
        pieces(encoder.pre_tokenizer_.steps.size()),
        cache{[model = encoder.model_.get(), as_bytes = encoder.pre_tokenizer_.needs_spelling](Batch& batch) {
          model->encode(batch, as_bytes);
        }} {}

  std::uint64_t serial;
  std::size_t text_size = 0;
  std::vector<TokenId> ids;
  Normalizer::Buffers normalized;
  std::vector<Pieces> pieces;  // By step.
  std::vector<Match> parts;
  PieceCache cache;
};

Encoder::Encoder(const Json& root)
    : serial_{next_serial()},
      model_{read_model(root["model"])},
      normalizer_{root},
      pre_tokenizer_{root},
      added_tokens_{root, model_->vocabulary(), normalizer_} {}

Encoder::Workspace& Encoder::workspace() const {
  thread_local std::array<std::unique_ptr<Workspace>, 4> recent;  // Latest first.
  auto* found = std::find_if(recent.begin(), recent.end() - 1,
                             [&](const auto& work) { return work && work->serial == serial_; });
  if (!*found || (*found)->serial != serial_) *found = std::make_unique<Workspace>(*this);
  std::rotate(recent.begin(), found, found + 1);
  return *recent.front();
}

std::span<const TokenId> Encoder::encode(std::string_view text) const {
  if (text.size() > max_text_size) throw Error{"a text of more than 60 MiB is too long to tokenize"};
  std::string repaired;
  if (!unicode::is_ascii(text) && !simdjson::validate_utf8(text)) text = repaired = unicode::repaired(text);
  Workspace& work = workspace();
  work.text_size = text.size();
  work.ids.clear();
  find_added_tokens(Stage::raw, text, true, work);
  return work.ids;
}

void Encoder::find_added_tokens(Stage stage, std::string_view text, bool first, Workspace& work) const {
  std::size_t done = 0;
  const auto encode_up_to = [&](std::size_t end) {
    if (end <= done) return;
    const std::string_view between = text.substr(done, end - done);
    if (stage == Stage::raw)
      find_added_tokens(Stage::normalized, normalizer_.apply(between, work.normalized), first && done == 0,
                        work);
    else
      split(0, between, first && done == 0, work);
  };
  for (auto token = added_tokens_.find(stage, text, 0); token;
       token = added_tokens_.find(stage, text, token->resume)) {
    encode_up_to(token->start);
    work.ids.push_back(token->id);
    done = token->end;
  }
  encode_up_to(text.size());
}

void Encoder::split(std::size_t step, std::string_view text, bool first, Workspace& work) const {
  if (step == work.pieces.size()) {
    if (!text.empty()) encode_pieces(text, std::array{Match{0, text.size()}}, work);
    return;
  }
  Pieces& pieces = work.pieces[step];
  pieces.text = text;
  pieces.extents.clear();
  pieces.rewritten.clear();
  pieces.matches.clear();
  pre_tokenizer_.steps[step](pieces, first);
  limit_growth(pieces.text.size(), work.text_size);
  if (step + 1 == work.pieces.size()) {
    encode_pieces(pieces.text, pieces.extents, work);
  } else {
    for (const Match& piece : pieces.extents)
      split(step + 1, pieces.text.substr(piece.start, piece.end - piece.start), first && piece.start == 0,
            work);
  }
  limit_growth(work.ids.size(), work.text_size);
}

void Encoder::encode_pieces(std::string_view text, std::span<const Match> pieces, Workspace& work) const {
  work.parts.clear();
  model_->cut_into_parts(text, pieces, pre_tokenizer_.needs_spelling, work.parts);
  work.cache.append_ids(text, work.parts.empty() ? pieces : work.parts, work.ids);
}

}  // namespace inferometer::tokenizer
