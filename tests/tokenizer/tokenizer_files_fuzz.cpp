#include <cstdlib>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "tokenizer/files/files.hpp"

// The input is a tekken.json, a SentencePiece model or a tiktoken file.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  using namespace tokenizer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const ModelConfig none{[](const std::string&) { return std::nullopt; }};
  for (const auto read : {read_tekken, read_sentencepiece, read_tiktoken}) {
    try {
      const Tokenizer tokenizer = read(input, none);
      const std::vector<TokenId> ids = tokenizer.encode("ab abc é", SpecialTokens::include);
      if (!is_valid_utf8(tokenizer.decode(ids, SpecialTokens::include))) std::abort();
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
