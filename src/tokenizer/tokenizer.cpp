#include "inferometer/tokenizer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/decoder.hpp"
#include "tokenizer/encoder.hpp"

namespace inferometer {
namespace {

constexpr std::size_t max_file_size = std::size_t{256} << 20U;

}  // namespace

struct Tokenizer::Pipeline {
  explicit Pipeline(const tokenizer::Json& root)
      : encoder{root},
        frame{read_frame(root)},
        decoder{root},
        bare_pair_size{decoder.apply({"a", "a"}, tokenizer::Decoder::Broken::keep).size()} {}

  std::optional<std::string_view> text_of(TokenId id) const {
    const auto added = encoder.added_tokens().vocabulary().text_of(id);
    return added ? added : encoder.model_vocabulary().text_of(id);
  }

  tokenizer::Encoder encoder;
  tokenizer::Frame frame;
  tokenizer::Decoder decoder;
  std::size_t bare_pair_size;  // Of the two neighbours that `token_bytes` adds.
};

Tokenizer::Tokenizer(std::shared_ptr<const Pipeline> pipeline) : pipeline_{std::move(pipeline)} {}

Tokenizer Tokenizer::from_file(const std::filesystem::path& tokenizer_json) {
  const std::string json = read_file(tokenizer_json, max_file_size);
  try {
    return from_json(json);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = tokenizer_json.string();
    throw Error{std::move(diagnostic)};
  }
}

Tokenizer Tokenizer::from_json(std::string_view json) {
  if (json.size() > max_file_size) throw Error{"the tokenizer is larger than the limit of 256 MiB"};
  std::shared_ptr<const Pipeline> pipeline;
  tokenizer::Json::parse(json,
                         [&](const tokenizer::Json& root) { pipeline = std::make_shared<Pipeline>(root); });
  return Tokenizer{std::move(pipeline)};
}

std::vector<TokenId> Tokenizer::encode(std::string_view text, SpecialTokens special) const {
  const std::span<const TokenId> body = pipeline_->encoder.encode(text);
  if (special == SpecialTokens::omit) return {body.begin(), body.end()};
  const auto& [before, after] = pipeline_->frame;
  std::vector<TokenId> ids;
  ids.reserve(before.size() + body.size() + after.size());
  ids.insert(ids.end(), before.begin(), before.end());
  ids.insert(ids.end(), body.begin(), body.end());
  ids.insert(ids.end(), after.begin(), after.end());
  return ids;
}

std::size_t Tokenizer::count(std::string_view text, SpecialTokens special) const {
  const auto& [before, after] = pipeline_->frame;
  return pipeline_->encoder.encode(text).size() +
         (special == SpecialTokens::include ? before.size() + after.size() : 0);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, SpecialTokens special) const {
  tokenizer::Decoder::Tokens tokens;
  tokens.reserve(ids.size());
  for (const TokenId id : ids) {
    if (special == SpecialTokens::omit && is_special(id)) continue;
    if (const auto text = pipeline_->text_of(id)) tokens.emplace_back(*text);
  }
  return pipeline_->decoder.apply(std::move(tokens), tokenizer::Decoder::Broken::replace);
}

std::size_t Tokenizer::vocabulary_size() const {
  const tokenizer::Encoder& encoder = pipeline_->encoder;
  return std::max(encoder.model_vocabulary().id_limit(), encoder.added_tokens().vocabulary().id_limit());
}

bool Tokenizer::is_special(TokenId id) const { return pipeline_->encoder.added_tokens().is_special(id); }

std::string Tokenizer::token_bytes(TokenId id) const {
  const auto text = pipeline_->text_of(id);
  if (!text) return {};
  if (pipeline_->decoder.only_unspells()) {
    std::string bytes;
    tokenizer::append_spelled_bytes(bytes, *text);
    return bytes;
  }
  // Decoders trim the ends of a text, so the token goes between two others.
  const std::string text_around =
      pipeline_->decoder.apply({"a", std::string{*text}, "a"}, tokenizer::Decoder::Broken::keep);
  return text_around.substr(std::min<std::size_t>(1, text_around.size()),
                            text_around.size() - pipeline_->bare_pair_size);
}

}  // namespace inferometer
