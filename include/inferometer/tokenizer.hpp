#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer {

using TokenId = std::uint32_t;

// Whether encoding adds the tokens that frame a prompt, such as BOS; and whether decoding shows them.
enum class SpecialTokens : std::uint8_t { omit, include };

// Runs a Hugging Face tokenizer.json. Copies share their data, and any thread may call any method.
// Truncation and padding in the file do not apply: a count is always of the whole text.
class Tokenizer {
 public:
  // These throw std::runtime_error, naming what is damaged or not supported.
  static Tokenizer from_file(const std::filesystem::path& tokenizer_json);
  static Tokenizer from_json(std::string_view json);

  // Bytes that are not UTF-8 read as U+FFFD.
  std::vector<TokenId> encode(std::string_view text, SpecialTokens special) const;
  std::size_t count(std::string_view text, SpecialTokens special) const;
  // Unknown ids are skipped.
  std::string decode(std::span<const TokenId> ids, SpecialTokens special) const;

  // One more than the highest id, added tokens included.
  std::size_t vocabulary_size() const;
  bool is_special(TokenId id) const;
  // The bytes that `id` adds in the middle of a text, such as " cat". They may be part of a character.
  std::string token_bytes(TokenId id) const;

 private:
  struct Pipeline;
  explicit Tokenizer(std::shared_ptr<const Pipeline> pipeline);

  std::shared_ptr<const Pipeline> pipeline_;
};

}  // namespace inferometer
