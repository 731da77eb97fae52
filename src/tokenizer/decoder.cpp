#include "tokenizer/decoder.hpp"

#include "base/number.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/growth.hpp"
#include "tokenizer/pattern.hpp"
#include "tokenizer/pre_tokenizer.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

using Broken = Decoder::Broken;
using Tokens = Decoder::Tokens;

std::string joined(const Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

std::size_t size_of(const Tokens& tokens) {
  std::size_t size = 0;
  for (const std::string& token : tokens) size += token.size();
  return size;
}

void replace(std::string& token, const Pattern& pattern, std::string_view replacement) {
  std::string result;
  pattern.append_replaced(result, token, replacement);
  token = std::move(result);
}

void join_with_spaces(Tokens& tokens, Broken /*broken*/) {
  for (std::size_t i = 1; i < tokens.size(); ++i) tokens[i].insert(0, 1, ' ');
}

void fuse(Tokens& tokens, Broken /*broken*/) { tokens = {joined(tokens)}; }

void from_byte_level(Tokens& tokens, Broken broken) {
  std::string bytes;
  for (const std::string& token : tokens) append_spelled_bytes(bytes, token);
  if (broken == Broken::replace && !is_valid_utf8(bytes)) bytes = unicode::repaired(bytes);
  tokens.resize(1);
  tokens.front() = std::move(bytes);
}

std::optional<unsigned char> byte_of(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  return parse_number<unsigned char>(token.substr(3, 2), 16);
}

void from_byte_tokens(Tokens& tokens, Broken broken) {
  Tokens result;
  std::string bytes;
  const auto flush = [&] {
    if (bytes.empty()) return;
    if (broken == Broken::keep || is_valid_utf8(bytes))
      result.push_back(bytes);
    else
      result.insert(result.end(), bytes.size(), "\uFFFD");
    bytes.clear();
  };
  for (std::string& token : tokens) {
    if (const auto byte = byte_of(token)) {
      bytes += static_cast<char>(*byte);
    } else {
      flush();
      result.push_back(std::move(token));
    }
  }
  flush();
  tokens = std::move(result);
}

Decoder::Step read_replace(const Json& step) {
  return [pattern = Pattern::read(step["pattern"]), content = std::string{step["content"].text()}](
             Tokens& tokens, Broken) {
    for (std::string& token : tokens) {
      if (is_valid_utf8(token)) replace(token, pattern, content);
    }
  };
}

Decoder::Step read_token_strip(const Json& step) {
  return [content = std::string{step["content"].character()}, start = step["start"].integer(),
          stop = step["stop"].integer()](Tokens& tokens, Broken) {
    for (std::string& token : tokens) {
      std::string_view kept = token;
      for (std::uint32_t i = 0; i < start && kept.starts_with(content); ++i)
        kept.remove_prefix(content.size());
      for (std::uint32_t i = 0; i < stop && kept.ends_with(content); ++i) kept.remove_suffix(content.size());
      token = std::string{kept};
    }
  };
}

Decoder::Step read_metaspace_decoder(const Json& step) {
  return [mark = Pattern::literal(step["replacement"].character()), prepend = read_prepend(step)](
             Tokens& tokens, Broken) {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      replace(tokens[i], mark, i == 0 && prepend != Prepend::never ? "" : " ");
  };
}

void tidy_spaces(std::string& token) {
  static constexpr auto fixes =
      std::to_array<std::pair<std::string_view, std::string_view>>({{" .", "."},
                                                                    {" ?", "?"},
                                                                    {" !", "!"},
                                                                    {" ,", ","},
                                                                    {" ' ", "'"},
                                                                    {" n't", "n't"},
                                                                    {" 'm", "'m"},
                                                                    {" do not", " don't"},
                                                                    {" 's", "'s"},
                                                                    {" 've", "'ve"},
                                                                    {" 're", "'re"}});
  for (const auto& [from, to] : fixes) {
    if (token.find(from) != std::string::npos) replace(token, Pattern::literal(from), to);
  }
}

Decoder::Step read_word_piece(const Json& step) {
  return [prefix = std::string{step["prefix"].text()}, tidy = step.flag("cleanup", true)](Tokens& tokens,
                                                                                          Broken) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (i > 0)
        tokens[i] = tokens[i].starts_with(prefix) ? tokens[i].substr(prefix.size()) : " " + tokens[i];
      if (tidy) tidy_spaces(tokens[i]);
    }
  };
}

Decoder::Step read_word_suffix(const Json& step) {
  return [suffix = Pattern::literal(step["suffix"].text())](Tokens& tokens, Broken) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (is_valid_utf8(tokens[i])) replace(tokens[i], suffix, i + 1 == tokens.size() ? "" : " ");
    }
  };
}

Decoder::Step read_decoder_step(std::string_view type, const Json& step) {
  if (type == "ByteLevel") return from_byte_level;
  if (type == "ByteFallback") return from_byte_tokens;
  if (type == "Fuse") return fuse;
  if (type == "Replace") return read_replace(step);
  if (type == "Strip") return read_token_strip(step);
  if (type == "Metaspace") return read_metaspace_decoder(step);
  if (type == "WordPiece") return read_word_piece(step);
  if (type == "BPEDecoder") return read_word_suffix(step);
  refuse_unknown("decoder", type);
}

}  // namespace

Decoder::Decoder(const Json& root) {
  if (!root.find("decoder")) steps_.emplace_back(join_with_spaces);
  each_step(root, "decoder", "decoders", [&](std::string_view type, const Json& step) {
    only_unspells_ = steps_.empty() && type == "ByteLevel";
    steps_.push_back(read_decoder_step(type, step));
  });
}

std::string Decoder::apply(Tokens tokens, Broken broken) const {
  const std::size_t original = size_of(tokens);
  for (const Decoder::Step& step : steps_) {
    step(tokens, broken);
    limit_growth(size_of(tokens), original);
  }
  return tokens.size() == 1 ? std::move(tokens.front()) : joined(tokens);
}

}  // namespace inferometer::tokenizer
